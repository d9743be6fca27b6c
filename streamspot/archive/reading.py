"""The function for one file, which a local worker and Ray both call."""

import logging
import pickle
import sys
import threading
import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO

import cv2
from msgspec.structs import replace

from streamspot import messages
from streamspot.archive.dates import recorded_at
from streamspot.archive.format import IndexedFile, stored_path
from streamspot.archive.job import SOURCE, Job, Result, weights_digest
from streamspot.archive.progress import Position
from streamspot.archive.sightings import Sightings
from streamspot.archive.walk import VideoOnDisk
from streamspot.cores import limit_cores
from streamspot.errors import StreamspotError, cause_of
from streamspot.heap import share_one_heap
from streamspot.pipeline.stages import Break, Found, Stages
from streamspot.sources.feed import Feed
from streamspot.sources.frame import SourceFrame
from streamspot.sources.health import Health
from streamspot.sources.video import open_file

AHEAD = 4  # frames by which the detector may lead the reader
MAX_LOG_LINES = 20


def read_file(job: Job, video: VideoOnDisk, threads: int) -> Result:
    """A fault of the file is in the result. One that every file would meet raises."""
    finder = _prepare_process(threads)
    with _captured_log() as lines:
        stages = _stages_for(pickle.dumps(job.config), job.weights)
        stages.restart()  # so that a file's rows never depend on the files before it
        reading = _Reading(job, video, stages, finder)
        rows = job.scratch / uuid.uuid4().hex
        try:
            with rows.open("wb") as output:
                reading.write_rows(output)
        except OSError as error:
            raise StreamspotError(
                f"{job.scratch.parent}: a worker cannot write here ({cause_of(error)})"
            ) from None
        except Exception as error:
            _stages_for.cache_clear()  # the model may have been left in the middle of a frame
            return Result.failed(video, f"reading failed: {cause_of(error)}")
    return Result(reading.file, rows, tuple(lines))


class _Reading:
    def __init__(
        self, job: Job, video: VideoOnDisk, stages: Stages, finder: ThreadPoolExecutor
    ) -> None:
        self.file = IndexedFile(stored_path(video.path), video.size, video.modified_ns)
        self._video, self._stages, self._finder = video, stages, finder
        self._source = replace(job.config.sources[0], url=str(video.path))
        self._position, self._health = Position(job.scratch, self.file), Health()

    def write_rows(self, output: BinaryIO) -> None:
        sightings = Sightings(self.file.path, _date_of(self._video.path))
        rows, seconds = 0, 0.0
        with closing(self._position):
            for found in self._found_ahead():
                (spotted,) = self._stages.read(found)
                picture = spotted.item if isinstance(spotted.item, SourceFrame) else None
                for row in sightings.update(self._stages.track(spotted), picture):
                    output.write(messages.encode(row) + b"\n")
                    rows += 1
                if picture:
                    frame, time = picture.stamp[:2]
                    seconds = time + (time / frame if frame else 0.001)  # to the frame's end
                    self._position.move(seconds, self._health.duration)
        self.file = replace(self.file, seconds=round(seconds, 3), rows=rows)

    def _found_ahead(self) -> Iterator[Found]:
        """From another thread, which a core that has run out of files can take."""
        found = self._found()
        count = max(1, min(AHEAD, self._stages.depth - 2))
        ahead = deque(self._finder.submit(next, found, None) for _ in range(count))
        try:
            while item := ahead.popleft().result():
                ahead.append(self._finder.submit(next, found, None))
                yield item
        finally:
            wait(ahead)

    def _found(self) -> Iterator[Found]:
        feed = Feed(self._source, self._health, threading.Event())
        try:
            for frame in filter(None, feed):
                yield self._stages.find({SOURCE: frame})
        except StreamspotError as error:  # a damaged file says so after its last good frame
            cause = str(error).removeprefix(f"{feed.address.label}: ")
            self.file = replace(self.file, error=cause)
        yield self._stages.find({SOURCE: Break("ended")})


def _date_of(path: Path) -> int | None:
    try:
        with open_file(path) as container:
            return recorded_at(container.metadata, *(s.metadata for s in container.streams.video))
    except (StreamspotError, OSError):  # the feed will name the cause
        return None


@lru_cache(maxsize=1)
def _stages_for(pickled_config: bytes, weights: str) -> Stages:
    """A Config itself cannot be hashed."""
    config = pickle.loads(pickled_config)
    if weights_digest(config) != weights:
        raise StreamspotError("a worker has other weights; give every node the same version")
    return Stages(config, "", with_crops=True)


@cache
def _prepare_process(threads: int) -> ThreadPoolExecutor:
    """Gives a lasting thread, since the engine keeps buffers for each."""
    limit_cores(threads)
    cv2.setNumThreads(1)
    share_one_heap()
    sys.setswitchinterval(0.0002)  # as in `run`
    return ThreadPoolExecutor(1, "find")


@contextmanager
def _captured_log() -> Iterator[deque[tuple[int, str]]]:
    """The run's own process shows it, wherever the worker is."""
    lines: deque[tuple[int, str]] = deque(maxlen=MAX_LOG_LINES)

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            lines.append((record.levelno, record.getMessage()))

    log, handler = logging.getLogger("streamspot"), Handler()
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(handler)
    try:
        yield lines
    finally:
        log.removeHandler(handler)
