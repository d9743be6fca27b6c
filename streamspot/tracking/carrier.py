"""Carries words from frame to frame by optical flow, while the detector rests."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, areas, intersections, quads_of
from streamspot.sources.frame import Picture
from streamspot.spotting.readings import Reading, boxes_in
from streamspot.spotting.search import Search
from streamspot.tracking.camera import CameraMotion
from streamspot.tracking.fragments import is_cut_off
from streamspot.tracking.looks import changes, looks_of, looks_the_same
from streamspot.tracking.pyramid import Pyramid, flow
from streamspot.tracking.track import CLEAR, MIN_READINGS

MIN_CONFIDENCE = 0.25  # a weaker reading waits for the detector
MIN_RESCUED_CONFIDENCE = 0.5
RECALL_SECONDS, MIN_FIT = 1.0, 0.8
FLOW_SIDE = 700


@dataclass(slots=True)
class _Word:
    reading: Reading
    look: Floats  # when it was last searched for and read
    read_at: float
    edge: Floats | None = None  # where it stood then, if it may go on beyond the frame
    readings: int = 1
    streak: int = 1  # of equal readings

    def count_after(self, before: "_Word") -> None:
        self.readings = before.readings + 1
        self.streak = 1 + before.streak * (before.reading.text == self.reading.text)

    def is_young(self) -> bool:
        return self.readings < MIN_READINGS and self.edge is None

    def is_settled(self, time: float) -> bool:
        """A digit changes with hardly any change of look, so numbers are always read again."""
        reading = self.reading
        streak = MIN_READINGS if reading.confidence >= CLEAR else 2 * MIN_READINGS
        fresh = time - self.read_at < RECALL_SECONDS
        return fresh and self.streak >= streak and not any(map(str.isdigit, reading.text))


class Carrier:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._words: list[_Word] = []
        self._pyramid: Pyramid | None = None

    def follow(self, pyramid: Pyramid, camera: CameraMotion | None) -> None:
        """Moves the words into a picture that has changed. Without `camera`, it follows on none."""
        before, self._pyramid = self._pyramid, pyramid
        if camera is None or camera.cut or before is None or before.size != pyramid.size:
            self._words = []
        elif self._words:
            boxes = _followed(self._words, before, pyramid, camera)
            for word, box in zip(self._words, boxes, strict=True):
                word.reading = replace(word.reading, box=box, carried=True)
            # A piece of a word that has slid into the frame would pass for a whole one.
            self._words = [word for word in self._words if not _has_left_its_edge(word)]

    def recall(self, time: float, origin: tuple[int, int], boxes: Floats) -> dict[int, Reading]:
        """Of the boxes in a window at `origin`, those on a settled word that looks the same."""
        words = [word for word in self._words if word.is_settled(time)]
        if not words or self._pyramid is None:
            return {}
        shift = np.array([*origin, 0, 0, 0], np.float32)
        known = boxes_in([word.reading for word in words])
        same = looks_the_same([word.look for word in words], looks_of(self._pyramid, known))
        old, new = quads_of(known), quads_of(boxes + shift)
        fits = intersections(old, new) > MIN_FIT * np.maximum(areas(old)[:, None], areas(new))
        return {
            index: replace(words[row].reading, box=known[row] - shift, carried=True)
            for row, index in np.argwhere(fits & same[:, None]).tolist()
        }

    def adopt(self, readings: list[Reading], picture: Picture) -> list[Reading]:
        """Takes the detector's words, and adds those that it missed but that still read well."""
        readings = readings + self._rescued(readings, picture)
        kept = [reading for reading in readings if reading.confidence >= MIN_CONFIDENCE]
        boxes, stamp = boxes_in(kept), picture.stamp
        assert self._pyramid
        cut_off = is_cut_off(boxes, stamp.width, stamp.height, np.zeros(len(kept), bool))
        words = []
        for reading, look, cut, overlaps in zip(
            kept, looks_of(self._pyramid, boxes), cut_off, self._overlaps(kept).T, strict=True
        ):
            before = self._words[overlaps.argmax()] if overlaps.any() else None
            if before and reading.carried:
                words.append(replace(before, reading=reading))
                continue
            word = _Word(reading, look, stamp.time, edge=reading.box if cut else None)
            if before and before.edge is None:
                word.count_after(before)
            words.append(word)
        self._words = words
        return readings

    def carry(self, picture: Picture) -> list[Reading]:
        """The words in a frame that is not searched. Only new ones are read."""
        young = [word for word in self._words if word.is_young()]
        self._words = [word for word in self._words if not word.is_young()]
        for word in self._words:
            if not word.reading.carried:
                word.reading = replace(word.reading, carried=True)
        readings = [word.reading for word in self._words]
        for word, found in zip(young, self._read(young, picture), strict=True):
            readings += found
            if len(found) == 1 and found[0].confidence >= MIN_CONFIDENCE:
                self._words.append(replace(word, reading=found[0]))
                self._words[-1].count_after(word)
        return readings

    def _rescued(self, readings: list[Reading], picture: Picture) -> list[Reading]:
        found = self._overlaps(readings).sum(axis=1)
        missed = [word for word, hit in zip(self._words, found, strict=True) if not hit]
        return [
            again[0]
            for word, again in zip(missed, self._read(missed, picture), strict=True)
            if [r.text for r in again] == [word.reading.text]
            and again[0].confidence >= MIN_RESCUED_CONFIDENCE
        ]

    def _overlaps(self, readings: list[Reading]) -> NDArray[np.bool_]:
        """[known words, readings]"""
        old, new = quads_of(self._boxes()), quads_of(boxes_in(readings))
        return intersections(old, new) > 0.3 * np.minimum(areas(old)[:, None], areas(new))

    def _read(self, words: list[_Word], picture: Picture) -> list[list[Reading]]:
        if not words:
            return []
        readings = [word.reading for word in words]
        scores = np.array([reading.score for reading in readings], np.float32)
        return self._search.read_again(picture.rgb(), boxes_in(readings), scores)

    def _boxes(self) -> Floats:
        return boxes_in([word.reading for word in self._words])


