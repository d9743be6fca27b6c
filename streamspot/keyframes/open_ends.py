"""Finds the words that may go on behind something that moves, or beyond the frame's edge."""

from collections import deque

import numpy as np

from streamspot.geometry import Floats
from streamspot.keyframes.box_flow import flowed
from streamspot.keyframes.camera import CameraMotion
from streamspot.keyframes.frame_edge import is_cut_off
from streamspot.keyframes.pyramid import Pyramid
from streamspot.keyframes.tuning import EDGE_GAP, END_CHANGE, END_ROOM
from streamspot.patches import patches_of
from streamspot.spotting.readings import Reading, boxes_in

ROWS, END_COLUMNS, MIDDLE_COLUMNS = 4, 5, 12
NOISE = 4  # grey levels


class OpenEnds:
    """A border or a neighbour moves with its word. What covers a word moves against it."""

    def __init__(self) -> None:
        self._frames: deque[tuple[Pyramid, CameraMotion]] = deque(maxlen=3)

    def follow(self, pyramid: Pyramid, camera: CameraMotion | None) -> None:
        """Takes each frame. Without `camera`, it follows on none."""
        if (
            camera is None
            or camera.cut
            or (self._frames and self._frames[0][0].size != pyramid.size)
        ):
            self._frames.clear()
        self._frames.append((pyramid, camera or CameraMotion()))

    def mark(self, readings: list[Reading]) -> None:
        """Sets `open_ended` in those that were made in the last frame."""
        readings = [reading for reading in readings if not reading.carried]
        if not readings:
            return
        (before, _), (now, _) = self._frames[0], self._frames[-1]
        boxes = expected = boxes_in(readings)
        for _, camera in list(self._frames)[:0:-1]:
            expected = camera.reversed().moved(expected)
        ends, middle = _changes(now, boxes, before, expected)
        if len(rows := np.flatnonzero(np.maximum(ends, middle) > END_CHANGE)):
            moved = flowed(boxes[rows], expected[rows], now, before)
            own_ends, own_middle = _changes(now, boxes[rows], before, moved)
            ends[rows] = np.where(own_middle < middle[rows] / 2, own_ends, ends[rows])
        are_open = (ends > END_CHANGE) | is_cut_off(boxes, *now.size, EDGE_GAP)
        for reading, is_open in zip(readings, are_open.tolist(), strict=True):
            for each in (reading, *(earlier for _, earlier in reading.earlier)):
                each.open_ended = is_open


def _changes(
    now: Pyramid, boxes: Floats, before: Pyramid, earlier: Floats
) -> tuple[Floats, Floats]:
    """The change at each word's ends that the change in its middle does not explain, and that."""
    new, old = _patches(now, boxes), _patches(before, earlier)
    spread = new[..., 2 * END_COLUMNS :].std(axis=(1, 2)) + NOISE
    columns = np.abs(new - old).mean(axis=1) / spread[:, None]
    middle = np.sort(columns[:, 2 * END_COLUMNS :], axis=1)[:, MIDDLE_COLUMNS // 2]
    return columns[:, : 2 * END_COLUMNS].max(axis=1) - 2 * middle, middle


def _patches(pyramid: Pyramid, boxes: Floats) -> Floats:
    """[N, ROWS, columns]: a square at the start, one at the end, and the word."""
    squares = np.repeat(boxes[:, None], 2, axis=1)
    reach = boxes[:, 2] / 2 + (END_ROOM - 0.5) * boxes[:, 3]
    offsets = reach[:, None] * np.column_stack([np.cos(boxes[:, 4]), np.sin(boxes[:, 4])])
    squares[:, 0, :2] -= offsets
    squares[:, 1, :2] += offsets
    squares[:, :, 2] = squares[:, :, 3]
    grey = pyramid.level(0)[..., None]
    ends = patches_of(grey, squares.reshape(-1, 5), ROWS, END_COLUMNS)
    words = patches_of(grey, boxes, ROWS, MIDDLE_COLUMNS)
    return np.concatenate([ends[::2], ends[1::2], words], axis=2)[..., 0]
