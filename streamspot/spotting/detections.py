"""Runs the detector on images, and on shrunk copies of them for the largest letters."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamspot.errors import StreamspotError
from streamspot.geometry import Floats, Pixels
from streamspot.pixels import MAX_PIXELS, halved
from streamspot.spotting.engines.engine import CpuEngine, CpuJob, Engine, Job, padded
from streamspot.spotting.gate import detailed, needs_full_search, promising
from streamspot.spotting.regions import Marks, Search, are_marked, grown, rescaled, room_in
from streamspot.spotting.text.pieces import Joining, joined
from streamspot.spotting.tuning import (
    CELL,
    CONTEXT,
    MAX_DETAILED,
    MIN_GATE_HEIGHT,
    MIN_GATED_AREA,
    MIN_HEIGHT,
    MIN_SHRUNK_HEIGHT,
    MIN_SHRUNK_SIDE,
    SHRINK,
)

SHRUNK_UNIT = 64  # each new shape costs a runtime a compilation, and memory for good

Owners = NDArray[np.int32]


class Level(NamedTuple):
    shape: tuple[int, ...]
    scale: float  # from its pixels to the image's
    lowest: int  # height of a word that is read here

    def marks(self, within: Marks | None) -> Marks | None:
        return None if within is None else rescaled(within, self.shape, self.scale)


@dataclass
class LevelBatch:
    """Copies of one size in one job, which holds their features until it is released."""

    job: Job
    level: Level
    images: Sequence[int]  # the image that each copy is of
    joining: Joining
    wanted: Sequence[Marks | None]  # where in each copy a word's centre may lie

    @cached_property
    def found(self) -> tuple[Floats, Owners]:
        """Rows of (box, score, chance of reading backwards), and the copy that each lies in."""
        each = list(map(self._usable, self.job.detections(), self.wanted))
        owners = np.arange(len(each), dtype=np.int32).repeat(list(map(len, each)))
        return np.concatenate(each), owners

    def _usable(self, rows: Floats, wanted: Marks | None) -> Floats:
        if not len(rows):
            return rows
        rows, (height, width, _) = joined(rows, self.joining), self.level.shape
        usable = (rows[:, 0] < width) & (rows[:, 1] < height) & (rows[:, 3] >= self.level.lowest)
        return rows[usable if wanted is None else usable & are_marked(rows[:, :2], wanted)]


@dataclass
class Detections:
    """The detector's work on some images. On a GPU, it may still be under way."""

    count: int
    batches: list[LevelBatch]

    @cached_property
    def boxes(self) -> list[Floats]:
        """For each image, in its own pixels and in the order of the batches."""
        parts = [[np.zeros((0, 5), np.float32)] for _ in range(self.count)]
        for batch in self.batches:
            rows, owners = batch.found
            boxes = rows[:, :5] * np.array([batch.level.scale] * 4 + [1], np.float32)
            for owner, image in enumerate(batch.images):
                parts[image].append(boxes[owners == owner])
        return list(map(np.concatenate, parts))


def detect(
    engine: Engine,
    images: Sequence[Pixels],
    searches: Sequence[Search],
    scales: Sequence[float],
    joining: Joining,
) -> Detections:
    batches = []
    alike = defaultdict(list)
    for index, (image, search) in enumerate(zip(images, searches, strict=True)):
        for zoom in scales:
            zoomed = _zoomed(image, zoom)
            if isinstance(engine, CpuEngine):
                batches += _Searcher(engine, index, search, joining).batches(zoomed, 1 / zoom)
                continue
            whole = zoomed, Level(zoomed.shape, 1 / zoom, MIN_HEIGHT)
            for copy, level in [whole, *_shrunk(zoomed, 1 / zoom)]:
                alike[level].append((index, copy))
    for level, members in alike.items():
        for first in range(0, len(members), engine.batch_size):
            indices, copies = zip(*members[first : first + engine.batch_size], strict=True)
            wanted = [level.marks(searches[index].within) for index in indices]
            batches.append(LevelBatch(engine.start(copies), level, indices, joining, wanted))
    return Detections(len(images), batches)


@dataclass(frozen=True)
class _Searcher:
    """For one image on a CPU, where it pays to leave parts out."""

    engine: CpuEngine
    index: int
    search: Search
    joining: Joining

    def batches(self, image: Pixels, scale: float) -> list[LevelBatch]:
        level = Level(image.shape, scale, MIN_HEIGHT)
        wanted = level.marks(self.search.within)
        if wanted is not None and not wanted.any():
            return []
        forced = self._past_the_gate(image, wanted) if self.search.gated else None
        if forced is None:
            tallest = math.inf if wanted is None else scale * room_in(wanted)
            smaller = _shrunk(image, scale, tallest)
            return [self._batch(*each)[0] for each in [(image, level), *smaller]]
        half = halved(image)
        gate, scores = self._batch(*_as_level(half, 2 * scale, MIN_GATE_HEIGHT))
        marks = forced | promising(scores, gate.found[0], forced.shape)
        if wanted is not None:
            marks &= wanted
        close = [self._batch(image, level, marks)[0]] if marks.any() else []
        if close and needs_full_search(close[0].found[0], forced):
            close = [self._batch(image, level)[0]]
        return [*close, gate, *(self._batch(*each)[0] for each in _shrunk(half, 2 * scale))]

    def _past_the_gate(self, image: Pixels, wanted: Marks | None) -> Marks | None:
        """What is searched whatever the gate's copy shows. None if that leaves little to save."""
        area = image.shape[0] * image.shape[1] if wanted is None else wanted.sum() * CELL**2
        if area < MIN_GATED_AREA or min(image.shape[:2]) < CELL:
            return None
        marks = detailed(image)
        if wanted is not None:
            marks &= wanted
        seen = grown(marks, CONTEXT // CELL).sum() * CELL**2
        return marks if seen < MAX_DETAILED * area else None

    def _batch(
        self, copy: Pixels, level: Level, marks: Marks | None = None
    ) -> tuple[LevelBatch, Floats]:
        job, wanted = CpuJob(self.engine, copy), level.marks(self.search.within)
        scores = job.search(wanted if marks is None else marks)
        return LevelBatch(job, level, [self.index], self.joining, [wanted]), scores


def _zoomed(image: Pixels, zoom: float) -> Pixels:
    size = [max(1, round(side * zoom)) for side in image.shape[1::-1]]
    if size[0] * size[1] > MAX_PIXELS:
        raise StreamspotError(f"at scale {zoom:g} the image has over {MAX_PIXELS:,} pixels")
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return image if zoom == 1 else np.asarray(cv2.resize(image, size, interpolation=method))


def _shrunk(
    image: Pixels, scale: float, tallest: float = math.inf
) -> Iterator[tuple[Pixels, Level]]:
    """Ever smaller copies, for words up to so many pixels tall."""
    while (
        max(image.shape[:2]) >= SHRINK * MIN_SHRUNK_SIDE
        and min(*image.shape[:2], tallest / scale) >= SHRINK * MIN_SHRUNK_HEIGHT
    ):
        image, scale = halved(halved(image)), scale * SHRINK
        yield _as_level(image, scale, MIN_SHRUNK_HEIGHT)


def _as_level(shrunk: Pixels, scale: float, lowest: int) -> tuple[Pixels, Level]:
    copy = padded(shrunk, SHRUNK_UNIT)
    return copy, Level(copy.shape, scale, lowest)
