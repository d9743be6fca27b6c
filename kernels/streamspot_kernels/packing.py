"""Covers the marked cells of a grid with rectangles, and packs those into pages."""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel

Marks = NDArray[np.bool_]
Table = NDArray[np.int64]


@cpu_kernel()
def cover(marks: Marks, groups: Table, border: int, widest: int, tallest: int) -> Table:
    """Rows of (left, top, right, bottom) that hold every mark within the rectangles `groups`.

    Each costs its area with `border` cells added to its width and height. A group is cut in two
    for as long as that is cheaper, or it is too large.
    """
    marks = marks.copy()
    pending = [(left, top, right, bottom) for left, top, right, bottom in groups]
    found, count = np.empty((marks.sum(), 4), np.int64), 0
    while pending:
        left, top, right, bottom = pending.pop()
        rows, columns = np.nonzero(marks[top:bottom, left:right])
        if not len(rows):
            continue
        left, right = left + columns.min(), left + columns.max() + 1
        top, bottom = top + rows.min(), top + rows.max() + 1
        width, height = right - left, bottom - top
        cost_by_row, row = _best_cut(rows - rows.min(), columns, height, border)
        cost_by_column, column = _best_cut(columns - columns.min(), rows, width, border)
        if min(cost_by_row, cost_by_column) < (width + border) * (height + border):
            row, column = (row, 0) if cost_by_row < cost_by_column else (0, column)
        else:
            row, column = _even_cut(height, tallest), _even_cut(width, widest)
        if row:
            pending += [(left, top, right, top + row), (left, top + row, right, bottom)]
        elif column:
            pending += [(left, top, left + column, bottom), (left + column, top, right, bottom)]
        else:
            found[count] = left, top, right, bottom
            marks[top:bottom, left:right] = False
            count += 1
    return found[:count]


@cpu_kernel()
def pack(sizes: Table, width: int, height: int) -> Table:
    """Rows of (page, left, top) for rows of (width, height), each as high up as there is room."""
    places = np.zeros((len(sizes), 3), np.int64)
    skylines = np.zeros((len(sizes), width), np.int64)
    for index in range(len(sizes)):
        wide, tall = sizes[index]
        for page, skyline in enumerate(skylines):
            left, top = 0, height
            for start in range(width - wide + 1):
                if skyline[start : start + wide].max() < top:
                    left, top = start, skyline[start : start + wide].max()
            if top + tall <= height:
                skyline[left : left + wide] = top + tall
                places[index] = page, left, top
                break
    return places


@register_jitable
def _best_cut(along: Table, across: Table, length: int, border: int) -> tuple[float, int]:
    """The cost of the two rectangles around the marks on each side of it, and its place."""
    low, high = np.full(length, across.max() + 1), np.full(length, -1)
    for index in range(len(along)):
        line = along[index]
        low[line], high[line] = min(low[line], across[index]), max(high[line], across[index])
    before, after = _costs(low, high, border), _costs(low[::-1], high[::-1], border)
    cost, place = np.inf, 0
    for cut in range(1, length):
        if before[cut - 1] + after[length - cut - 1] < cost:
            cost, place = before[cut - 1] + after[length - cut - 1], cut
    return cost, place


@register_jitable
def _costs(low: Table, high: Table, border: int) -> Table:
    """Of the rectangle around the first line's marks, the first two lines', and so on."""
    costs = np.empty(len(low), np.int64)
    least, most, length = low[0], high[0], 1
    for line in range(len(low)):
        if high[line] >= 0:
            least, most, length = min(least, low[line]), max(most, high[line]), line + 1
        costs[line] = (length + border) * (most - least + 1 + border)
    return costs


@register_jitable
def _even_cut(length: int, longest: int) -> int:
    """The length of the first of the fewest equal parts, or 0 if one is enough."""
    parts = -(-length // longest)
    return -(-length // parts) if parts > 1 else 0
