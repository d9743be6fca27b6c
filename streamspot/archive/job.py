"""What a run asks of its workers, and what they answer. This imports nothing heavy."""

import hashlib
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import json

from streamspot.archive.format import IndexedFile, stored_path
from streamspot.archive.manifest import Manifest
from streamspot.archive.walk import VideoOnDisk
from streamspot.errors import StreamspotError, UsageError, cause_of
from streamspot.files import read_text
from streamspot.pipeline.config import Config, make_config
from streamspot.sources.settings import SourceConfig
from streamspot.spotting.weights import SHIPPED

SOURCE = "video"
ATTEMPTS = 3  # at a file whose worker dies
WORKERS_PER_GPU = 4
RUN_OPTIONS = (
    *("model", "reader", "device", "every_frame"),
    *("unit", "watchlist", "watchlist_file", "unmatched"),
)
SOURCE_OPTIONS = ("zones", "ignore", "flip", "calibration")
OPTIONS = (*RUN_OPTIONS, *SOURCE_OPTIONS)
_FILE_OPTIONS = ("model", "reader", "watchlist_file", "calibration")


class Job(NamedTuple):
    config: Config  # of one source, without its URL
    weights: str
    scratch: Path


class Result(NamedTuple):
    file: IndexedFile
    rows: Path | None = None  # JSON Lines in the scratch folder
    log: tuple[tuple[int, str], ...] = ()

    @classmethod
    def failed(cls, video: VideoOnDisk, error: str) -> "Result":
        return cls(IndexedFile(stored_path(video.path), video.size, video.modified_ns, error=error))


class Workers(Protocol):
    def has_room(self) -> bool: ...

    def submit(self, video: VideoOnDisk) -> None: ...

    def finished(self, seconds: float) -> Iterator[Result]:
        """Waits so long for the first. A failure that is not one file's raises."""

    def close(self) -> None:
        """Gives up the files that are not finished."""


def config_for(file: str | Path | None, options: dict[str, Any]) -> Config:
    """A config file may be one of `run`'s, whose sources and outputs are then left out."""
    for key in sorted(options.keys() - set(OPTIONS)):
        raise UsageError(f"index has no option {key!r}; it takes {', '.join(OPTIONS)}")
    whole = make_config([SOURCE], file, **options)
    chosen = {key: getattr(whole, key) for key in RUN_OPTIONS}
    chosen |= {key: getattr(whole.sources[0], key) for key in SOURCE_OPTIONS}
    if not options.get("unit") and not (file and "unit" in tomllib.loads(read_text(Path(file)))):
        chosen["unit"] = "sign"
    for key in _FILE_OPTIONS:  # a cluster's workers have another working directory
        if chosen[key] and os.path.lexists(chosen[key]):
            chosen[key] = str(Path(chosen[key]).absolute())
    source = SourceConfig("", SOURCE, **{key: chosen.pop(key) for key in SOURCE_OPTIONS})
    return Config([source], **chosen)


def manifest_for(config: Config) -> Manifest:
    """A file counts by its content, so it may be moved but not changed."""
    options = {key: getattr(config, key) for key in RUN_OPTIONS if key not in ("model", "device")}
    options |= {key: getattr(config.sources[0], key) for key in SOURCE_OPTIONS}
    options["watchlist"] = sorted(set(map(stored_path, config.watchlist)))
    for key in ("watchlist_file", "calibration", "reader"):
        # A reader may also be a folder, or a name on the hub.
        if (name := options[key]) and (key != "reader" or Path(name).is_file()):
            options[key] = f"sha256:{_digest(Path(name))}"
    return Manifest(weights=weights_digest(config), options=json.decode(json.encode(options)))


def weights_digest(config: Config) -> str:
    return _digest(Path(config.model or SHIPPED))


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise StreamspotError(f"{path}: {cause_of(error)}") from None
