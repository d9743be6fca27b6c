"""Tells which words the edge of the frame may have cut."""

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats
from streamspot.keyframes.tuning import TOUCHING_GAP
from streamspot_kernels.motion import at_edge


def is_cut_off(
    boxes: Floats, width: int, height: int, gap: float = TOUCHING_GAP
) -> NDArray[np.bool_]:
    """Which boxes have an end within `gap` heights of the frame's edge, or a side beyond it."""
    return np.asarray(at_edge(boxes, width, height, gap))
