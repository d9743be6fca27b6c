"""Constant-velocity Kalman filters for the centre, size and angle of many words at once.

Noise is counted in word heights, so a filter's covariance depends only on when the word was seen,
never on where. filterpy works out each covariance and gain once, and kernels apply them to all.
"""

import math
from functools import lru_cache

import numpy as np
from filterpy import kalman
from numpy.typing import NDArray

from streamspot.geometry import Floats
from streamspot.tracking.tuning import ACCELERATION, DRIFT, FIRST_SPEED, JITTER, STANDING_SPEED
from streamspot_kernels.filters import correct, predict, state_boxes

Covariance = tuple[float, float, float]  # value, between, speed
Covariances = tuple[Covariance, ...]

_HELD = (200.0, 0.0, 10.0), (10.0, 0.0, 10.0)
_STILL_CAMERA = np.eye(2, 3, dtype=np.float32)


class BoxFilters:
    """One row for each word, of (x, y, log width, log height, angle) and their speeds."""

    def __init__(self) -> None:
        self.values = np.zeros((0, 5), np.float32)
        self.speeds = np.zeros((0, 5), np.float32)
        self.covariances: list[Covariances] = []
        self._drifts = np.zeros((0, 2), np.float32)  # the speeds that the camera gave them last

    def boxes(self) -> Floats:
        return np.asarray(state_boxes(self.values))

    def spreads(self) -> Floats:
        """How far from its predicted centre each word is likely to be seen, in word heights."""
        spreads = [JITTER * math.sqrt(centre[0] + 1) for centre, _ in self.covariances]
        return np.array(spreads, np.float32)

    def add(self, boxes: Floats) -> None:
        self.values = np.concatenate([self.values, _measured(boxes)])
        self.speeds = np.concatenate([self.speeds, np.zeros_like(boxes)])
        self._drifts = np.concatenate([self._drifts, np.zeros_like(boxes[:, :2])])
        self.covariances += [tuple((1.0, 0.0, speed**2) for speed in FIRST_SPEED)] * len(boxes)

    def keep(self, rows: list[int]) -> None:
        self.values, self.speeds = self.values[rows], self.speeds[rows]
        self._drifts = self._drifts[rows]
        self.covariances = [self.covariances[row] for row in rows]

    def predict(self, seconds: float, camera: Floats | None) -> None:
        """`camera` is the 2×3 similarity that takes the last frame's scene to this one's."""
        # What covers a word may fill the picture, and pass for the camera's motion.
        held = np.array([each is _HELD for each in self.covariances], bool)
        camera = _STILL_CAMERA if camera is None else camera
        predict(self.values, self.speeds, self._drifts, held, camera, seconds, STANDING_SPEED)
        step = _rounded(seconds)
        self.covariances = [_predicted(covariances, step) for covariances in self.covariances]

    def update(self, rows: NDArray[np.intp], boxes: Floats, weights: Floats) -> None:
        """A box with a weight under 1 moves its filter less, and slows its growth."""
        gains = []
        for row in rows.tolist():
            self.covariances[row], gain = _updated(self.covariances[row])
            gains.append(gain)
        table = np.array(gains, np.float32).reshape(-1, 4)
        correct(self.values, self.speeds, rows, boxes, table, weights)

    def are_standing(self) -> NDArray[np.bool_]:
        """In the scene, or in the picture."""
        speeds = self.speeds[:, :2]
        return self._are_slow(speeds) | self._are_slow(speeds + self._drifts)

    def hold(self, row: int) -> None:
        """Keeps a word that is not seen in its place in the scene."""
        self.speeds[row], self.covariances[row] = 0, _HELD

    def reset(self, row: int, box: Floats) -> None:
        """For another text in the same place."""
        self.values[row], self.speeds[row, 2:] = _measured(box[None])[0], 0

    def _are_slow(self, speeds: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.hypot(*speeds.T) < STANDING_SPEED * np.exp(self.values[:, 3]))


def _measured(boxes: Floats) -> Floats:
    return np.column_stack([boxes[:, :2], np.log(boxes[:, 2:4]), boxes[:, 4]])


@lru_cache(maxsize=4096)
def _predicted(covariances: Covariances, seconds: float) -> Covariances:
    motion = np.array([[1, seconds], [0, 1]])
    spread = np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
    results = []
    for covariance, acceleration, drift in zip(covariances, ACCELERATION, DRIFT, strict=True):
        noise = acceleration * spread + np.diag([drift * seconds, 0])
        results.append(_key(kalman.predict(np.zeros(2), _matrix(covariance), motion, noise)[1]))
    return tuple(results)


@lru_cache(maxsize=4096)
def _updated(covariances: Covariances) -> tuple[Covariances, tuple[float, ...]]:
    """The new covariances, and the gains: how far a residual of one moves a state of zero."""
    results = [
        kalman.update(np.zeros(2), _matrix(covariance), 1.0, 1.0, np.array([[1.0, 0.0]]))
        for covariance in covariances
    ]
    gains = tuple(float(gain) for state, _ in results for gain in state)
    return tuple(_key(matrix) for _, matrix in results), gains


def _matrix(covariance: Covariance) -> NDArray[np.float64]:
    value, between, speed = covariance
    between = min(between, math.sqrt(value * speed))  # rounding must not make it indefinite
    return np.array([[value, between], [between, speed]])


def _key(matrix: NDArray[np.float64]) -> Covariance:
    return _rounded(matrix[0, 0]), _rounded(matrix[0, 1]), _rounded(matrix[1, 1])


def _rounded(value: float) -> float:
    """To two digits, so that filters with like histories share their results."""
    return float(f"{value:.1e}")
