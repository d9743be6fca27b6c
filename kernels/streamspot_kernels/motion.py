"""Boxes from one frame to the next: with the camera, by optical flow, and at the frame's edge."""

import math

import numpy as np
from numpy.typing import NDArray

from streamspot_kernels.compiling import BYTES, cpu_kernel

Floats = NDArray[np.float32]

REACH = 0.3  # of a box's length, from its centre to the outer points
MAX_GROWTH = 0.1  # in one frame


@cpu_kernel("f4[:, :], f4[:, :]", brief=True)
def transformed(boxes: Floats, similarity: Floats) -> Floats:
    (a, b, right), (c, d, down) = similarity[0], similarity[1]
    moved = np.empty((len(boxes), 5), np.float32)
    for row, box in enumerate(boxes):
        moved[row, 0], moved[row, 1] = (
            a * box[0] + b * box[1] + right,
            c * box[0] + d * box[1] + down,
        )
        moved[row, 2], moved[row, 3] = math.hypot(a, b) * box[2], math.hypot(a, b) * box[3]
        moved[row, 4] = box[4] + math.atan2(c, a)
    return moved


@cpu_kernel("f4[:, :], f4[:, :], f8", brief=True)
def differ(boxes: Floats, others: Floats, heights: float) -> NDArray[np.bool_]:
    """Which differ from the others by over so many of their heights, in any field."""
    result = np.zeros(len(boxes), np.bool_)
    for row in range(len(boxes)):
        for field in range(5):
            result[row] |= abs(others[row, field] - boxes[row, field]) > heights * boxes[row, 3]
    return result


@cpu_kernel("f4[:, :]", brief=True)
def points_on(boxes: Floats) -> Floats:
    """[3 N, 2]: along the axis of each box."""
    points = np.empty((3 * len(boxes), 2), np.float32)
    for index in range(len(points)):
        x, y, length, _, angle = boxes[index // 3]
        along = (index % 3 - 1) * REACH * length
        points[index, 0], points[index, 1] = (
            x + along * math.cos(angle),
            y + along * math.sin(angle),
        )
    return points


@cpu_kernel("f4[:, :], f4[:, :]", brief=True)
def shifted(boxes: Floats, shifts: Floats) -> Floats:
    """By the median shift of their `points_on`. One grows only as far as both of its halves do,
    since a cover drags one end along."""
    moved = boxes.copy()
    for row, box in enumerate(moved):
        first, middle, last = shifts[3 * row], shifts[3 * row + 1], shifts[3 * row + 2]
        front = back = 0.0
        for axis, part in enumerate((math.cos(box[4]), math.sin(box[4]))):
            a, b, c = first[axis], middle[axis], last[axis]
            box[axis] += max(min(a, b), min(max(a, b), c))
            back, front = back + (b - a) * part, front + (c - b) * part
        growth = (max(min(front, back), 0) + min(max(front, back), 0)) / (REACH * box[2])
        for side in (2, 3):
            box[side] *= 1 + min(max(growth, -MAX_GROWTH), MAX_GROWTH)
    return moved


@cpu_kernel("f4[:, :], f8, f8, f8", brief=True)
def at_edge(boxes: Floats, width: float, height: float, gap: float) -> NDArray[np.bool_]:
    result = np.zeros(len(boxes), np.bool_)
    for row in range(len(boxes)):
        x, y, length, size, angle = boxes[row]
        cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
        ends, sides = length / 2 + size * gap, size * 0.4
        # A column beside the edge may be the first letters of some lines.
        reach_x = max(ends * cos, (sides + 3 * gap * size) * sin + 0.4 * length * cos)
        reach_y = max(ends * sin, sides * cos + 0.4 * length * sin)
        result[row] = min(x, width - x) < reach_x or min(y, height - y) < reach_y
    return result


@cpu_kernel(f"{BYTES}, {BYTES}, f4[:, :], f8")
def unmoved_corners(
    before: NDArray[np.uint8], now: NDArray[np.uint8], corners: Floats, share: float
) -> int:
    """How many have changed by less than this share of what a shift by one pixel would make."""
    count = 0
    for corner in corners:
        x, y, change, slope = int(corner[0]), int(corner[1]), 0.0, 0.0
        for row in range(max(y - 4, 0), min(y + 5, now.shape[0])):
            for column in range(max(x - 4, 1), min(x + 5, now.shape[1])):
                change += abs(float(now[row, column]) - before[row, column])
                slope += abs(float(before[row, column - 1]) - before[row, column])
        count += change < share * slope
    return count
