"""Bearings from a camera's `CameraInfo`."""

import tempfile
from pathlib import Path

import msgspec
import numpy as np
import yaml
from sensor_msgs.msg import CameraInfo

from streamspot import StreamspotError
from streamspot.sources.calibration import Calibration
from streamspot_ros.conversion import Json, centre_of


class Bearings:
    def __init__(self, rectified: bool) -> None:
        self._rectified = rectified
        self._lens: Json | None = None
        self._calibration: Calibration | None = None

    def calibrate(self, info: CameraInfo) -> None:
        """The same info comes with every image, and is checked only when it changes."""
        lens = self._lens_of(info)
        if lens == self._lens:
            return
        self._lens, self._calibration = lens, None
        if lens:
            # As a file, it passes the same checks as any other calibration.
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "camera_info"
                path.write_text(yaml.safe_dump(lens))
                try:
                    self._calibration = Calibration(path)
                except StreamspotError as error:
                    raise StreamspotError(str(error).removeprefix(f"{folder}/")) from None

    def add_to(self, words: list[Json], width: int, height: int) -> None:
        if self._calibration:
            centres = np.array([centre_of(word) for word in words])
            bearings = self._calibration.bearings(centres, width, height)
            for word, bearing in zip(words, bearings, strict=True):
                word["bearing"] = msgspec.to_builtins(bearing)

    def _lens_of(self, info: CameraInfo) -> Json | None:
        matrix = np.array(info.p.reshape(3, 4)[:, :3] if self._rectified else info.k.reshape(3, 3))
        if not matrix[0, 0]:  # how a camera says that it is not calibrated
            return None
        matrix[:2, 2] -= info.roi.x_offset, info.roi.y_offset
        return {
            "camera_matrix": matrix.ravel().tolist(),
            "distortion_model": "none" if self._rectified else info.distortion_model,
            "distortion_coefficients": [] if self._rectified else list(info.d),
            "image_width": info.roi.width or info.width,
            "image_height": info.roi.height or info.height,
        }
