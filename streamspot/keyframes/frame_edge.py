"""Tells which words the edge of the frame may have cut."""

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats
from streamspot.keyframes.tuning import TOUCHING_GAP


def is_cut_off(
    boxes: Floats, width: int, height: int, gap: float = TOUCHING_GAP
) -> NDArray[np.bool_]:
    """Which boxes have an end within `gap` heights of the frame's edge, or a side beyond it."""
    x, y, length, size, angle = boxes.T
    cos, sin = np.abs(np.cos(angle)), np.abs(np.sin(angle))
    ends = length / 2 + size * gap
    sides = size * 0.4
    # A column beside the edge may be the first letters of some lines.
    reach_x = np.maximum(ends * cos, (sides + 3 * gap * size) * sin + 0.4 * length * cos)
    reach_y = np.maximum(ends * sin, sides * cos + 0.4 * length * sin)
    return (np.minimum(x, width - x) < reach_x) | (np.minimum(y, height - y) < reach_y)
