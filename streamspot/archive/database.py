"""DuckDB, set up to touch nothing but the files that it is given."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from streamspot.archive.format import stored_path
from streamspot.errors import StreamspotError, UsageError, cause_of

Database = duckdb.DuckDBPyConnection
SETTINGS: dict[str, Any] = {
    # What we use is built in. By default DuckDB downloads any extension that it misses.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,  # it would grow with the index
    "temp_directory": "",  # or it spills into the working directory
    "preserve_insertion_order": False,  # or a search has one thread
}


def connect(threads: int) -> Database:
    database = duckdb.connect(config={**SETTINGS, "threads": threads})
    database.execute("SET enable_progress_bar = false")  # it would go to stdout
    return database


@contextmanager
def explained(place: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise StreamspotError(f"{place}: {cause_of(error).partition(' LINE 1:')[0]}") from None


def rows_of(database: Database, query: str, values: list[Any]) -> Iterator[tuple[Any, ...]]:
    with closing(database.cursor()) as cursor:
        cursor.execute(query, values)
        while rows := cursor.fetchmany(2048):
            yield from rows


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def file_list(paths: Iterable[Path]) -> str:
    """For `read_parquet` and its like, which take each name as a glob."""
    return f"[{', '.join(literal(glob.escape(str(path))) for path in paths)}]"


def parquet(paths: Iterable[Path]) -> str:
    # A folder named `year=2026` is no column.
    return f"read_parquet({file_list(paths)}, hive_partitioning = false)"


def index_folder(place: str | Path) -> Path:
    folder = Path(place).expanduser().resolve()
    if stored_path(folder) != str(folder):
        raise UsageError(f"{stored_path(folder)}: an index's path must be valid UTF-8")
    return folder
