"""The parts of a frame that are worth searching: those that differ from the last keyframe."""

import cv2
import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels, quads_of
from streamspot.keyframes.tuning import CHANGE_MARGIN, CUT_ROOM, WORD_ROOM
from streamspot.spotting.regions import Marks, are_marked
from streamspot.spotting.tuning import CELL

SHRINK = 4  # from the frame to the pictures that are compared


def cell_changes(before: Pixels, now: Pixels, camera: Floats, size: tuple[int, int]) -> Pixels:
    """For each cell of a frame, the largest change near it that the camera's motion does not
    explain. What that has brought into view counts as changed."""
    moved = camera * (1, 1, 1 / SHRINK)
    expected = now ^ np.uint8(128)
    cv2.warpAffine(before, moved, now.shape[::-1], expected, borderMode=cv2.BORDER_TRANSPARENT)
    differences = cv2.absdiff(now, expected)
    if not np.array_equal(moved, np.eye(2, 3)):  # a pixel's error in the motion is no change
        square = np.ones((3, 3), np.uint8)
        above = cv2.subtract(now, cv2.dilate(expected, square))
        differences = cv2.max(above, cv2.subtract(cv2.erode(expected, square), now))
    across, down = (2 * margin // SHRINK + CELL // SHRINK for margin in CHANGE_MARGIN)
    largest = cv2.dilate(differences, np.ones((down, across), np.uint8))
    cells = -(-size[0] // CELL), -(-size[1] // CELL)
    return np.asarray(cv2.resize(largest, cells, interpolation=cv2.INTER_NEAREST), np.uint8)


def with_whole_words(marks: Marks, words: Floats, cut: Floats) -> Marks:
    """Adds all of each word that the marks touch, and room for the rest of those that were cut."""
    touched = [place for place in _places(words, WORD_ROOM) if marks[place].any()]
    for place in [*touched, *_places(cut, CUT_ROOM)]:
        marks[place] = True
    return marks


def are_within(boxes: Floats, marks: Marks) -> NDArray[np.bool_]:
    """Which words a search of the marks has seen whole. A loose box may reach beyond them."""
    corners = quads_of(boxes * np.array([1, 1, 1, 0.6, 1], np.float32)).reshape(-1, 2)
    return np.asarray(are_marked(corners, marks).reshape(-1, 4).all(axis=1))


def _places(boxes: Floats, room: float) -> list[tuple[slice, slice]]:
    """Their cells, with `room` heights at each end."""
    if not len(boxes):
        return []
    grown = boxes.copy()
    grown[:, 2:4] += boxes[:, 3:4] * (2 * room, WORD_ROOM)
    quads = quads_of(grown) / CELL
    spans = np.hstack([quads.min(axis=1), quads.max(axis=1) + 1]).clip(0).astype(int).tolist()
    return [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in spans]
