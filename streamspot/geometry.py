"""Rotated boxes and quads.

A box is (centre x, centre y, width, height, angle of reading). A quad is four (x, y) corners,
clockwise from the word's own top left.
"""

import math

import numpy as np
from numpy.typing import NDArray

from streamspot.messages import Quad
from streamspot_kernels.quads import corners, shared_areas, shared_parts

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]


def quads_of(boxes: Floats) -> Floats:
    """Boxes [N, 5] to quads [N, 4, 2]."""
    return np.asarray(corners(_floats(boxes)))


def boxes_of(quads: Floats) -> Floats:
    """The boxes [N, 5] that enclose quads [N, 4, 2], along their top and bottom edges."""
    direction = quads[:, 1] - quads[:, 0] + quads[:, 2] - quads[:, 3]
    angles = np.arctan2(direction[:, 1], direction[:, 0])
    cos, sin = np.cos(angles), np.sin(angles)
    axes = np.stack([cos, sin, -sin, cos], axis=-1).reshape(-1, 2, 2)
    local = quads @ axes.transpose(0, 2, 1)
    low, high = local.min(axis=1), local.max(axis=1)
    centres = ((low + high)[:, None] / 2 @ axes)[:, 0]
    return np.column_stack([centres, high - low, angles]).astype(np.float32)


def enclosing(boxes: Floats) -> Floats:
    """The box around them all, in the direction of the longest."""
    angle = float(boxes[boxes[:, 2].argmax(), 4])
    axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    local = quads_of(boxes).reshape(-1, 2) @ axes.T
    low, high = local.min(axis=0), local.max(axis=0)
    return np.array([*((low + high) / 2 @ axes), *(high - low), angle], np.float32)


def wrapped(angle: Floats) -> Floats:
    """Angles brought into [-π, π)."""
    return (angle + math.pi) % math.tau - math.pi


def areas(quads: Floats) -> Floats:
    first, second = quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]
    return np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def intersections(quads: Floats, others: Floats) -> Floats:
    """The area [N, M] that each quad shares with each of the others."""
    return np.asarray(shared_areas(_floats(quads), _floats(others)))


def overlaps(boxes: Floats, others: Floats, of_larger: bool = False) -> Floats:
    """[N, M]: the part of the smaller box, or of the larger, that each pair has in common."""
    return np.asarray(shared_parts(_floats(boxes), _floats(others), of_larger))


def quad_points(quads: Floats) -> list[Quad]:
    """Quads as messages hold them, to a tenth of a pixel."""
    rounded = quads.astype(float).round(1).reshape(-1, 8).tolist()
    return [((a, b), (c, d), (e, f), (g, h)) for a, b, c, d, e, f, g, h in rounded]


def _floats(array: Floats) -> Floats:
    """Numba would compile a kernel again for each other type and layout."""
    return np.array(array, np.float32, order="C")
