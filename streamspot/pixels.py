"""Callers' arrays, checked and brought to the RGB bytes that every stage takes."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from streamspot.errors import UsageError
from streamspot.geometry import Pixels

Color = Literal["rgb", "bgr"]

MAX_PIXELS = 120_000_000


def checked_color(color: Color) -> Color:
    if color not in ("rgb", "bgr"):
        raise UsageError(f"color must be 'rgb' or 'bgr', not {color!r}")
    return color


def rgb_of(image: ArrayLike, color: Color = "rgb") -> Pixels:
    """Grey, colour or colour with alpha, in 8 or 16 bits, as a contiguous [H, W, 3] of bytes."""
    array = np.asarray(image)
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.size == 0:
        raise UsageError(f"an image is [height, width] or [height, width, 3], not {array.shape}")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise UsageError(f"an image may have at most {MAX_PIXELS // 10**6} million pixels")
    if array.dtype.kind == "u" and array.itemsize == 2:
        # Cameras put 10, 12 or 14 bits in such arrays, so the range in use sets the scale.
        array = (array >> max(0, int(array.max()).bit_length() - 8)).astype(np.uint8)
    if array.dtype != np.uint8:
        raise UsageError(f"an image holds uint8 or uint16, not {array.dtype}")
    array = np.ascontiguousarray(array)
    if array.shape[2] == 1:
        return np.asarray(cv2.cvtColor(array, cv2.COLOR_GRAY2RGB))
    if array.shape[2] == 4:
        array = _flattened(array)
    return np.asarray(cv2.cvtColor(array, cv2.COLOR_BGR2RGB)) if color == "bgr" else array


def _flattened(image: Pixels) -> Pixels:
    """Lays light content on black and dark content on white, so that neither vanishes."""
    colour, alpha = np.ascontiguousarray(image[..., :3]), np.ascontiguousarray(image[..., 3])
    backdrop = 0 if np.mean(cv2.mean(colour, alpha)[:3]) > 127 else 255
    opacity = alpha.astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(colour, np.full_like(colour, backdrop), opacity, 1 - opacity))


def halved(image: Pixels) -> Pixels:
    """OpenCV has a fast path for exactly half, so other factors are reached by repeating this."""
    even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def read_only(image: Pixels) -> Pixels:
    """Numba would compile a kernel twice, for writable arrays and for the others."""
    view = image.view()
    view.flags.writeable = False
    return view
