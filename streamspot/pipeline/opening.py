"""Opens the outputs that a config asks for. Each imports its libraries only when used."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import asdict

from streamspot.errors import UsageError
from streamspot.files import check_target
from streamspot.outputs.faults import Faults
from streamspot.outputs.files.paths import path_for
from streamspot.outputs.output import Output
from streamspot.pipeline.config import PATH_KEYS, Config
from streamspot.sources.address import Address
from streamspot.sources.health import Health

INPUT_KEYS = PATH_KEYS - {"record", "xml", "crops"}
READER_FILES = ("*.onnx", "*.txt", "inference.yml")


def open_outputs(
    config: Config,
    config_file: str | Path | None,
    run: str,
    health: Mapping[str, Health],
    faults: Faults,
) -> Iterator[Output]:
    files = {s.name: Path(s.url) for s in config.sources if Address.of(s.url).kind == "file"}
    never_live = {s.name for s in config.sources if s.name in files and not s.realtime}
    inputs, taken = _inputs(config, config_file), set[Path]()

    def paths(pattern: str, segmented: bool = False) -> dict[str, Path]:
        found = {name: path_for(pattern, name, len(health) > 1) for name in health}
        for name, path in found.items():
            # Segments and live sources go on in a new file beside one that exists.
            check_target(path, inputs, config.overwrite or segmented or name not in never_live)
            if path.resolve() in taken:
                raise UsageError(f"{path}: two outputs cannot share this file")
            taken.add(path.resolve())
        return found

    if config.segment_seconds and not config.record:
        raise UsageError("segment_seconds needs record")
    if (
        config.wait_for_subscribers or config.secret_key or config.allowed_keys
    ) and not config.publish:
        raise UsageError("keys and wait_for_subscribers need publish")
    if config.home_assistant and not config.mqtt:
        raise UsageError("home_assistant needs mqtt")
    if config.record:
        from streamspot.outputs.files.recorder import Recorder

        if Path(config.record).suffix.lower() not in (".mp4", ".m4v", ".mov"):
            raise UsageError(f"{config.record}: a recording is MP4, so its name should end in .mp4")
        for name, path in paths(config.record, bool(config.segment_seconds)).items():
            audio_from = files[name] if name in files and files[name].is_file() else None
            yield Recorder(path, name, config.segment_seconds, audio_from, config.overwrite)
    if config.xml:
        from streamspot.outputs.files.icdar_xml import XmlWriter

        for name, path in paths(config.xml).items():
            yield XmlWriter(path, name, config.overwrite)
    if config.crops:
        from streamspot.outputs.files.crops import CropSaver

        yield CropSaver(Path(config.crops))
    if config.publish:
        from streamspot.outputs.network.publisher import Publisher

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
        from streamspot.outputs.web.server import WebServer

        yield WebServer(config.host, config.port, run, health, config.view, faults, config.sources)
    if config.mqtt:
        from streamspot.outputs.network.mqtt.publisher import MqttPublisher

        yield MqttPublisher(
            config.mqtt, run, health, config.frames, config.home_assistant, config.ca_file
        )


def _inputs(config: Config, config_file: str | Path | None) -> list[Path]:
    named = [
        value
        for options in (config, *config.sources)
        for key, value in asdict(options).items()
        if value and key in INPUT_KEYS
    ]
    # Unlike Path's, this test is false for text that can be no path, such as a long URL.
    found = [Path(name) for name in (*named, config_file or "") if os.path.isfile(name)]  # noqa: PTH113
    if config.allowed_keys:
        found += Path(config.allowed_keys).glob("*.key*")
    if config.reader:  # its alphabet lies beside it
        folder = Path(config.reader) if Path(config.reader).is_dir() else Path(config.reader).parent
        found += [file for name in READER_FILES for file in folder.glob(name)]
    return found
