"""Writes an index. Only the run that holds its lock does."""

import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import DecodeError, json

from streamspot.archive.catalog import Catalog
from streamspot.archive.database import connect, explained, file_list, literal, parquet
from streamspot.archive.format import (
    FOOTER_KEY,
    FROM_JSON,
    JSON_COLUMNS,
    SCRATCH,
    IndexedFile,
    parts_in,
)
from streamspot.archive.job import Result
from streamspot.errors import StreamspotError

# A part is written anew for each addition, and a search opens every part.
PART_BYTES, PART_FILES = 64 << 20, 2000
# JPEGs are most of the bytes, and do not shrink.
PARQUET = "FORMAT parquet, COMPRESSION uncompressed, ROW_GROUP_SIZE 32768"
WRITING_SHARE = 0.02  # of the time. Results gather between writes.


class Store:
    def __init__(self, folder: Path, catalog: Catalog) -> None:
        """Tells `catalog` what the index holds."""
        self._folder, self._catalog, self.scratch = folder, catalog, folder / SCRATCH
        self._database = connect(threads=1)
        self._waiting: dict[str, list[Result]] = defaultdict(list)  # by their parts
        self._due = 0.0
        self._number, self._bytes, self._files = 1, 0, 0  # of the part that takes new files
        for part in parts_in(folder):
            files = self._files_in(part)
            catalog.add_stored(part.name, files)
            if numbered := re.fullmatch(r"part-(\d+)", part.stem):
                self._number, self._bytes = int(numbered[1]), part.stat().st_size
                self._files = len(files)
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)

    @property
    def is_due(self) -> bool:
        return bool(self._waiting) and time.monotonic() >= self._due

    def add(self, result: Result) -> None:
        """A file that was there before stays in its part, so that no moment sees it twice."""
        part = self._catalog.part_of(result.file.path)
        if part is None:
            if self._bytes >= PART_BYTES or self._files >= PART_FILES:
                self._number, self._bytes, self._files = self._number + 1, 0, 0
            self._bytes += result.rows.stat().st_size * 3 // 4 if result.rows else 0  # base64
            self._files += 1
            part = f"part-{self._number:06}.parquet"
        self._waiting[part].append(result)

    def commit(self) -> Iterator[IndexedFile]:
        """Writes what was added, and gives each file once it is safe."""
        began = time.monotonic()
        while self._waiting:
            part, results = self._waiting.popitem()
            self._rewrite(self._folder / part, results)
            for result in results:
                if result.rows:
                    result.rows.unlink()
                yield result.file
        self._due = began + (time.monotonic() - began) / WRITING_SHARE

    def close(self) -> None:
        self._database.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _rewrite(self, part: Path, results: list[Result]) -> None:
        before = self._files_in(part) if part.exists() else []
        files = {file.path: file for file in (*before, *(result.file for result in results))}
        if list(files.values()) == before:
            return
        nothing, partial = self.scratch / "nothing", self.scratch / "part"
        nothing.touch()
        inputs = file_list([nothing, *(result.rows for result in results if result.rows)])
        rows = f"""SELECT * REPLACE ({FROM_JSON}) FROM read_json({inputs}, columns = {JSON_COLUMNS},
            format = 'newline_delimited', hive_partitioning = false)"""
        if before:
            replaced = ", ".join(literal(result.file.path) for result in results)
            rows = f"FROM {parquet([part])} WHERE path NOT IN ({replaced}) UNION ALL {rows}"
        footer = f"{{{FOOTER_KEY}: {literal(json.encode(list(files.values())).decode())}}}"
        with explained(self._folder):
            self._database.execute(
                f"COPY ({rows}) TO {literal(str(partial))} ({PARQUET}, KV_METADATA {footer})"
            )
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(part)

    def _files_in(self, part: Path) -> list[IndexedFile]:
        query = f"SELECT value FROM parquet_kv_metadata({file_list([part])}) WHERE key = ?"
        try:
            with explained(part):
                (footer,) = self._database.execute(query, [FOOTER_KEY.encode()]).fetchone() or [b""]
            return json.decode(footer, type=list[IndexedFile])
        except (StreamspotError, DecodeError):
            raise StreamspotError(
                f"{part}: not a readable part; remove it, and its videos will be read again"
            ) from None
