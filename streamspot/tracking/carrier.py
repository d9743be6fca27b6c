"""Carries words from frame to frame by optical flow, while the detector rests."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from streamspot.geometry import Floats, areas, intersections, quads_of
from streamspot.sources.frame import Picture
from streamspot.spotting.readings import Reading, boxes_in
from streamspot.spotting.search import Search
from streamspot.tracking.camera import CameraMotion
from streamspot.tracking.fragments import is_cut_off
from streamspot.tracking.pyramid import Pyramid, flow
from streamspot.tracking.track import MIN_READINGS

MIN_CONFIDENCE = 0.25  # a weaker reading waits for the detector
MIN_RESCUED_CONFIDENCE = 0.5
FLOW_SIDE = 700


@dataclass(slots=True)
class _Word:
    reading: Reading
    due: int  # how many more frames it is read in, before it is only carried
    edge: Floats | None = None  # where it stood when read, if it may go on beyond the frame


class Carrier:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._words: list[_Word] = []
        self._pyramid: Pyramid | None = None

    def follow(self, pyramid: Pyramid, camera: CameraMotion) -> None:
        """Moves the words into a picture that has changed."""
        before, self._pyramid = self._pyramid, pyramid
        if camera.cut or before is None or before.size != pyramid.size:
            self._words = []
        elif self._words:
            boxes = _followed(self._boxes(), before, pyramid, camera)
            for word, box in zip(self._words, boxes, strict=True):
                word.reading = replace(word.reading, box=box, carried=True)
            # A piece of a word that has slid into the frame would pass for a whole one.
            self._words = [word for word in self._words if not _has_left_its_edge(word)]

    def adopt(self, readings: list[Reading], picture: Picture) -> list[Reading]:
        """Takes the detector's words, and adds those that it missed but that still read well."""
        found, known = quads_of(boxes_in(readings)), quads_of(self._boxes())
        overlaps = intersections(known, found) > 0.3 * np.minimum(
            areas(known)[:, None], areas(found)
        )
        missed = [
            word for word, hit in zip(self._words, overlaps.any(axis=1), strict=True) if not hit
        ]
        rescued = [
            again[0]
            for word, again in zip(missed, self._read(missed, picture), strict=True)
            if [r.text for r in again if r.confidence >= MIN_RESCUED_CONFIDENCE]
            == [word.reading.text]
            and len(again) == 1
        ]
        dues = defaultdict(lambda: MIN_READINGS)
        for old, new in np.argwhere(overlaps).tolist():
            word = self._words[old]
            dues[new] = word.due if word.edge is None else MIN_READINGS
        words = [_Word(reading, dues[index] - 1) for index, reading in enumerate(readings)]
        words += [_Word(reading, 0) for reading in rescued]
        self._words = [word for word in words if word.reading.confidence >= MIN_CONFIDENCE]
        size, moving = (picture.stamp.width, picture.stamp.height), np.zeros(len(self._words), bool)
        for word, cut in zip(self._words, is_cut_off(self._boxes(), *size, moving), strict=True):
            if cut:
                word.edge, word.due = word.reading.box, 0
        return readings + rescued

    def carry(self, picture: Picture) -> list[Reading]:
        """The words in a frame that is not searched. Only new ones are read."""
        young = [word for word in self._words if word.due > 0]
        self._words = [word for word in self._words if word.due <= 0]
        for word in self._words:
            if not word.reading.carried:
                word.reading = replace(word.reading, carried=True)
        readings = [word.reading for word in self._words]
        for word, found in zip(young, self._read(young, picture), strict=True):
            readings += found
            if len(found) == 1 and found[0].confidence >= MIN_CONFIDENCE:
                self._words.append(_Word(found[0], word.due - 1))
        return readings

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
