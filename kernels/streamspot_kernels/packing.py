"""Covers the marked cells of a grid with rectangles, and packs those into pages.

The loops are plain ones, since each NumPy function would add to the first start's compilation.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel

Marks = NDArray[np.bool_]
Table = NDArray[np.int64]

NEVER = 1 << 40


@cpu_kernel()
def cover(marks: Marks, table: Table, groups: int, border: int, widest: int, tallest: int) -> int:
    """Moves every mark into a rectangle, and gives their number. They are the table's last rows.

    Its first rows are (left, top, right, bottom) around `groups` of marks, and it has room for one
    more row for each mark. A rectangle costs its area with `border` cells added to its width and
    height. It is cut in two for as long as that is cheaper, or it is too large.
    """
    pending, count = groups, 0
    # For each row and for each column, its first and last mark.
    extents = np.empty((2, max(marks.shape), 2), np.int64)
    while pending:
        pending -= 1
        left, top, right, bottom = _trimmed(marks, table[pending], extents)
        width, height = right - left, bottom - top
        if width <= 0:
            continue
        cost_by_row, row = _best_cut(extents[0], top, bottom, border)
        cost_by_column, column = _best_cut(extents[1], left, right, border)
        if min(cost_by_row, cost_by_column) < (width + border) * (height + border):
            row, column = (row, 0) if cost_by_row < cost_by_column else (0, column)
        else:
            row, column = _even_cut(top, bottom, tallest), _even_cut(left, right, widest)
        if row:
            _put(table[pending], left, top, right, row)
            _put(table[pending + 1], left, row, right, bottom)
        elif column:
            _put(table[pending], left, top, column, bottom)
            _put(table[pending + 1], column, top, right, bottom)
        else:
            count += 1
            _put(table[len(table) - count], left, top, right, bottom)
            for y in range(top, bottom):
                for x in range(left, right):
                    marks[y, x] = False
            continue
        pending += 2
    return count


@cpu_kernel()
def pack(sizes: Table, width: int, height: int) -> Table:
    """Rows of (page, left, top) for rows of (width, height), each as high up as there is room."""
    places = np.zeros((len(sizes), 3), np.int64)
    skylines = np.zeros((len(sizes), width), np.int64)
    for index in range(len(sizes)):
        wide, tall = sizes[index, 0], sizes[index, 1]
        for page in range(len(sizes)):
            left, top = 0, height
            for start in range(width - wide + 1):
                level = 0
                for x in range(start, start + wide):
                    level = max(level, skylines[page, x])
                if level < top:
                    left, top = start, level
            if top + tall <= height:
                for x in range(left, left + wide):
                    skylines[page, x] = top + tall
                places[index, 0], places[index, 1], places[index, 2] = page, left, top
                break
    return places


@register_jitable
def _put(row: Table, left: int, top: int, right: int, bottom: int) -> None:
    row[0], row[1], row[2], row[3] = left, top, right, bottom


@register_jitable
def _trimmed(marks: Marks, span: Table, extents: Table) -> tuple[int, int, int, int]:
    """The rectangle around the marks within a span. Fills in their extents."""
    for axis in range(2):
        for line in range(span[1 - axis], span[3 - axis]):
            extents[axis, line, 0], extents[axis, line, 1] = NEVER, -1
    left, top, right, bottom = NEVER, NEVER, -1, -1
    for y in range(span[1], span[3]):
        for x in range(span[0], span[2]):
            if marks[y, x]:
                extents[0, y, 0], extents[0, y, 1] = min(extents[0, y, 0], x), x
                extents[1, x, 0], extents[1, x, 1] = min(extents[1, x, 0], y), y
                left, top, right, bottom = min(left, x), min(top, y), max(right, x + 1), y + 1
    return left, top, right, bottom


@register_jitable
def _best_cut(extents: Table, start: int, end: int, border: int) -> tuple[int, int]:
    """The cost of the two rectangles around the marks on each side of it, and its place."""
    costs = np.zeros(end + 1, np.int64)
    for forwards in (True, False):
        least, most, length = NEVER, -1, 0
        for count in range(1, end - start):
            line = start + count - 1 if forwards else end - count
            if extents[line, 1] >= 0:
                least, most = min(least, extents[line, 0]), max(most, extents[line, 1])
                length = count
            costs[line + forwards] += (length + border) * (most - least + 1 + border)
    cost, place = NEVER, 0
    for cut in range(start + 1, end):
        if costs[cut] < cost:
            cost, place = costs[cut], cut
    return cost, place


@register_jitable
def _even_cut(start: int, end: int, longest: int) -> int:
    """The end of the first of the fewest equal parts, or 0 if one is enough."""
    parts = -((start - end) // longest)
    return start - (start - end) // parts if parts > 1 else 0
