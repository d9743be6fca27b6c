"""The camera's own motion between frames, and cuts."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamspot.geometry import Floats
from streamspot.keyframes.pyramid import Pyramid, flow
from streamspot.keyframes.tuning import (
    CUT_CORRELATION,
    CUT_DIFFERENCE,
    LANDMARK_CHANGE,
    MIN_INLIERS,
    MIN_SLOW,
    SLOW_FLOW,
    THUMBNAIL_SIDE,
)
from streamspot_kernels.motion import transformed, unmoved_corners

_NO_POINTS = np.zeros((0, 2), np.float32)


@dataclass(frozen=True)
class CameraMotion:
    matrix: Floats | None = None  # a 2×3 similarity from the last frame's pixels to this one's
    cut: bool = False

    def reversed(self) -> "CameraMotion":
        if self.matrix is None:
            return self
        return CameraMotion(np.asarray(cv2.invertAffineTransform(self.matrix), np.float32))

    def moved(self, boxes: Floats) -> Floats:
        """Where boxes are now, if they stood still in the scene."""
        return boxes if self.matrix is None else np.asarray(transformed(boxes, self.matrix))


class MotionEstimator:
    def __init__(self) -> None:
        self._previous: Pyramid | None = None
        self._landmarks: _Landmarks | None = None

    def motion(self, current: Pyramid) -> CameraMotion:
        previous, self._previous = self._previous, current
        if previous is None:
            return CameraMotion()
        if previous.size != current.size:  # the same scene at another resolution
            stretch = np.diag(np.divide(current.size, previous.size))
            return CameraMotion(np.column_stack([stretch, [0, 0]]).astype(np.float32))
        if self._landmarks and self._landmarks.stand_in(current):
            return CameraMotion()
        matrix, slow = _similarity(previous, current)
        self._landmarks = _Landmarks(current, slow) if len(slow) >= MIN_SLOW else None
        return CameraMotion(matrix, cut=matrix is None and _is_cut(previous, current))


class _Landmarks:
    """Corners that stood still. While they look as they did, the camera needs no measuring."""

    def __init__(self, pyramid: Pyramid, points: Floats) -> None:
        self._size, self._index = pyramid.size, max(1, pyramid.index_for(THUMBNAIL_SIDE))
        self._grey, self._points = pyramid.level(self._index), points / 2**self._index

    def stand_in(self, pyramid: Pyramid) -> bool:
        if pyramid.size != self._size:
            return False
        now = pyramid.level(self._index)
        return bool(unmoved_corners(self._grey, now, self._points, LANDMARK_CHANGE) >= MIN_SLOW)


def _similarity(previous: Pyramid, current: Pyramid) -> tuple[Floats | None, Floats]:
    """The motion if it is clear, and the corners that hardly moved."""
    index = previous.index_for(THUMBNAIL_SIDE)
    coarse = previous.level(index + 1)  # good enough to choose corners in, at a quarter of the cost
    # Spread evenly, so that the scene outnumbers a passer-by with better corners.
    corners = cv2.goodFeaturesToTrack(coarse, 60, 0.0005, max(coarse.shape) / 13)
    if corners is None or len(corners) < MIN_INLIERS:
        return None, _NO_POINTS
    points = np.asarray((corners.reshape(-1, 2) + 0.5) * 2 ** (index + 1), np.float32)
    moved, good = flow(previous, current, index, points, points)
    if good.sum() < MIN_INLIERS:
        return None, _NO_POINTS
    # If a part of the scene stands still, so does the camera, however much passes in front.
    slow = good & (np.abs(moved - points).max(axis=1) < SLOW_FLOW * 2**index)
    is_slow = np.count_nonzero(slow) >= MIN_SLOW
    chosen = slow if is_slow else good
    matrix, _ = cv2.estimateAffinePartial2D(points[chosen], moved[chosen], method=cv2.LMEDS)
    if matrix is None:
        return None, _NO_POINTS
    errors = np.abs(points @ matrix[:, :2].T + matrix[:, 2] - moved).max(axis=1)
    agreeing = np.count_nonzero(errors[good] < 2**index)
    if not is_slow and agreeing < max(MIN_INLIERS, len(points) / 5):
        return None, _NO_POINTS
    is_plausible = 0.7 < np.hypot(*matrix[0, :2]) < 1.4
    return matrix.astype(np.float32) if is_plausible else None, points[slow]


def _is_cut(previous: Pyramid, current: Pyramid) -> bool:
    index = previous.index_for(THUMBNAIL_SIDE)
    before, after = (
        np.float32(1)
        * cv2.resize(each.level(index), (32, 24), interpolation=cv2.INTER_AREA).ravel()
        for each in (previous, current)
    )
    # A blank frame is a flash or something in front of the lens: the words are only hidden.
    if min(before.std(), after.std()) < 4 or np.median(np.abs(after - before)) < CUT_DIFFERENCE:
        return False
    return bool(np.corrcoef(before, after)[0, 1] < CUT_CORRELATION)
