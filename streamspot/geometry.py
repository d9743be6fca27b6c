"""Rotated boxes and quads.

A box is (centre x, centre y, width, height, angle of reading). A quad is four (x, y) corners,
clockwise from the word's own top left.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from streamspot.messages import Quad

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]

_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]], np.float32)


def quads_of(boxes: Floats) -> Floats:
    """Boxes [N, 5] to quads [N, 4, 2]."""
    along, across = (_CORNERS * boxes[:, None, 2:4]).transpose(2, 0, 1)
    cos, sin = np.cos(boxes[:, 4:5]), np.sin(boxes[:, 4:5])
    offsets = np.stack([along * cos - across * sin, along * sin + across * cos], axis=-1)
    return (boxes[:, None, :2] + offsets).astype(np.float32)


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


def wrapped(angle: Floats) -> Floats:
    """Angles brought into [-π, π)."""
    return (angle + math.pi) % math.tau - math.pi


def areas(quads: Floats) -> Floats:
    first, second = quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]
    return np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def intersections(quads: Floats, others: Floats) -> Floats:
    """The area [N, M] that each quad shares with each of the others."""
    shared = np.zeros((len(quads), len(others)), np.float32)
    near = (quads.min(axis=1)[:, None] < others.max(axis=1)) & (
        quads.max(axis=1)[:, None] > others.min(axis=1)
    )
    for row, column in np.argwhere(near[..., 0] & near[..., 1]):
        shared[row, column] = cv2.intersectConvexConvex(
            cv2.convexHull(quads[row]), cv2.convexHull(others[column])
        )[0]
    return shared


def quad_points(quads: Floats) -> list[Quad]:
    """Quads as messages hold them, to a tenth of a pixel."""
    rounded = quads.astype(float).round(1).reshape(-1, 8).tolist()
    return [((a, b), (c, d), (e, f), (g, h)) for a, b, c, d, e, f, g, h in rounded]
