"""The part of spotting that differs between devices and runtimes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels, overlaps
from streamspot.pixels import read_only
from streamspot.spotting.gate import detailed
from streamspot.spotting.mosaic import Piece, pages_for
from streamspot.spotting.regions import Marks
from streamspot.spotting.strip import CROP_HEIGHT, STEP, Strip
from streamspot.spotting.text.pieces import joined
from streamspot.spotting.tuning import SCORE_THRESHOLD
from streamspot_kernels.boxes import SCORE, STRIDE, decode_boxes
from streamspot_kernels.ctc import greedy_ctc
from streamspot_kernels.roi_rotate import roi_rotate, standardise

SIDE_UNIT = 32  # the network's coarsest stride
SHARED_CHANNELS = 32
LONGEST_STRIP = 512
# Larger images go through the network in tiles, which bounds its memory.
TILE, TILE_OVERLAP = 1280, 96


Features = NDArray[np.float32 | np.uint8]  # in a unit that only their engine's reader knows


class Decoded(NamedTuple):
    """See `greedy_ctc`."""

    lengths: NDArray[np.int32]
    labels: NDArray[np.int32]
    confidences: Floats
    positions: Floats
    logits: Floats | None = None

    @classmethod
    def of(cls, scores: Floats, strip: Strip, logits: bool) -> "Decoded":
        """With `logits`, it keeps the scores."""
        labels = greedy_ctc(scores, strip.starts, strip.steps)
        return cls(*labels)._replace(logits=scores if logits else None)


class Job(Protocol):
    """Images of one size, on their way through an engine. Jobs are finished in their order."""

    def detections(self) -> list[Floats]:
        """For each image, rows of (box, score, chance of reading backwards)."""

    def read(self, strip: Strip, shared: bool, logits: bool) -> Decoded:
        """Reads words from the pixels, and from the shared features if the detector has run."""

    def release(self) -> None:
        """Frees its buffers for another job."""


class Engine(Protocol):
    name: str
    batch_size: int  # images in a job, at most
    longest_strip: int  # steps that a job reads at once, unless one word has more
    depth: int  # how many frames of a source are worth having in flight
    # Every frame is a keyframe: because it is that fast, or cannot read without its detector.
    every_frame: bool

    def start(self, images: Sequence[Pixels], detect: bool = True) -> Job:
        """Without `detect`, the job is only read from. Another thread may finish it."""


class CpuEngine(ABC):
    """The Numba kernels around a runtime's two networks. All arrays are channels-last."""

    name: str
    batch_size, longest_strip, every_frame = 1, LONGEST_STRIP, False
    depth = 10  # past the next search, so that the detector works beside the reader

    @abstractmethod
    def run_detector(self, image: Pixels) -> tuple[Floats, Features]:
        """The maps and shared features of an image, padded with black to multiples of SIDE_UNIT."""

    @abstractmethod
    def run_reader(self, crops: Floats, shared: Floats, mask: Floats) -> Floats:
        """The logits [steps, classes] of a strip, in an array of their own."""

    def start(self, images: Sequence[Pixels], detect: bool = True) -> Job:
        job = CpuJob(self, images[0])
        if detect:
            job.search()
        return job


