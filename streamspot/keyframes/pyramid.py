"""A frame in grey at halving sizes, and optical flow between two of them."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels
from streamspot.pixels import halved
from streamspot.sources.orientation import UPRIGHT, Orientation


class Pyramid:
    def __init__(self, grey: Pixels, orientation: Orientation = UPRIGHT) -> None:
        """The full size is seldom needed, so `grey` is halved before it is set upright."""
        self._grey, self._upright = grey, orientation.apply
        self.size = orientation.size(grey.shape[1], grey.shape[0])
        self.half = np.ascontiguousarray(self._upright(_halved(grey)))
        self._levels = [self.half]

    def level(self, index: int) -> Pixels:
        """The picture at 1 / 2**index of its width."""
        while len(self._levels) < index:
            self._levels.append(_halved(self._levels[-1]))
        return self._levels[index - 1] if index else self._upright(self._grey)

    def index_for(self, side: int) -> int:
        """The first level whose longer side is at most `side`."""
        return max(0, math.ceil(math.log2(max(self.size) / side)))


def _halved(grey: Pixels) -> Pixels:
    return halved(grey) if min(grey.shape) >= 2 else grey


def flow(
    before: Pyramid, after: Pyramid, index: int, points: Floats, guesses: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Where points [N, 2] of the full frame went, and which were found, judged at one level."""
    scale = 2**index
    # OpenCV's points are pixel centres, and ours are corners.
    moved, found, errors = cv2.calcOpticalFlowPyrLK(
        before.level(index),
        after.level(index),
        np.array(points / scale - 0.5, np.float32),
        np.array(guesses / scale - 0.5, np.float32),
        winSize=(11, 11),
        maxLevel=3,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    good = (found.ravel() == 1) & (errors.ravel() < 30)
    return np.asarray((moved.reshape(-1, 2) + 0.5) * scale, np.float32), good
