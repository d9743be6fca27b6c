"""Finds the words that may go on behind something that moves, or beyond the frame's edge."""

from collections import deque

import numpy as np

from streamspot.keyframes.box_flow import flowed
from streamspot.keyframes.camera import CameraMotion
from streamspot.keyframes.frame_edge import is_cut_off
from streamspot.keyframes.pyramid import Pyramid
from streamspot.keyframes.tuning import EDGE_GAP, END_CHANGE, END_ROOM
from streamspot.spotting.readings import Reading, boxes_in
from streamspot_kernels.templates import end_changes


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
        ends, middle = end_changes(now.half, boxes, before.half, expected, END_ROOM)
        if len(rows := np.flatnonzero(np.maximum(ends, middle) > END_CHANGE)):
            moved = flowed(boxes[rows], expected[rows], now, before)
            own_ends, own_middle = end_changes(now.half, boxes[rows], before.half, moved, END_ROOM)
            ends[rows] = np.where(own_middle < middle[rows] / 2, own_ends, ends[rows])
        edges = is_cut_off(boxes, *now.size, EDGE_GAP).tolist()
        for reading, change, near_edge in zip(readings, ends.tolist(), edges, strict=True):
            for each in (reading, *(earlier for _, earlier in reading.earlier)):
                each.open_ended, each.near_edge = near_edge or change > END_CHANGE, near_edge
