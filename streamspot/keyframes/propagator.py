"""Moves words from frame to frame between keyframes, and reads the unsettled ones again."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, filterfalse, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels, overlaps
from streamspot.keyframes.box_flow import followed
from streamspot.keyframes.cached_word import LEGIBLE, CachedWord
from streamspot.keyframes.camera import CameraMotion
from streamspot.keyframes.changes import are_within
from streamspot.keyframes.frame_edge import is_cut_off
from streamspot.keyframes.pyramid import Pyramid
from streamspot.keyframes.tuning import (
    EDGE_GAP,
    HEIGHTS,
    MAX_FINE_CHANGE,
    MIN_FIT,
    MIN_OVERLAP,
    MIN_READINGS,
    MIN_RESCUED_CONFIDENCE,
    TIMESTAMP_SLACK,
    USUAL_SECONDS,
)
from streamspot.sources.frame import Picture
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.readings import Reading, boxes_in
from streamspot.spotting.regions import Marks
from streamspot.spotting.tuning import SIGN_ROOM
from streamspot_kernels.templates import changes_from, templates_of


class _Moment(NamedTuple):
    time: float
    pyramid: Pyramid
    camera: CameraMotion  # since the moment before


class BoxPropagator:
    def __init__(self, spotter: ImageSpotter, logits: bool) -> None:
        self._spotter, self._logits = spotter, logits
        self._words: list[CachedWord] = []
        self._pyramid: Pyramid | None = None
        self._since_keyframe: deque[_Moment] = deque(maxlen=MIN_READINGS)

    def follow(self, time: float, pyramid: Pyramid, camera: CameraMotion | None) -> None:
        """Moves the words into a picture that has changed. Without `camera`, it follows on none."""
        before, self._pyramid = self._pyramid, pyramid
        if camera is None or camera.cut or before is None or before.size != pyramid.size:
            self._words, camera = [], CameraMotion()
            self._since_keyframe.clear()
        elif self._words:
            known = self.boxes()
            boxes, moved = followed(self._words, known, camera.moved(known), before, pyramid)
            for word, box in zip(self._words, boxes, strict=True):
                word.reading, word.stood, word.look = word.carried_to(box), word.stood + 1, None
            for row in moved:
                self._words[row].stood = 0
            # A piece of a word that has slid into the frame would pass for a whole one.
            self._words = [word for word in self._words if not word.has_left_its_edge()]
        self._since_keyframe.append(_Moment(time, pyramid, camera))

    def boxes(self) -> Floats:
        return _boxes_of(self._words)

    def keep(self, wanted: NDArray[np.bool_]) -> None:
        """Forgets the words of `boxes` that are not wanted."""
        self._words = list(compress(self._words, wanted))

    def cached(self, time: float, shift: Floats, boxes: Floats) -> dict[int, Reading]:
        """Of a window's boxes, those on a resting word that looks the same."""
        words = [word for word in self._words if word.may_rest(time)]
        if not (words and len(boxes)):
            return {}
        known, same = _boxes_of(words), self._are_unchanged(words)
        fits = overlaps(known, boxes + shift, of_larger=True) > MIN_FIT
        return {
            index: words[row].carried_to(known[row] - shift)
            for row, index in np.argwhere(fits & same[:, None]).tolist()
        }

    def adopt(
        self, readings: list[Reading], picture: Picture, marks: Marks | None
    ) -> list[Reading]:
        """Takes the detector's words. Adds those outside the `marks` that it searched, and those
        that it missed but that still read well."""
        if marks is not None:
            readings = list(compress(readings, are_within(boxes_in(readings), marks)))
        old, new = self.boxes(), boxes_in(readings)
        shared = overlaps(old, new, of_larger=True) * (overlaps(old, new) > MIN_OVERLAP)
        pairs = [
            (self._words[column.argmax()] if column.any() else None, reading)
            for column, reading in zip(shared.T, readings, strict=True)
        ]
        missed = shared.sum(axis=1) == 0
        skipped = missed & (marks is not None and ~are_within(old, marks))
        pairs += self._rescued(list(compress(self._words, missed & ~skipped)), picture)
        pairs += self._kept(list(compress(self._words, skipped)), picture)
        readings, stamp = [reading for _, reading in pairs], picture.stamp
        boxes = boxes_in(readings)
        assert self._pyramid
        templates = templates_of(self._pyramid.half, boxes)
        cut_off = is_cut_off(boxes, stamp.width, stamp.height, EDGE_GAP)
        self._words = []
        for (before, reading), template, cut in zip(pairs, templates, cut_off, strict=True):
            if before and reading.carried:
                self._words.append(replace(before, reading=reading))
                continue
            edge = reading.box if cut else None
            if before:
                self._words.append(
                    replace(before, template=template, read_at=stamp.time, edge=edge)
                )
            else:
                self._words.append(CachedWord(reading, template, stamp.time, edge))
            self._words[-1].take(reading)
        self._look_back([word for word in self._words if word.lacks_readings()])
        self._since_keyframe.clear()
        return readings

    def look_changed(self, pyramid: Pyramid) -> bool:
        """Whether a word in a picture that seems still looks different from before."""
        self._pyramid = pyramid
        words = [word for word in self._words if word.is_legible()]
        if not words:
            return False
        boxes = _boxes_of(words)
        boxes[:, 2] += 2 * SIGN_ROOM * boxes[:, 3]
        fresh = [word.look is None for word in words]
        looks = templates_of(pyramid.half, boxes[fresh])
        for word, look in zip(compress(words, fresh), looks, strict=True):
            word.look = look
        _, differences = changes_from(np.array([word.look for word in words]), pyramid.half, boxes)
        changed = False
        for word, difference in zip(words, differences.tolist(), strict=True):
            if difference > max(MAX_FINE_CHANGE, 1.5 * word.noise):
                changed, word.noise, word.read_at = True, difference, -math.inf
        return changed

    def carry(self, picture: Picture, still: bool) -> list[Reading]:
        """The words in a frame that is not searched. Only new ones are read, or if the picture is
        `still`, and so has no keyframe coming, all that are in doubt."""
        unsettled = CachedWord.is_doubtful if still else CachedWord.is_young
        young = list(filter(unsettled, self._words))
        self._words = list(filterfalse(unsettled, self._words))
        for word in self._words:
            if not word.reading.carried:
                word.reading = word.carried_to(word.reading.box)
        readings = [word.reading for word in self._words if word.is_legible()]
        for word, found in zip(young, self._read_now(young, picture), strict=True):
            readings += found
            if len(found) == 1:
                word.take(found[0])
                self._words.append(word)
        return readings

    def _look_back(self, words: list[CachedWord]) -> None:
        """Reads them in the last frames that the detector skipped, so that no event waits."""
        boxes = _boxes_of(words)
        for later, (time, pyramid, _) in pairwise(reversed(self._since_keyframe)):
            if not words:
                return
            expected = later.camera.reversed().moved(boxes)
            boxes, _ = followed(words, boxes, expected, later.pyramid, pyramid)
            whole = ~is_cut_off(boxes, *pyramid.size)
            words, boxes = list(compress(words, whole)), boxes[whole]
            if not words:
                return
            # Grey reads as well, and keeps no frame's colours in memory.
            found = self._read(words, boxes, pyramid.level(0))
            legible = np.array([len(f) == 1 and f[0].confidence >= LEGIBLE for f in found], bool)
            words, boxes = list(compress(words, legible)), boxes[legible]
            for word, (reading,) in zip(words, compress(found, legible), strict=True):
                word.take_earlier(time, reading)

    def _rescued(
        self, missed: list[CachedWord], picture: Picture
    ) -> list[tuple[CachedWord, Reading]]:
        missed = [word for word in missed if word.is_legible()]
        return [
            (word, again[0])
            for word, again in zip(missed, self._read_now(missed, picture), strict=True)
            if [r.text for r in again] == [word.reading.text]
            and again[0].confidence >= MIN_RESCUED_CONFIDENCE
        ]

    def _kept(self, words: list[CachedWord], picture: Picture) -> list[tuple[CachedWord, Reading]]:
        """Of words that were not searched for. Only those in doubt are read, where they are."""
        latest = picture.stamp.time - TIMESTAMP_SLACK * USUAL_SECONDS
        due = [
            word.is_young()
            or (word.is_legible() and word.read_at <= latest and (word.is_doubtful() or not same))
            for word, same in zip(words, self._are_unchanged(words), strict=True)
        ]
        read = iter(self._read_now(list(compress(words, due)), picture))
        return [
            (word, reading)
            for word, is_due in zip(words, due, strict=True)
            for reading in (next(read) if is_due else [word.carried_to(word.reading.box)])
        ]

    def _are_unchanged(self, words: list[CachedWord]) -> NDArray[np.bool_]:
        if not (words and self._pyramid):
            return np.zeros(len(words), bool)
        templates = np.array([word.template for word in words])
        _, differences = changes_from(templates, self._pyramid.half, _boxes_of(words))
        return np.asarray(differences < [word.max_change() for word in words])

    def _read_now(self, words: list[CachedWord], picture: Picture) -> list[list[Reading]]:
        return self._read(words, _boxes_of(words), picture.rgb()) if words else []

    def _read(self, words: list[CachedWord], boxes: Floats, image: Pixels) -> list[list[Reading]]:
        varied = boxes.copy()
        varied[:, 3] *= [HEIGHTS[word.tries % len(HEIGHTS)] for word in words]
        scores = np.array([word.reading.score for word in words], np.float32)
        found = self._spotter.read_boxes(image, varied, scores, self._logits)
        for readings, box in zip(found, boxes, strict=True):
            for reading in readings:
                reading.box[3] = box[3]
        return found


def _boxes_of(words: Sequence[CachedWord]) -> Floats:
    return boxes_in([word.reading for word in words])
