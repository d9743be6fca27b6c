"""`streamspot.find`: the sightings in an index that fit some words, phrases or patterns."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb

from streamspot.archive.database import Database, connect, explained, index_folder, parquet, rows_of
from streamspot.archive.dates import Moment, bounds_of, datetime_of
from streamspot.archive.format import parts_in, stored_path
from streamspot.archive.hits import Hit
from streamspot.archive.manifest import Manifest
from streamspot.archive.matching import Matcher
from streamspot.archive.page import MAX_HITS, write_page
from streamspot.archive.walk import one_name
from streamspot.cores import usable_cores
from streamspot.errors import UsageError
from streamspot.files import check_target

log = logging.getLogger(__name__)

RETRIES = 3
_COLUMNS = "path, id, text, confidence, first_time, last_time, quad, epoch_us(recorded_at)"

Place = str | os.PathLike[str]


def find(
    index: str | Path,
    *texts: str,
    watchlist_file: str | Path | None = None,
    exact: bool = False,
    path: Place | Sequence[Place] = (),
    since: Moment | None = None,
    until: Moment | None = None,
    limit: int | None = None,
    page: str | Path | None = None,
    clips: str | Path | None = None,
    overwrite: bool = False,
) -> list[Hit]:
    """Exact hits come before near misses, each in the order of path and time.

    `page` is an HTML file to write, and `clips` a folder. A clip that cannot be cut is logged,
    and its hit's `clip` stays None.
    """
    labels = _labels_of(texts, watchlist_file)
    if limit is not None and limit < 1:
        raise UsageError(f"limit must be 1 or more, not {limit}")
    matcher, filters = Matcher(labels, exact), _filters(path, since, until)
    folder = index_folder(index)
    manifest = Manifest.read(folder)
    if manifest.unfinished:
        log.warning("the index of %s is not finished", ", ".join(manifest.unfinished[:3]))
    if page:
        inputs = [*folder.iterdir(), *([Path(watchlist_file)] if watchlist_file else [])]
        check_target(Path(page), inputs, overwrite)
    with closing(connect(usable_cores())) as database, explained(folder):
        hits, crops = _search(database, folder, matcher, filters, limit, bool(page))
    for hit in hits:
        hit.label = labels.get(hit.entry)
    if clips:
        from streamspot.archive.clips import cut_clips

        cut_clips(hits, Path(clips), manifest.options.get("flip"))
    if page:
        write_page(Path(page), list(labels), hits, crops)
    return hits


def _labels_of(texts: Sequence[str], watchlist_file: str | Path | None) -> dict[str, str | None]:
    """By entry."""
    if not (texts or watchlist_file) or not all(isinstance(text, str) for text in texts):
        raise UsageError("give one or more words, phrases or patterns, each as an argument")
    labels: dict[str, str | None] = dict.fromkeys(map(stored_path, texts))
    if watchlist_file:
        from streamspot.tracking.watchlist_file import read_watchlist

        for entry in read_watchlist(watchlist_file):
            labels.setdefault(*((entry, None) if isinstance(entry, str) else entry))
    return labels


def _filters(
    paths: Place | Sequence[Place], since: Moment | None, until: Moment | None
) -> dict[str, Any]:
    """Conditions in SQL, each with its one value."""
    filters: dict[str, Any] = {}
    if places := [paths] if isinstance(paths, str | os.PathLike) else paths:
        filters["regexp_matches(path, ?)"] = "|".join(map(_path_pattern, places))
    seen = "epoch_us(recorded_at) + ({}_time * 1e6)::BIGINT"
    if since is not None:
        filters[f"{seen.format('last')} >= ?"] = bounds_of(since)[0]
    if until is not None:
        filters[f"{seen.format('first')} <= ?"] = bounds_of(until)[1]
    return filters


def _path_pattern(place: Place) -> str:
    if os.path.lexists(place):
        return f"^{re.escape(stored_path(one_name(place)).rstrip(os.sep))}($|{re.escape(os.sep)})"
    return re.escape(stored_path(os.fspath(place))).replace(r"\*", ".*").replace(r"\?", ".")


def _search(
    database: Database,
    folder: Path,
    matcher: Matcher,
    filters: dict[str, Any],
    limit: int | None,
    with_crops: bool,
) -> tuple[list[Hit], list[bytes]]:
    retries = RETRIES
    while parts := parts_in(folder):
        try:
            rows, values = _candidates(database, parts, matcher, filters)
            hits = _hits(database, rows, values, matcher)[:limit]
            return hits, _crops(database, rows, values, hits[:MAX_HITS]) if with_crops else []
        except duckdb.Error:  # `index` may have replaced a part while it was being read
            if (retries := retries - 1) < 0:
                raise
    return [], []


def _candidates(
    database: Database, parts: list[Path], matcher: Matcher, filters: dict[str, Any]
) -> tuple[str, list[Any]]:
    """The FROM and WHERE of the rows that may fit, and the values for them."""
    rows, values, tests = f"FROM {parquet(parts)}", list(filters.values()), list(filters)
    if conditions := matcher.conditions():
        # The offset keeps the tests apart. DuckDB would start with the slow one, on every row.
        rows = f"FROM ({rows} WHERE {conditions[0]} OFFSET 0)"
        tests.append(conditions[1])
    else:
        texts = rows_of(database, f"SELECT DISTINCT text {rows} {_where(tests)}", values)
        values = [*values, [text for (text,) in texts if matcher.fit(text)]]
        tests.append("text IN (SELECT unnest(?::VARCHAR[]))")
    return f"{rows} {_where(tests)}", values


def _where(tests: list[str]) -> str:
    return "WHERE " + " AND ".join(f"({test})" for test in tests or ["true"])


def _hits(database: Database, rows: str, values: list[Any], matcher: Matcher) -> list[Hit]:
    hits = []
    for row in rows_of(database, f"SELECT {_COLUMNS} {rows}", values):
        path, number, text, confidence, first, last, quad, began = row
        if fit := matcher.fit(text):
            corners: Any = tuple(
                (round(quad[f"x{n}"], 1), round(quad[f"y{n}"], 1)) for n in range(1, 5)
            )
            date = None if began is None else datetime_of(began)
            hits.append(Hit(path, number, text, confidence, first, last, corners, date, *fit))
    return sorted(hits, key=lambda hit: (hit.near_miss, hit.path, hit.first_time, hit.id))


def _crops(database: Database, rows: str, values: list[Any], hits: list[Hit]) -> list[bytes]:
    keys = [(hit.path, hit.id, hit.first_time) for hit in hits]
    crops = dict.fromkeys(keys, b"")
    for row in rows_of(database, f"SELECT path, id, first_time, crop {rows}", values):
        if row[:3] in crops:
            crops[row[:3]] = row[3]
    return [crops[key] for key in keys]
