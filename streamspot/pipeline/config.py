"""Every option of a run, from Python, flags or a TOML file."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from streamspot.errors import UsageError, cause_of
from streamspot.files import as_on_disk, read_text
from streamspot.messages import Unit
from streamspot.sources.address import Address, redacted
from streamspot.sources.settings import Positive, SourceConfig

MAX_SOURCES = 64
PATH_KEYS = {
    *("url", "model", "reader", "calibration", "watchlist_file"),
    *("secret_key", "allowed_keys", "ca_file", "record", "xml", "crops"),
}
BACKSLASH_ADVICE = "a backslash in double quotes starts an escape, so use single quotes"
Source = str | int | os.PathLike[str] | Mapping[str, Any]


class Config(msgspec.Struct, forbid_unknown_fields=True):
    sources: list[SourceConfig]
    model: str | None = None
    reader: str | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    every_frame: bool = False
    frames: bool = False
    publish: str | None = None
    wait_for_subscribers: Annotated[int, msgspec.Meta(ge=0)] = 0
    secret_key: str | None = None
    allowed_keys: str | None = None
    record: str | None = None
    segment_seconds: Positive | None = None
    xml: str | None = None
    crops: str | None = None
    overwrite: bool = False
    view: bool = False
    metrics: bool = False
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8470
    watchlist: list[str] = []
    watchlist_file: str | None = None
    unmatched: bool = False
    unit: Unit = "word"
    mqtt: str | None = None
    home_assistant: bool = False
    ca_file: str | None = None  # for the broker; each source has its own, which defaults to this

    @property
    def names(self) -> list[str]:
        return [source.name or "" for source in self.sources]

    @property
    def publishes(self) -> bool:
        return bool(self.publish or self.mqtt)


RUN_KEYS = set(Config.__struct_fields__)
SOURCE_KEYS = set(SourceConfig.__struct_fields__)


def make_config(
    sources: Sequence[Source] = (), file: str | Path | None = None, **options: Any
) -> Config:
    """`sources` and `options` override the file's. A source's option applies to all sources."""
    stored = _read(Path(file)) if file else {}
    given = {key: _plain(value) for key, value in options.items() if value is not None}
    known = RUN_KEYS | SOURCE_KEYS - {"url"}
    _check_keys(stored, known, f"{file}: ")
    _check_keys(given, known, "")
    listed = list(sources) or stored.get("sources", [])
    if not isinstance(listed, list):
        listed = [listed]
    if not 0 < len(listed) <= MAX_SOURCES:
        raise UsageError(f"give from 1 to {MAX_SOURCES} sources: files, URLs or camera numbers")

    entries = []
    for source in listed:
        entry = dict(source) if isinstance(source, Mapping) else {"url": source}
        _check_keys(entry, SOURCE_KEYS, f"{file}: " if file and not sources else "")
        if isinstance(entry.get("url"), int | os.PathLike):
            entry["url"] = str(entry["url"])
        entries.append(_located(_only(stored, SOURCE_KEYS) | entry | _only(given, SOURCE_KEYS)))
    run = _located(_only(stored | given, RUN_KEYS))
    try:
        config = msgspec.convert(run | {"sources": entries}, Config)
    except msgspec.ValidationError as error:
        where = f"{file}: " if file else ""
        raise UsageError(where + redacted(str(error).replace("`$.", "`"))) from None
    _name_sources(config.sources)
    return config


def _read(path: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(read_text(path, composed=False))
    except tomllib.TOMLDecodeError as error:
        advice = f"; {BACKSLASH_ADVICE}" if re.search("(?i)escaped|hex value", str(error)) else ""
        raise UsageError(f"{path}: {cause_of(error)}{advice}") from None

    def from_environment(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"{path}: the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    def expanded(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {k.lower().replace("-", "_"): expanded(k, item) for k, item in value.items()}
        if isinstance(value, list):
            return [expanded(key, item) for item in value]
        if not isinstance(value, str):
            return value
        if re.search(r"[\x00-\x1f]", value):  # as "C:\temp" holds a tab
            raise UsageError(f"{path}: {key!r} holds a control character; {BACKSLASH_ADVICE}")
        return re.sub(r"\$\{(\w+)\}", from_environment, value)

    return dict(expanded("", content))


def _located(options: Mapping[str, Any]) -> dict[str, Any]:
    """No shell has expanded these paths' `~`, or completed their accents from the disk."""
    return {
        key: as_on_disk(os.path.expanduser(value))  # noqa: PTH111 (Path would rewrite a URL)
        if key in PATH_KEYS and isinstance(value, str)
        else value
        for key, value in options.items()
    }


def _check_keys(options: Mapping[str, Any], known: set[str], where: str) -> None:
    for key in sorted(options.keys() - known):
        if key in RUN_KEYS:
            raise UsageError(f"{where}{key!r} is for the whole run: put it above the first source")
        nearest = difflib.get_close_matches(key, sorted(known), 1, cutoff=0)[0]
        raise UsageError(f"{where}unknown option {key!r}; did you mean {nearest!r}?")


def _only(options: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key in keys}


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _name_sources(sources: list[SourceConfig]) -> None:
    """Names go into topics and file names, so they are unique in any case and hold no slash."""
    given = [source.name.casefold() for source in sources if source.name is not None]
    for name in given:
        if given.count(name) > 1 or not re.fullmatch(r"[^/\\\x00-\x1f]+", name):
            raise UsageError(f"the source name {name!r} is empty, used twice or holds a slash")
    taken = set(given)
    for source in sources:
        base = re.sub(r"[/\\\x00-\x1f]", "_", Address.of(source.url).name) or "source"
        if source.name is None:
            candidates = (f"{base}-{n}" if n > 1 else base for n in range(1, MAX_SOURCES + 2))
            source.name = next(name for name in candidates if name.casefold() not in taken)
            taken.add(source.name.casefold())
