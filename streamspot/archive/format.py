"""What an index holds on disk.

Each part is a Parquet file with all the rows of some videos, and their records in its footer. So
one rename stores or replaces a video. Every other name starts with `_`, which readers pass over.
"""

import os
import re
from pathlib import Path

import msgspec

from streamspot.messages import Bearing, Quad

FORMAT = 1
MANIFEST, LOCK, SCRATCH = "_index.json", "_lock", "_scratch"
FOOTER_KEY = "files"


class Row(msgspec.Struct):
    """One text of one sign, as a worker hands it over in JSON."""

    path: str
    id: int
    text: str
    lines: tuple[str, ...]
    confidence: float
    first_time: float
    last_time: float
    quad: Quad
    recorded_at: int | None  # Unix time in microseconds
    match: str | None
    label: str | None
    bearing: Bearing | None
    crop: bytes
    search_key: str
    search_bits: int


JSON_COLUMNS = {
    "path": "VARCHAR",
    "id": "INTEGER",
    "text": "VARCHAR",
    "lines": "VARCHAR[]",
    "confidence": "DOUBLE",
    "first_time": "DOUBLE",
    "last_time": "DOUBLE",
    "quad": "FLOAT[][]",
    "recorded_at": "BIGINT",
    "match": "VARCHAR",
    "label": "VARCHAR",
    "bearing": "STRUCT(azimuth DOUBLE, elevation DOUBLE)",
    "crop": "VARCHAR",
    "search_key": "VARCHAR",
    "search_bits": "BIGINT",
}
# A quad is stored as x1, y1 to x4, y4, since nested lists would double the time of a search.
_CORNERS = (f"x{n}: quad[{n}][1], y{n}: quad[{n}][2]" for n in range(1, 5))
FROM_JSON = f"""{{{", ".join(_CORNERS)}}} AS quad, make_timestamptz(recorded_at) AS recorded_at,
    from_base64(crop) AS crop"""


class IndexedFile(msgspec.Struct, frozen=True):
    """A video's record. With an `error`, its `seconds` and `rows` are what could be read."""

    path: str
    size: int
    modified_ns: int
    seconds: float = 0.0
    rows: int = 0
    error: str | None = None


def parts_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!._]*.parquet"))


def stored_path(path: str | Path) -> str:
    """Parquet's text is UTF-8, so a name's other bytes are written as `\\xe9`."""
    return os.fsencode(path).decode(errors="backslashreplace")


def path_on_disk(stored: str) -> str:
    if os.path.lexists(stored):
        return stored
    escape = re.compile(rb"\\x([89a-f][0-9a-f])")
    return os.fsdecode(escape.sub(lambda found: bytes([int(found[1], 16)]), stored.encode()))
