"""A word's template: a tiny standardised crop, which tells cheaply whether it has changed."""

from collections.abc import Sequence

import numpy as np

from streamspot.geometry import Floats
from streamspot.keyframes.pyramid import Pyramid
from streamspot.pixels import read_only
from streamspot_kernels.roi_rotate import roi_rotate, standardise

ROWS, COLUMNS, BLOCK = 8, 48, 6  # a block is about one letter wide


def templates_of(pyramid: Pyramid, boxes: Floats) -> Floats:
    """[N, ROWS, COLUMNS]"""
    strip = np.zeros((ROWS, len(boxes) * COLUMNS, 1), np.float32)
    widths = np.full(len(boxes), COLUMNS, np.int32)
    starts = np.arange(len(boxes), dtype=np.int32) * COLUMNS
    roi_rotate(read_only(pyramid.level(1)[..., None]), 2.0, boxes, starts, widths, strip)
    standardise(strip, starts, widths)
    return strip.reshape(ROWS, len(boxes), COLUMNS).transpose(1, 0, 2)


def changes(before: Sequence[Floats] | Floats, after: Floats) -> Floats:
    """[N, blocks]"""
    squares = np.square(after - before).reshape(len(after), ROWS, -1, BLOCK)
    return np.asarray(squares.mean(axis=(1, 3)))
