"""Carries words from frame to frame by optical flow, while the detector rests."""

from dataclasses import dataclass, replace

import numpy as np

from streamspot.geometry import Floats
from streamspot.pixels import read_only
from streamspot.sources.frame import Picture
from streamspot.spotting.readings import Reading, boxes_in
from streamspot.spotting.search import Search
from streamspot.tracking.camera import CameraMotion
from streamspot.tracking.pyramid import Pyramid, flow
from streamspot_kernels.roi_rotate import roi_rotate, standardise

MIN_CONFIDENCE = 0.25  # a weaker reading waits for the detector
# A word is settled after this many equal readings in a row: fewer if they were clear.
CLEAR, CLEAR_READINGS, UNCLEAR_READINGS = 0.85, 3, 6
FLOW_SIDE = 700
# A word's look is a tiny standardised crop, compared in blocks about one letter wide.
LOOK_ROWS, LOOK_COLUMNS, LOOK_BLOCK = 8, 48, 6
MAX_LOOK_CHANGE = 0.35


@dataclass(slots=True)
class _Word:
    reading: Reading
    look: Floats
    streak: int = 1

    def is_settled(self) -> bool:
        return self.streak >= (
            CLEAR_READINGS if self.reading.confidence >= CLEAR else UNCLEAR_READINGS
        )


class Carrier:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._words: list[_Word] = []
        self._pyramid: Pyramid | None = None

    def adopt(self, readings: list[Reading], pyramid: Pyramid, camera: CameraMotion) -> None:
        """Takes the detector's words. One that is the same as before stays settled."""
        before: dict[str, list[tuple[list[float], int]]] = {}
        for word, box in zip(self._words, camera.moved(self._boxes()).tolist(), strict=True):
            before.setdefault(word.reading.text, []).append((box, word.streak))
        kept = [reading for reading in readings if reading.confidence >= MIN_CONFIDENCE]
        self._words, self._pyramid = [], pyramid
        for reading, look in zip(kept, _looks(pyramid, boxes_in(kept)), strict=True):
            x, y, _, height, _ = reading.box.tolist()
            twins = () if camera.cut else before.get(reading.text, ())
            streaks = [n for box, n in twins if abs(box[0] - x) + abs(box[1] - y) < height]
            self._words.append(_Word(reading, look, 1 + max(streaks, default=0)))

    def carry(
        self, picture: Picture, pyramid: Pyramid, camera: CameraMotion, changed: bool
    ) -> list[Reading]:
        """The words in a new frame. Only those that are unsettled or look different are read."""
        words, boxes = self._words, self._boxes()
        stale = np.array([not word.is_settled() for word in words], bool)
        looks = [word.look for word in words]
        if words and changed and self._pyramid:
            boxes = _followed(boxes, self._pyramid, pyramid, camera)
            new_looks = _looks(pyramid, boxes)
            change = np.square(new_looks - looks).reshape(len(words), LOOK_ROWS, -1, LOOK_BLOCK)
            stale |= change.mean(axis=(1, 3)).max(axis=1) > MAX_LOOK_CHANGE
            looks = list(new_looks)
        if changed:
            self._pyramid = pyramid

        self._words = [word for word, is_stale in zip(words, stale, strict=True) if not is_stale]
        for word, box in zip(self._words, boxes[~stale], strict=True):
            if changed or not word.reading.carried:
                word.reading = replace(word.reading, box=box, carried=True)
        readings = [word.reading for word in self._words]
        if stale.any():
            indices = np.flatnonzero(stale)
            scores = np.array([words[index].reading.score for index in indices], np.float32)
            results = self._search.read_again(picture.rgb(), boxes[stale], scores)
            for index, found in zip(indices, results, strict=True):
                readings += found
                if len(found) == 1 and found[0].confidence >= MIN_CONFIDENCE:
                    streak = words[index].streak * (found[0].text == words[index].reading.text)
                    self._words.append(_Word(found[0], looks[index], streak + 1))
        return readings

    def _boxes(self) -> Floats:
        return boxes_in([word.reading for word in self._words])


def _followed(boxes: Floats, before: Pyramid, after: Pyramid, camera: CameraMotion) -> Floats:
    """Moves boxes with the camera, and then by the median flow of three points on each."""
    expected = camera.moved(boxes)
    guesses = _points_on(expected)
    moved, good = flow(before, after, before.index_for(FLOW_SIDE), _points_on(boxes), guesses, 2)
    shifts = np.where(good[:, None], moved - guesses, 0).reshape(-1, 3, 2)
    expected[:, :2] += np.sort(shifts, axis=1)[:, 1]
    return expected


def _points_on(boxes: Floats) -> Floats:
    reach = 0.3 * boxes[:, 2:3] * np.column_stack([np.cos(boxes[:, 4]), np.sin(boxes[:, 4])])
    return np.stack([boxes[:, :2] - reach, boxes[:, :2], boxes[:, :2] + reach], 1).reshape(-1, 2)


def _looks(pyramid: Pyramid, boxes: Floats) -> Floats:
    """[N, LOOK_ROWS, LOOK_COLUMNS]"""
    strip = np.zeros((LOOK_ROWS, len(boxes) * LOOK_COLUMNS, 1), np.float32)
    widths = np.full(len(boxes), LOOK_COLUMNS, np.int32)
    starts = np.arange(len(boxes), dtype=np.int32) * LOOK_COLUMNS
    roi_rotate(read_only(pyramid.level(1)[..., None]), 2.0, boxes, starts, widths, strip)
    standardise(strip, starts, widths)
    return strip.reshape(LOOK_ROWS, len(boxes), LOOK_COLUMNS).transpose(1, 0, 2)
