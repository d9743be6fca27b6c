"""The overlay's list: a row for each word or sign, with its crop."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

import msgspec
import numpy as np
from msgspec.structs import replace

from streamspot.geometry import boxes_of
from streamspot.messages import AnyEvent, Changed, Lost, Reason
from streamspot.outputs.files.crops import upright_crop
from streamspot.outputs.output import Report
from streamspot.outputs.web.jpeg import jpeg_of
from streamspot.sources.frame import SourceFrame

KEPT_LOST = 5000
KEPT_TEXTS = 20  # of a display that changes for days
CROP_SIZE = (256, 96)


class Row(msgspec.Struct, frozen=True):
    number: int  # in the order of appearing, over all sources
    source: str
    id: int
    first: float  # Unix time
    position: float | None  # seconds into a file
    text: str = ""
    confidence: float = 0.0
    line: str = ""
    label: str | None = None  # from the watchlist
    earlier: tuple[str, ...] = ()  # its texts before, the latest first
    last: float | None = None
    reason: Reason | None = None
    crop: bytes | None = None


@dataclass(eq=False)
class Unsent:
    """The rows that one tab lacks, by number. It has all that was seen after `since`."""

    since: float
    rows: dict[int, Row] = field(default_factory=dict)


class Sightings:
    """Written by the output's thread, and read by the server's."""

    def __init__(self) -> None:
        self._in_view: dict[tuple[str, int], Row] = {}
        self._lost: deque[Row] = deque()
        self._uncropped: set[tuple[str, int]] = set()  # its present text has no crop yet
        self._tabs: set[Unsent] = set()
        self._numbers, self._since, self._lock = count(1), time.time(), threading.Lock()

    def note(self, report: Report, picture: SourceFrame | None) -> None:
        for event in report.events:
            told = self._after(event)
            if event.id in report.late_crops:
                self._uncropped.discard((event.source, event.id))
                told = replace(told, crop=jpeg_of(report.late_crops[event.id], CROP_SIZE))
            self._store(told)
        if not (picture and report.frame):
            return
        for word in report.frame.words:
            key, box = (report.source, word.id), report.clearer.get(word.id)
            if (row := self._in_view.get(key)) is None:
                continue
            if box is None and key in self._uncropped:
                box = boxes_of(np.array([word.quad], np.float32))[0]
            if box is not None:
                self._uncropped.discard(key)
                crop = jpeg_of(upright_crop(picture.rgb(), box), CROP_SIZE)
                self._store(replace(row, crop=crop, confidence=word.confidence, line=word.line))
            elif word.line != row.line:
                self._store(replace(row, line=word.line))

    @contextmanager
    def followed(self) -> Iterator[Unsent]:
        with self._lock:
            rows = {row.number: row for row in (*self._lost, *self._in_view.values())}
            self._tabs.add(unsent := Unsent(self._since, rows))
        try:
            yield unsent
        finally:
            with self._lock:
                self._tabs.remove(unsent)

    def take(self, unsent: Unsent, limit: int) -> tuple[list[Row], list[int]]:
        """The newest rows that a tab lacks, and the numbers of all that are in view."""
        with self._lock:
            rows = [unsent.rows.popitem()[1] for _ in range(min(limit, len(unsent.rows)))]
            return rows, [row.number for row in self._in_view.values()]

    def _after(self, event: AnyEvent) -> Row:
        key, is_live = (event.source, event.id), event.captured_at is not None
        now = event.captured_at or time.time()
        row = self._in_view.get(key) or Row(
            next(self._numbers), *key, now, None if is_live else event.time
        )
        label = event.match.label if event.match else None
        row = replace(row, text=event.text, confidence=event.confidence, label=label)
        if isinstance(event, Lost):
            self._uncropped.discard(key)
            last = now - (event.time - event.last_time) if is_live else now
            return replace(row, last=max(last, row.first), reason=event.reason or "unseen")
        self._uncropped.add(key)
        if isinstance(event, Changed):
            row = replace(row, earlier=(event.previous, *row.earlier)[:KEPT_TEXTS])
        return replace(row, line=event.line)

    def _store(self, row: Row) -> None:
        with self._lock:
            for tab in self._tabs:
                tab.rows[row.number] = row
            if row.reason is None:
                self._in_view[row.source, row.id] = row
                return
            self._in_view.pop((row.source, row.id), None)
            self._lost.append(row)
            if len(self._lost) > KEPT_LOST:
                oldest = self._lost.popleft()
                self._since = max(self._since, oldest.last or 0)
                for tab in self._tabs:
                    if tab.rows.pop(oldest.number, None):
                        tab.since = self._since
