"""Tells a word that something hides from one that is gone, and a piece's place in its word."""

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels
from streamspot.patches import patches_of
from streamspot.spotting.tuning import MIN_EDGE
from streamspot.tracking.tuning import COVER_CONTRAST, COVERED_SHARE

ROWS, COLUMNS = 7, 16  # five rows on the word, and a margin above and below


def surroundings_of(image: Pixels, boxes: Floats) -> Floats:
    taller = np.array([1, 1, 1, ROWS / (ROWS - 2), 1], np.float32)
    return patches_of(image, boxes * taller, ROWS, COLUMNS)


def are_covered(before: Floats, now: Floats) -> NDArray[np.bool_]:
    """Other writing leaves the surface above and below a word as it was. A cover does not."""
    contrast = np.ptp(before, axis=(1, 2)).max(axis=1)
    changes = np.abs(now - before)[:, [0, -1]].max(axis=3).min(axis=1)
    hidden = changes > np.maximum(MIN_EDGE, COVER_CONTRAST * contrast)[:, None]
    return np.asarray(hidden.mean(axis=1) > COVERED_SHARE)


def whole_boxes(seen: Floats, expected: Floats) -> Floats:
    """The expected boxes, each moved so that its nearer end meets that of the box that was seen."""
    axis = np.column_stack([np.cos(expected[:, 4]), np.sin(expected[:, 4])])
    along = ((seen[:, :2] - expected[:, :2]) * axis).sum(axis=1)
    room = np.abs(expected[:, 2] - seen[:, 2]) / 2
    # A piece that is nearer to the middle than to an end may lie anywhere along its word.
    offset = np.where(np.abs(along) > room / 2, np.sign(along) * room, along)
    return np.column_stack([seen[:, :2] - offset[:, None] * axis, expected[:, 2:]])
