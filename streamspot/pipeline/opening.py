"""Opens the outputs that a config asks for. Each imports its libraries only when used."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from streamspot.errors import UsageError
from streamspot.files import check_target
from streamspot.outputs.output import Output, path_for
from streamspot.pipeline.config import Config
from streamspot.sources.address import Address
from streamspot.sources.health import Health


def open_outputs(config: Config, run: str, health: Mapping[str, Health]) -> Iterator[Output]:
    files = {s.name: Path(s.url) for s in config.sources if Address.of(s.url).kind == "file"}
    inputs = [*files.values(), *([Path(config.model)] if config.model else [])]

    def paths(pattern: str, overwrite: bool = config.overwrite) -> dict[str, Path]:
        found = {name: path_for(pattern, name, len(health) > 1) for name in health}
        for path in found.values():
            check_target(path, inputs, overwrite)
        return found

    if config.segment_seconds and not config.record:
        raise UsageError("segment_seconds needs record")
    if (
        config.wait_for_subscribers or config.secret_key or config.allowed_keys
    ) and not config.publish:
        raise UsageError("keys and wait_for_subscribers need publish")
    if config.record:
        from streamspot.outputs.recorder import Recorder

        if Path(config.record).suffix.lower() not in (".mp4", ".m4v", ".mov"):
            raise UsageError(f"{config.record}: a recording is MP4, so its name should end in .mp4")
        # Segments get names of their own, and never replace a file.
        for name, path in paths(
            config.record, config.overwrite or bool(config.segment_seconds)
        ).items():
            audio_from = files[name] if name in files and files[name].is_file() else None
            yield Recorder(path, name, config.segment_seconds, audio_from)
    if config.xml:
        from streamspot.outputs.icdar_xml import XmlWriter

        yield from (XmlWriter(path, name) for name, path in paths(config.xml).items())
    if config.crops:
        from streamspot.outputs.crops import CropSaver

        yield CropSaver(Path(config.crops))
    if config.publish:
        from streamspot.outputs.publisher import Publisher

        yield Publisher(
            config.publish,
            run,
            health,
            config.frames,
            config.wait_for_subscribers,
            config.secret_key,
            config.allowed_keys,
        )
    if config.view or config.metrics:
        from streamspot.outputs.web import WebServer

        yield WebServer(config.host, config.port, run, health, config.view)
