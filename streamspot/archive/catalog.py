"""A run's lists of files. They are in a temporary database, so that memory stays flat."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import astuple

from streamspot.archive.format import IndexedFile, stored_path
from streamspot.archive.walk import VideoOnDisk

# A file that gave no frame is tried again, since the cause may have been the storage or a crash.
_IS_DONE = """EXISTS (SELECT 1 FROM stored WHERE path = found.path AND size = found.size
    AND modified_ns = found.modified_ns AND (error IS NULL OR seconds > 0))"""


class Catalog:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            """CREATE TABLE stored
                (path PRIMARY KEY, size, modified_ns, seconds, rows, error, part);
            CREATE TABLE found (path PRIMARY KEY, size, modified_ns, name)"""
        )

    def add_stored(self, part: str, files: Iterable[IndexedFile]) -> None:
        rows = ((*astuple(file), part) for file in files)
        self._database.executemany("REPLACE INTO stored VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def add_found(self, videos: Iterable[VideoOnDisk]) -> None:
        rows = ((stored_path(path), *state, os.fsencode(path)) for path, *state in videos)
        self._database.executemany("REPLACE INTO found VALUES (?, ?, ?, ?)", rows)

    def part_of(self, path: str) -> str | None:
        """As it was when the run began."""
        row = self._database.execute("SELECT part FROM stored WHERE path = ?", [path]).fetchone()
        return row[0] if row else None

    def has_results(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM stored WHERE seconds > 0").fetchone())

    def done(self) -> Iterator[tuple[str, str | None]]:
        """The path and error of each file that was found, and need not be read again."""
        query = f"SELECT path, error FROM found JOIN stored USING (path) WHERE {_IS_DONE}"
        return self._database.execute(query)

    def amount_left(self) -> tuple[int, int]:
        """In files and bytes."""
        query = f"SELECT count(*), coalesce(sum(size), 0) FROM found WHERE NOT {_IS_DONE}"
        files, size = self._database.execute(query).fetchone()
        return files, size

    def left(self) -> Iterator[VideoOnDisk]:
        """The largest first, so that no worker starts a long one when the others are through."""
        query = f"SELECT name, size, modified_ns FROM found WHERE NOT {_IS_DONE} ORDER BY size DESC"
        for name, size, modified_ns in self._database.execute(query):
            yield VideoOnDisk(Path(os.fsdecode(name)), size, modified_ns)

    def close(self) -> None:
        self._database.close()
