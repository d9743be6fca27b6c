"""Finds and reads the words of images, on any engine."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels, wrapped
from streamspot.pixels import halved
from streamspot.spotting.engine import Engine, Job
from streamspot.spotting.readings import UNCALIBRATED, Reading, without_overlaps
from streamspot.spotting.strip import SIDE_MARGIN, Strip, regions_of, steps_of
from streamspot.spotting.weights import Description

MIN_HEIGHT = 5
# Letters too large for the network are found in copies of the image, each a quarter as wide.
SHRINK, MIN_SHRUNK_SIDE, MIN_SHRUNK_HEIGHT = 4, 96, 18
STRIP_UNIT, MAX_STRIP_STEPS = 32, 1024
SURE_READING, SURE_DIRECTION = 0.8, 0.97
UPRIGHT_BONUS = 1.5

Owners = NDArray[np.int32]


class Search:
    def __init__(
        self, engine: Engine, description: Description, shared: bool = True, logits: bool = False
    ) -> None:
        """Without `shared`, the reader gets only pixels. With `logits`, readings keep theirs."""
        self.engine, self.shared, self.logits = engine, shared, logits
        self.characters = "\0" + description.alphabet
        self.calibration = description.calibration or UNCALIBRATED

    def __call__(self, image: Pixels) -> list[Reading]:
        """Every reading, however doubtful, that no better one overlaps."""
        return self.start([image])()[0]

    def start(self, images: Sequence[Pixels]) -> Callable[[], list[list[Reading]]]:
        """Sets a GPU going on the images. Calling the result waits for their readings."""
        alike = defaultdict(list)
        for index, image in enumerate(images):
            for level, scale in _pyramid(image):
                alike[level.shape, scale].append((index, level))
        jobs, size = [], self.engine.batch_size
        for (shape, scale), members in alike.items():
            for first in range(0, len(members), size):
                indices, levels = zip(*members[first : first + size], strict=True)
                jobs.append((self.engine.start(levels), indices, shape, scale))

        def finish() -> list[list[Reading]]:
            found: list[list[Reading]] = [[] for _ in images]
            for job, indices, shape, scale in jobs:
                for owner, reading in self._finish(job, shape, scale):
                    found[indices[owner]].append(reading)
                job.release()
            return list(map(without_overlaps, found))

        return finish

    def read_again(self, image: Pixels, boxes: Floats, scores: Floats) -> list[list[Reading]]:
        """The words in boxes that are known already, from the pixels alone."""
        job = self.engine.start([image])
        try:
            return self._read(job, boxes, scores, np.zeros(len(boxes), np.int32))
        finally:
            job.release()

    def _finish(
        self, job: Job, shape: tuple[int, ...], scale: int
    ) -> Iterator[tuple[int, Reading]]:
        each = job.detections()
        detections = np.concatenate(each)
        owners = np.repeat(np.arange(len(each), dtype=np.int32), list(map(len, each)))
        usable = (detections[:, :2] < shape[1::-1]).all(axis=1)
        usable &= detections[:, 3] >= (MIN_HEIGHT if scale == 1 else MIN_SHRUNK_HEIGHT)
        owners = owners[usable]
        for owner, words in zip(
            owners.tolist(), self._read_both_ways(job, detections[usable], owners), strict=True
        ):
            for reading in words:
                reading.box[:4] *= scale
                yield owner, reading

    def _read_both_ways(self, job: Job, detections: Floats, owners: Owners) -> list[list[Reading]]:
        """Reads each box in its likelier direction, and the other way too where in doubt."""
        boxes, scores, backwards = detections[:, :5].copy(), detections[:, 5], detections[:, 6]
        # Upside-down words are rare, and many words are also valid upside down.
        level = np.cos(boxes[:, 4]) > 0.5
        boxes[:, 4] = wrapped(boxes[:, 4] + math.pi * ((backwards > 0.5) & ~level))
        best = self._read(job, boxes, scores, owners)
        again = [
            index
            for index, words in enumerate(best)
            if _merit(words) < SURE_READING
            and (
                backwards[index] > 1 - SURE_DIRECTION
                or not level[index]
                or _is_mostly_unread(words, boxes[index])
            )
        ]
        boxes[:, 4] = wrapped(boxes[:, 4] + math.pi)
        turned = self._read(job, boxes[again], scores[again], owners[again])
        for index, words in zip(again, turned, strict=True):
            needed = _merit(best[index])
            if level[index]:
                needed = max(UPRIGHT_BONUS * needed, SURE_READING * (1 - backwards[index]))
            if _merit(words) > needed:
                best[index] = words
        return best

    def _read(self, job: Job, boxes: Floats, scores: Floats, owners: Owners) -> list[list[Reading]]:
        """The words in each box: none, one, or several where the reader saw spaces."""
        if not len(boxes):
            return []
        results = []
        groups = np.cumsum(steps_of(regions_of(boxes)) + 1) // MAX_STRIP_STEPS
        for group in np.unique(groups):
            chosen = np.flatnonzero(groups == group)
            strip = Strip.of(boxes[chosen], STRIP_UNIT, owners[chosen])
            decoded = job.read(strip, self.shared, self.logits)
            places = zip(
                chosen,
                strip.starts.tolist(),
                strip.steps.tolist(),
                decoded.lengths.tolist(),
                strict=True,
            )
            for index, start, steps, length in places:
                span = slice(start, start + length)
                text = "".join([self.characters[label] for label in decoded.labels[span].tolist()])
                whole = Reading(text, boxes[index], decoded.confidences[span], float(scores[index]))
                if decoded.logits is not None:
                    whole.logits = decoded.logits[start : start + steps]
                results.append(_split(whole, decoded.positions[span].tolist(), steps))
                for reading in results[-1]:
                    reading.calibrate(self.calibration)
        return results


def _pyramid(image: Pixels) -> Iterator[tuple[Pixels, int]]:
    scale = 1
    yield image, scale
    while (
        max(image.shape[:2]) >= SHRINK * MIN_SHRUNK_SIDE
        and min(image.shape[:2]) >= SHRINK * MIN_SHRUNK_HEIGHT
    ):
        image, scale = halved(halved(image)), scale * SHRINK
        yield image, scale


def _split(whole: Reading, positions: list[float], steps: int) -> list[Reading]:
    """The words of a reading, cut at its spaces. `positions` are its characters' steps."""
    x, y, length, height, angle = whole.box.tolist()
    crop_length = length + 2 * SIDE_MARGIN * height
    words = []
    for match in re.finditer(r"[^ ]+", whole.text):
        if not any(map(str.isalnum, match[0])):
            continue
        start, end = match.span()
        first = positions[start - 1] if start else 0
        last = positions[end] if end < len(whole.text) else steps
        left = max((first / steps - 0.5) * crop_length + 0.08 * height, -length / 2)
        right = min((last / steps - 0.5) * crop_length - 0.08 * height, length / 2)
        middle = (left + right) / 2
        centre = (x + middle * math.cos(angle), y + middle * math.sin(angle))
        box = np.array([*centre, max(right - left, 1), height, angle], np.float32)
        words.append(Reading(match[0], box, whole.certainties[start:end], whole.score))
        if whole.logits is not None:
            words[-1].logits = whole.logits[int(first) : math.ceil(last)].copy()
    return words


def _is_mostly_unread(words: list[Reading], box: Floats) -> bool:
    """The reader gives few letters or none for a word that is upside down."""
    return bool(sum(len(word.text) for word in words) < 0.6 * box[2] / box[3])


def _merit(words: list[Reading]) -> float:
    return max((word.confidence for word in words), default=0.0)
