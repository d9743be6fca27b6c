"""Tells whether two pieces of text stand on one surface, from the pixels between them."""

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels
from streamspot.patches import patches_of
from streamspot.spotting.tuning import EDGE_CONTRAST, EDGE_SHARE, MIN_EDGE, UNTESTED_GAP

ROWS, COLUMNS = 10, 16


def gaps_between(first: Floats, second: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """For pairs of boxes: the box between them, whose length runs from one to the other, and
    whether they face each other at all. A negative length means that they overlap."""
    angle = np.where(first[:, 2] > second[:, 2], first[:, 4], second[:, 4])
    cos, sin = np.cos(angle), np.sin(angle)
    axes = np.stack([cos, sin, -sin, cos], axis=-1).reshape(-1, 2, 2)
    offset = (axes @ (second[:, :2] - first[:, :2])[..., None])[..., 0]
    low = np.maximum(-first[:, 2:4] / 2, offset - second[:, 2:4] / 2)
    high = np.minimum(first[:, 2:4] / 2, offset + second[:, 2:4] / 2)
    gap = low - high  # along the line and across it
    stacked = gap[:, 1] > gap[:, 0]
    centres = first[:, :2] + ((low + high)[:, None] / 2 @ axes)[:, 0]
    shared = -gap.min(axis=1)
    boxes = np.column_stack([centres, gap.max(axis=1), shared, angle + np.pi / 2 * stacked])
    return boxes.astype(np.float32), shared > 0.3 * np.minimum(first[:, 3], second[:, 3])


def are_parted(image: Pixels, first: Floats, second: Floats) -> NDArray[np.bool_]:
    """Whether an edge runs all the way between each pair of boxes, as that of a panel does.

    A crest or a screw between two words is lower than the gap, and so is no such edge.
    """
    gaps, _ = gaps_between(first, second)
    heights = np.minimum(first[:, 3], second[:, 3])
    parted = gaps[:, 2] > UNTESTED_GAP * heights
    if parted.any():
        gaps[:, 3] = np.maximum(gaps[:, 3], 1.2 * heights)
        between = patches_of(image, gaps[parted], ROWS, COLUMNS)
        steps = np.abs(between[:, :, 2:] - between[:, :, :-2]).max(axis=(2, 3))
        inks = (
            np.ptp(patches_of(image, each[parted], ROWS, COLUMNS), axis=(1, 2))
            for each in (first, second)
        )
        contrast = np.minimum(*(ink.max(axis=1) for ink in inks))
        edge = steps > np.maximum(MIN_EDGE, EDGE_CONTRAST * contrast)[:, None]
        parted[parted] = edge.mean(axis=1) >= EDGE_SHARE
    return np.asarray(parted)
