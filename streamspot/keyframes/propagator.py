"""Moves words from frame to frame between keyframes, and reads the unsettled ones again."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, filterfalse, pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels, areas, intersections, quads_of
from streamspot.keyframes.box_flow import followed, have_moved
from streamspot.keyframes.cached_word import LEGIBLE, CachedWord
from streamspot.keyframes.camera import CameraMotion
from streamspot.keyframes.frame_edge import is_cut_off
from streamspot.keyframes.pyramid import Pyramid
from streamspot.keyframes.templates import changes, templates_of
from streamspot.keyframes.tuning import (
    EDGE_GAP,
    HEIGHTS,
    MAX_FINE_CHANGE,
    MIN_FIT,
    MIN_OVERLAP,
    MIN_READINGS,
    MIN_RESCUED_CONFIDENCE,
)
from streamspot.sources.frame import Picture
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.readings import Reading, boxes_in
from streamspot.spotting.tuning import SIGN_ROOM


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
            expected = camera.moved(known)
            boxes = followed(self._words, known, expected, before, pyramid)
            moved = have_moved(expected, boxes).tolist()
            for word, box, on_its_own in zip(self._words, boxes, moved, strict=True):
                word.reading, word.stood = word.carried_to(box), 0 if on_its_own else word.stood + 1
                word.look = None
            # A piece of a word that has slid into the frame would pass for a whole one.
            self._words = [word for word in self._words if not word.has_left_its_edge()]
        self._since_keyframe.append(_Moment(time, pyramid, camera))

    def boxes(self) -> Floats:
        return _boxes_of(self._words)

    def keep(self, wanted: NDArray[np.bool_]) -> None:
        """Forgets the words of `boxes` that are not wanted."""
        self._words = list(compress(self._words, wanted))

    def cached(self, time: float, origin: tuple[int, int], boxes: Floats) -> dict[int, Reading]:
        """Of the boxes in a window at `origin`, those on a resting word that looks the same."""
        words = [word for word in self._words if word.may_rest(time)]
        if not (words and len(boxes) and self._pyramid):
            return {}
        shift, known = np.array([*origin, 0, 0, 0], np.float32), _boxes_of(words)
        differences = changes([w.template for w in words], templates_of(self._pyramid, known))
        same = differences.max(axis=1) < [word.max_change() for word in words]
        old, new = quads_of(known), quads_of(boxes + shift)
        fits = intersections(old, new) > MIN_FIT * np.maximum(areas(old)[:, None], areas(new))
        return {
            index: words[row].carried_to(known[row] - shift)
            for row, index in np.argwhere(fits & same[:, None]).tolist()
        }

    def adopt(self, readings: list[Reading], picture: Picture) -> list[Reading]:
        """Takes the detector's words, and adds those that it missed but that still read well."""
        old, new = quads_of(self.boxes()), quads_of(boxes_in(readings))
        shared = intersections(old, new)
        shared *= shared > MIN_OVERLAP * np.minimum(areas(old)[:, None], areas(new))
        pairs = [
            (self._words[column.argmax()] if column.any() else None, reading)
            for column, reading in zip(shared.T, readings, strict=True)
        ]
        pairs += self._rescued(list(compress(self._words, shared.sum(axis=1) == 0)), picture)
        readings, stamp = [reading for _, reading in pairs], picture.stamp
        boxes = boxes_in(readings)
        assert self._pyramid
        templates = templates_of(self._pyramid, boxes)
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
            self._words[-1].take(stamp.time, reading)
        self._look_back(
            [
                w
                for w in self._words
                if w.is_doubtful()
                and w.streak < MIN_READINGS
                and not (w.reading.carried or w.edge is not None)
            ]
        )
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
        looks = templates_of(pyramid, boxes)
        before = [now if w.look is None else w.look for w, now in zip(words, looks, strict=True)]
        changed, differences = False, changes(before, looks).max(axis=1).tolist()
        for word, look, difference in zip(words, before, differences, strict=True):
            word.look = look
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
                word.take(picture.stamp.time, found[0])
                self._words.append(word)
        return readings

    def _look_back(self, words: list[CachedWord]) -> None:
        """Reads them in the last frames that the detector skipped, so that no event waits."""
        boxes = _boxes_of(words)
        for later, (time, pyramid, _) in pairwise(reversed(self._since_keyframe)):
            if not words:
                return
            expected = later.camera.reversed().moved(boxes)
            boxes = followed(words, boxes, expected, later.pyramid, pyramid)
            whole = ~is_cut_off(boxes, *pyramid.size)
            words, boxes = list(compress(words, whole)), boxes[whole]
            if not words:
                return
            # Grey reads as well, and keeps no frame's colours in memory.
            image = np.asarray(cv2.cvtColor(pyramid.level(0), cv2.COLOR_GRAY2RGB), np.uint8)
            found = self._read(words, boxes, image)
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
