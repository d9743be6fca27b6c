"""How far a run is. Workers tell of long files through the scratch folder, which all can reach."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from streamspot.archive.format import IndexedFile

POSITION_SECONDS = 2.0


class Progress(NamedTuple):
    """Of the files that this run has to read."""

    files: int
    total_files: int
    video_seconds: float
    share: float  # from 0 to 1, by bytes
    seconds_left: float | None


class Position:
    """A worker's place in one file."""

    def __init__(self, scratch: Path, file: IndexedFile) -> None:
        self._path = scratch / f"{hashlib.sha256(file.path.encode()).hexdigest()}.position"
        self._size, self._due = file.size, time.monotonic() + POSITION_SECONDS

    def move(self, seconds: float, duration: float | None) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + POSITION_SECONDS
            share = min(1, seconds / duration) if duration else 0
            self._path.write_text(f"{seconds} {share * self._size}")

    def close(self) -> None:
        self._path.unlink(missing_ok=True)


class Meter:
    def __init__(self, scratch: Path, files: int, size: int) -> None:
        self._scratch, self._total_files, self._total_size = scratch, files, size
        self._files, self._seconds, self._size = 0, 0.0, 0
        self._began = time.monotonic()

    def add(self, file: IndexedFile) -> None:
        Position(self._scratch, file).close()  # a worker that died has left it
        self._files += 1
        self._seconds += file.seconds
        self._size += file.size

    def progress(self) -> Progress:
        seconds, size = self._seconds, float(self._size)
        for path in self._scratch.glob("*.position"):
            with suppress(OSError, ValueError):  # it is being written or removed
                own_seconds, own_size = map(float, path.read_text().split())
                seconds, size = seconds + own_seconds, size + own_size
        share = min(1, size / self._total_size) if self._total_size else 0
        left = (time.monotonic() - self._began) * (1 - share) / share if share else None
        return Progress(self._files, self._total_files, seconds, share, left)
