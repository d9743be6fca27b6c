"""Boxes that follow each other along a line. Rows are (box, score, chance of reading backwards)."""

import math

import numpy as np
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel


@cpu_kernel(brief=True)
def in_line(
    rows: NDArray[np.float32], overlap: float, offset: float, growth: float, turn: float
) -> NDArray[np.bool_]:
    """[N, N]: which overlap by so many heights along each one's axis, and keep within the rest."""
    linked = np.zeros((len(rows), len(rows)), np.bool_)
    for first in range(len(rows)):
        ours = rows[first]
        cos, sin = math.cos(ours[4]), math.sin(ours[4])
        for second in range(len(rows)):
            theirs = rows[second]
            dx, dy = theirs[0] - ours[0], theirs[1] - ours[1]
            lower, higher = min(ours[3], theirs[3]), max(ours[3], theirs[3])
            linked[first, second] = (
                abs(dy * cos - dx * sin) < offset * higher
                and (ours[2] + theirs[2]) / 2 - abs(dx * cos + dy * sin) > overlap * lower
                and higher < growth * lower
                and abs(ours[4] - theirs[4]) < turn
            )
            if second < first:
                both = linked[first, second] and linked[second, first]
                linked[first, second] = linked[second, first] = both
    return linked


@cpu_kernel(brief=True)
def united(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """The row that encloses them. Its other fields are means, by length and score."""
    whole, total = np.zeros(rows.shape[1], np.float32), 0.0
    for row in rows:
        total += row[2] * row[5]
    for row in rows:
        for field in range(4, len(row)):
            whole[field] += row[field] * row[2] * row[5] / total
    cos, sin = math.cos(whole[4]), math.sin(whole[4])
    left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf
    for row in rows:
        along, across = row[0] * cos + row[1] * sin, row[1] * cos - row[0] * sin
        parallel, askew = abs(math.cos(row[4] - whole[4])), abs(math.sin(row[4] - whole[4]))
        length, height = row[2] * parallel + row[3] * askew, row[2] * askew + row[3] * parallel
        left, right = min(left, along - length / 2), max(right, along + length / 2)
        top, bottom = min(top, across - height / 2), max(bottom, across + height / 2)
    along, across = (left + right) / 2, (top + bottom) / 2
    whole[0], whole[1] = along * cos - across * sin, along * sin + across * cos
    whole[2], whole[3] = right - left, bottom - top
    return whole