class CpuJob:
    def __init__(self, engine: CpuEngine, image: Pixels) -> None:
        self._engine, self._image = engine, image
        self._shared: Features | None = None
        self._detections: list[Floats] = []

    def search(self, marks: Marks | None = None) -> Floats:
        """Runs the detector on at least the marked cells, of which there must be one, or on all.

        Gives the logits of its scores, which hold until the thread's next search.
        """
        maps, self._shared = self._detected(self._image, marks)
        self._detections = [decode_boxes(maps, SCORE_THRESHOLD)]
        return maps[..., SCORE]

    def detections(self) -> list[Floats]:
        return self._detections

    def release(self) -> None:
        self._shared = None

    def read(self, strip: Strip, shared: bool, logits: bool) -> Decoded:
        image = np.atleast_3d(self._image)  # grey, if it is only read from
        crops = np.zeros((CROP_HEIGHT, strip.length * STEP, image.shape[2]), np.float32)
        starts, widths = strip.starts * STEP, strip.steps * STEP
        roi_rotate(read_only(image), 1.0, strip.regions, starts, widths, crops)
        standardise(crops, starts, widths)
        if image.shape[2] == 1:
            crops = np.asarray(cv2.merge([crops] * 3), np.float32)
        features = np.zeros((CROP_HEIGHT // STRIDE, strip.length, SHARED_CHANNELS), np.float32)
        if shared and self._shared is not None:
            roi_rotate(
                self._shared, float(STRIDE), strip.regions, strip.starts, strip.steps, features
            )
        scores = self._engine.run_reader(crops, features, strip.mask())
        return Decoded.of(scores, strip, logits)

    def _detected(self, image: Pixels, marks: Marks | None) -> tuple[Floats, Features]:
        sides = list(map(rounded_up, image.shape[:2]))
        pages = None if marks is None else pages_for(marks)
        if pages is None and sides[0] * sides[1] <= TILE**2:
            maps, shared = self._engine.run_detector(image)
            return maps, np.copy(shared)  # a runtime reuses its buffers
        parts = _tiles(image) if pages is None else ((p.drawn(image), p.pieces) for p in pages)
        cells = [side // STRIDE for side in sides]
        stitched: list[Any] = []
        for pixels, pieces in parts:
            outputs = self._engine.run_detector(pixels)
            if not stitched:
                stitched = [np.empty_like(each, shape=(*cells, each.shape[2])) for each in outputs]
                # The other maps are looked at only where the score is high.
                stitched[0][..., SCORE], stitched[1][:] = -np.inf, 0
            for left, top, width, height, x, y in (np.array(pieces) // STRIDE).tolist():
                for whole, part in zip(stitched, outputs, strict=True):
                    kept = part[y : y + height, x : x + width]
                    whole[top : top + height, left : left + width] = kept
        return stitched[0], stitched[1]


def _tiles(image: Pixels) -> Iterator[tuple[Pixels, list[Piece]]]:
    spans = (_spans(rounded_up(side)) for side in image.shape[:2])
    for (top, bottom, y), (left, right, x) in product(*spans):
        yield image[top:bottom, left:right], [Piece(x, y, right - x, bottom - y, x - left, y - top)]


def warm_up(engine: Engine) -> None:
    """Loads or compiles the kernels, so that no frame waits and a broken install fails now."""
    image = np.zeros((SIDE_UNIT, SIDE_UNIT, 3), np.uint8)
    job = engine.start([image])
    job.detections()
    boxes = np.array([[16, 16, 16, 8, 0]], np.float32)
    job.read(Strip.of(boxes), shared=True, logits=False)
    job.release()
    overlaps(boxes, boxes)
    joined(np.tile(np.array([*boxes[0], 1, 0], np.float32), (2, 1)))
    if isinstance(engine, CpuEngine):
        pages_for(~detailed(image))


def _spans(side: int) -> list[tuple[int, int, int]]:
    """Equal, overlapping (start, end, start of the part to keep) that cover a side."""
    count = max(1, -(-(side - 2 * TILE_OVERLAP) // (TILE - 2 * TILE_OVERLAP)))
    size = rounded_up(-(-(side + 2 * TILE_OVERLAP * (count - 1)) // count))
    starts = [min(index * (size - 2 * TILE_OVERLAP), side - size) for index in range(count)]
    return [(start, start + size, start and start + TILE_OVERLAP) for start in starts]


def rounded_up(side: int) -> int:
    return -(-side // SIDE_UNIT) * SIDE_UNIT


def padded(image: Pixels, unit: int = SIDE_UNIT) -> Pixels:
    below, beside = (-side % unit for side in image.shape[:2])
    return np.asarray(cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT))
