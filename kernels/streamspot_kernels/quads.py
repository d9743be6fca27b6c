"""Corners of rotated boxes, and the areas that quads share."""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel

Points = NDArray[np.float64]

MAX_CORNERS = 16  # eight in exact arithmetic


@cpu_kernel(brief=True)
def corners(boxes: NDArray[np.float32]) -> NDArray[np.float32]:
    """[N, 4, 2], clockwise from each box's own top left."""
    quads = np.empty((len(boxes), 4, 2), np.float32)
    for index, box in enumerate(boxes):
        cos, sin = math.cos(box[4]), math.sin(box[4])
        for corner in range(4):
            along = box[2] * (0.5 if corner in (1, 2) else -0.5)
            across = box[3] * (0.5 if corner >= 2 else -0.5)
            quads[index, corner, 0] = box[0] + along * cos - across * sin
            quads[index, corner, 1] = box[1] + along * sin + across * cos
    return quads


@cpu_kernel(brief=True)
def shared_areas(quads: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float32]:
    """[N, M], of the quads' convex hulls: labels may be twisted, or run anticlockwise."""
    shared = np.zeros((len(quads), len(others)), np.float32)
    hulls, counts, bounds = _hulls(quads)
    their_hulls, their_counts, their_bounds = _hulls(others)
    scratch = np.empty((2, MAX_CORNERS, 2))
    for row in range(len(quads)):
        for column in range(len(others)):
            ours, theirs = bounds[row], their_bounds[column]
            if (
                ours[0] < theirs[2]
                and theirs[0] < ours[2]
                and ours[1] < theirs[3]
                and theirs[1] < ours[3]
            ):
                window = their_hulls[column, : their_counts[column]]
                shared[row, column] = _clipped_area(hulls[row, : counts[row]], window, scratch)
    return shared


@cpu_kernel(brief=True)
def shared_parts(
    boxes: NDArray[np.float32], others: NDArray[np.float32], of_larger: bool
) -> NDArray[np.float32]:
    """[N, M]: the part of the smaller box, or of the larger, that each pair has in common."""
    shared: NDArray[np.float32] = shared_areas(corners(boxes), corners(others))
    for row in range(len(boxes)):
        for column in range(len(others)):
            if shared[row, column] > 0:
                ours, theirs = boxes[row, 2] * boxes[row, 3], others[column, 2] * others[column, 3]
                shared[row, column] /= max(ours, theirs) if of_larger else min(ours, theirs)
    return shared


@register_jitable
def _side(start: Points, end: Points, point: Points) -> float:
    """Above zero for a point inside a clockwise polygon with this edge."""
    return float(
        (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])
    )


@register_jitable
def _hulls(quads: NDArray[np.float32]) -> tuple[Points, NDArray[np.int64], Points]:
    """By gift wrapping: corners, their number, and (left, top, right, bottom)."""
    hulls, counts = np.empty((len(quads), 4, 2)), np.zeros(len(quads), np.int64)
    bounds = np.empty((len(quads), 4))
    for index, quad in enumerate(quads):
        first = 0
        for corner in range(1, 4):
            if (quad[corner, 0], quad[corner, 1]) < (quad[first, 0], quad[first, 1]):
                first = corner
        here = first
        while counts[index] < 4:
            hulls[index, counts[index], 0], hulls[index, counts[index], 1] = quad[here]
            counts[index] += 1
            best, farthest = here, 0.0
            for corner in range(4):
                side = _side(quad[here], quad[best], quad[corner])
                far = abs(quad[corner, 0] - quad[here, 0]) + abs(quad[corner, 1] - quad[here, 1])
                if side < 0 or (side == 0 and far > farthest):
                    best, farthest = corner, far
            here = best
            if here == first:
                break
        for axis in range(2):
            a, b, c, d = quad[:, axis]
            bounds[index, axis], bounds[index, axis + 2] = min(a, b, c, d), max(a, b, c, d)
    return hulls, counts, bounds


@register_jitable
def _clipped_area(polygon: Points, window: Points, scratch: Points) -> float:
    """Sutherland and Hodgman's clipping, by each of the window's edges in turn."""
    if len(window) < 3:
        return 0.0
    for edge in range(len(window)):
        start, end, kept, count = window[edge - 1], window[edge], scratch[edge % 2], 0
        for index in range(min(len(polygon), MAX_CORNERS // 2)):
            last, point = polygon[index - 1], polygon[index]
            before, now = _side(start, end, last), _side(start, end, point)
            if before * now < 0:
                for axis in range(2):
                    kept[count, axis] = (point[axis] * before - last[axis] * now) / (before - now)
                count += 1
            if now >= 0:
                kept[count, 0], kept[count, 1] = point
                count += 1
        polygon = kept[:count]
    twice = 0.0
    for index in range(2, len(polygon)):
        twice += _side(polygon[0], polygon[index - 1], polygon[index])
    return abs(twice) / 2
