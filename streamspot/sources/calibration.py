"""A camera's calibration, from OpenCV's or ROS's YAML, and the bearings that it gives."""

import math
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from streamspot.errors import StreamspotError
from streamspot.files import read_text
from streamspot.geometry import Floats
from streamspot.messages import Bearing


class Calibration:
    def __init__(self, path: Path) -> None:
        # OpenCV's header and matrix tag are its own dialect; the rest is plain YAML.
        text = re.sub(r"(?m)^%YAML.*$|!!opencv-(nd-)?matrix", "", read_text(path))
        try:
            fields = {re.sub(r"[_ ]", "", k.lower()): v for k, v in yaml.safe_load(text).items()}
            self._matrix = _numbers(fields, "cameramatrix", "k").reshape(3, 3)
            self._distortion = _numbers(
                fields, "distortioncoefficients", "distcoeffs", "distcoeff", "d"
            )
            sides = [fields.get(f"image{side}", fields.get(side)) for side in ("width", "height")]
            self._size = np.array(sides, float) if all(sides) else None
            self._fisheye = fields.get("distortionmodel") in ("equidistant", "fisheye") or bool(
                fields.get("fisheyemodel")
            )
            if not (
                np.isfinite(self._matrix).all() and self._matrix[0, 0] > 0 < self._matrix[1, 1]
            ):
                raise ValueError
            self._rays(self._matrix[:2, 2][None])
        except (yaml.YAMLError, cv2.error, AttributeError, KeyError, TypeError, ValueError):
            raise StreamspotError(
                f"{path}: expected YAML with a 3x3 camera_matrix and distortion_coefficients"
            ) from None

    def bearings(self, points: Floats, width: int, height: int) -> list[Bearing]:
        """For points [N, 2] in a frame that may be a scaled copy of the calibrated one."""
        if not len(points):
            return []
        scale = 1 if self._size is None else self._size / (width, height)
        return [
            Bearing(
                round(math.degrees(math.atan(x)), 2),
                round(math.degrees(math.atan2(-y, math.hypot(x, 1))), 2),
            )
            for x, y in self._rays(points * scale - 0.5)
        ]

    def _rays(self, points: np.ndarray) -> list[list[float]]:
        undistort: Any = cv2.fisheye.undistortPoints if self._fisheye else cv2.undistortPoints
        rays = undistort(np.array(points, float)[:, None], self._matrix, self._distortion)
        return list(rays.reshape(-1, 2).tolist())


def _numbers(fields: dict[str, Any], *names: str) -> np.ndarray:
    value = next((fields[name] for name in names if name in fields), [0, 0, 0, 0])
    return np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