def _has_left_its_edge(word: _Word) -> bool:
    box = word.reading.box
    return word.edge is not None and bool(np.abs(box[:2] - word.edge[:2]).max() > 0.15 * box[3])


def _followed(words: list[_Word], before: Pyramid, after: Pyramid, camera: CameraMotion) -> Floats:
    """Moves boxes with the camera, and then by the median flow of three points on each."""
    boxes = boxes_in([word.reading for word in words])
    expected = camera.moved(boxes)
    guesses = _points_on(expected)
    moved, good = flow(before, after, before.index_for(FLOW_SIDE), _points_on(boxes), guesses, 2)
    shifts = np.where(good[:, None], moved - guesses, 0).reshape(-1, 3, 2)
    flowed = expected.copy()
    flowed[:, :2] += np.sort(shifts, axis=1)[:, 1]
    # Something that passes in front of a word drags the flow along, so the word's look decides.
    rows = np.flatnonzero(np.abs(flowed - expected).max(axis=1) > 0.1 * boxes[:, 3])
    if len(rows):
        looks = [words[row].look for row in rows]
        stay, go = (
            changes(looks, looks_of(after, b[rows])).mean(axis=1) for b in (expected, flowed)
        )
        flowed[rows[stay < go]] = expected[rows[stay < go]]
    return flowed


def _points_on(boxes: Floats) -> Floats:
    reach = 0.3 * boxes[:, 2:3] * np.column_stack([np.cos(boxes[:, 4]), np.sin(boxes[:, 4])])
    return np.stack([boxes[:, :2] - reach, boxes[:, :2], boxes[:, :2] + reach], 1).reshape(-1, 2)
