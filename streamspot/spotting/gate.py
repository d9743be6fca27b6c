"""Marks where an image may hold text, at a small part of the cost of searching it.

The detector's scores on a copy of half the size point to all but the smallest words. Those show
as fine detail, which the copy has lost.
"""

import cv2
import numpy as np

from streamspot.geometry import Floats, Pixels, quads_of
from streamspot.pixels import read_only
from streamspot.spotting.readings import logit
from streamspot.spotting.regions import Marks, are_marked, grown
from streamspot.spotting.tuning import (
    CELL,
    GATE_MARGIN,
    GATE_THRESHOLD,
    MIN_DETAIL,
    OUTRIGHT_HEIGHT,
    OUTRIGHT_SCORE,
    TINY_HEIGHT,
    TINY_SCORE,
)
from streamspot_kernels.boxes import STRIDE
from streamspot_kernels.detail import fine_detail


def detailed(image: Pixels) -> Marks:
    grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
    return grown(fine_detail(read_only(grey), CELL) > MIN_DETAIL, GATE_MARGIN)


def promising(scores: Floats, found: Floats, cells: tuple[int, ...]) -> Marks:
    """From the copy's logits, one for each cell, without the words that it `found` outright."""
    marks = np.zeros(cells, np.uint8)
    hot = scores[: cells[0], : cells[1]] > logit(GATE_THRESHOLD)
    marks[: len(hot), : hot.shape[1]] = hot
    outright = found[(found[:, 3] >= OUTRIGHT_HEIGHT) & (found[:, 5] > OUTRIGHT_SCORE)]
    for quad in np.rint(quads_of(outright[:, :5]) / STRIDE - 0.5).astype(np.int32):
        cv2.fillConvexPoly(marks, quad, 0)
    return grown(marks.view(bool), GATE_MARGIN)


def needs_full_search(found: Floats, detail: Marks) -> bool:
    """Columns, and words at the limit of what can be read, get worse boxes in a mosaic."""
    sure = found[found[:, 5] > TINY_SCORE]
    tiny = sure[sure[:, 3] < TINY_HEIGHT]
    is_column = (np.abs(np.cos(sure[:, 4])) < 0.4) & (sure[:, 2] > 2 * sure[:, 3])
    return bool(is_column.any() or are_marked(tiny[:, :2], detail).any())
