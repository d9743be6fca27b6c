"""Frames for the tracker alone: given readings, on a blank picture."""

from functools import cache

import numpy as np

from streamspot.keyframes.camera import CameraMotion
from streamspot.keyframes.video_spotter import FrameReadings
from streamspot.sources.frame import ArrayPicture, Stamp


@cache
def _blank(size):
    return np.zeros((*size[::-1], 3), np.uint8)


def scripted(readings, time, camera=None, size=(1280, 720)):
    """The arguments of `Tracker.update`."""
    picture = ArrayPicture(Stamp(0, time, None, *size), _blank(size))
    return FrameReadings(readings, camera or CameraMotion()), picture
