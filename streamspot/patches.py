"""Small upright samples of boxes, for comparing how they look."""

import numpy as np

from streamspot.geometry import Floats, Pixels
from streamspot.pixels import read_only
from streamspot_kernels.roi_rotate import roi_rotate


def patches_of(image: Pixels, boxes: Floats, rows: int, columns: int) -> Floats:
    """[N, rows, columns, channels]"""
    strip = np.zeros((rows, len(boxes) * columns, image.shape[2]), np.float32)
    starts = np.arange(len(boxes), dtype=np.int32) * columns
    widths = np.full(len(boxes), columns, np.int32)
    boxes = np.ascontiguousarray(boxes, np.float32)
    roi_rotate(read_only(image), 1.0, boxes, starts, widths, strip)
    return strip.reshape(rows, len(boxes), columns, image.shape[2]).transpose(1, 0, 2, 3)
