"""Where derived files live, and how files are written so that a kill leaves none half done."""

import os
import re
import unicodedata
import uuid
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from streamspot.errors import StreamspotError, cause_of

SYSTEM_FONTS = [
    "/usr/share/fonts",
    "/usr/share/texmf/fonts",
    "/Library/Fonts",
    "/System/Library/Fonts",
    "C:/Windows/Fonts",
]


def font_files(places: Sequence[Path] = ()) -> list[Path]:
    """The fonts at or under these places, by default the system's."""
    found = (p for place in places or map(Path, SYSTEM_FONTS) for p in (place, *place.rglob("*")))
    return sorted(p for p in found if p.suffix.lower() in (".ttf", ".otf", ".ttc") and p.is_file())


def cache_folder() -> Path:
    return Path(os.environ.get("STREAMSPOT_CACHE") or platformdirs.user_cache_dir("streamspot"))


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    try:
        return unicodedata.normalize("NFC", path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise StreamspotError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise StreamspotError(f"{path}: {cause_of(error)}") from None


def read_entries(path: Path) -> list[str]:
    """A list with one entry to a line, as typed or as a spreadsheet saves one column."""
    entries = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        line = line.strip().strip(",;").strip()
        if "\t" in line:
            raise StreamspotError(f"{path}, line {number}: expected one entry, not columns")
        if line and not re.match(r"#($|[ #])", line):
            entries.append(unquoted(line))
    if not entries:
        raise StreamspotError(f"{path}: the list is empty")
    return entries


def unquoted(cell: str) -> str:
    quoted = len(cell) >= 2 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if quoted else cell


def check_target(path: Path, inputs: list[Path], overwrite: bool) -> None:
    if path.is_dir():
        raise StreamspotError(f"{path}: a folder, where a file's name is needed")
    if not path.parent.is_dir():
        raise StreamspotError(f"{path}: the folder {path.parent} does not exist")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise StreamspotError(f"{path}: this is an input, and will not be overwritten")
    if path.is_file() and not overwrite:
        raise StreamspotError(f"{path}: the file exists; add --overwrite to replace it")
