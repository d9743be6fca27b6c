"""Tiny crops of boxes, and how much two of them differ.

The pictures are grey, and half as wide as the frames that the boxes are measured in.
"""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from streamspot_kernels.compiling import BYTES, cpu_kernel
from streamspot_kernels.roi_rotate import roi_rotate, standardise

Floats = NDArray[np.float32]
Grey = NDArray[np.uint8]

ROWS, COLUMNS, BLOCK = 8, 48, 6  # a block is about one letter wide
END_ROWS, END_COLUMNS, MIDDLE_COLUMNS = 4, 5, 12
NOISE = 4  # grey levels


@register_jitable
def _crop(grey: Grey, box: Floats, rows: int, columns: int, standardised: bool) -> Floats:
    crop, own = np.zeros((rows, columns, 1), np.float32), np.empty((1, 5), np.float32)
    starts, widths = np.zeros(1, np.int32), np.full(1, columns, np.int32)
    for field in range(5):
        own[0, field] = box[field]
    roi_rotate(grey.reshape((*grey.shape, 1)), 2.0, own, starts, widths, crop)
    if standardised:
        standardise(crop, starts, widths)
    return crop.reshape((rows, columns))


@cpu_kernel(f"{BYTES}, f4[:, :]")
def templates_of(grey: Grey, boxes: Floats) -> Floats:
    """[N, ROWS, COLUMNS], standardised."""
    templates = np.empty((len(boxes), ROWS, COLUMNS), np.float32)
    for word, box in enumerate(boxes):
        for place, value in np.ndenumerate(_crop(grey, box, ROWS, COLUMNS, True)):
            templates[word][place] = value
    return templates


@cpu_kernel(f"f4[:, :, ::1], {BYTES}, f4[:, :]", fastmath=True)
def changes_from(templates: Floats, grey: Grey, boxes: Floats) -> tuple[Floats, Floats]:
    """The mean square of each box's difference from its template, and of its worst block's."""
    means, worst = np.zeros(len(boxes), np.float32), np.zeros(len(boxes), np.float32)
    for word, now in enumerate(templates_of(grey, boxes)):
        for start in range(0, COLUMNS, BLOCK):
            squares = 0.0
            for row in range(ROWS):
                for column in range(start, start + BLOCK):
                    squares += (now[row, column] - templates[word, row, column]) ** 2
            means[word] += squares / (ROWS * COLUMNS)
            worst[word] = max(worst[word], squares / (ROWS * BLOCK))
    return means, worst


@register_jitable
def _column_changes(new: Floats, old: Floats) -> Floats:
    changes = np.zeros(new.shape[1], np.float32)
    for (row, column), value in np.ndenumerate(new):
        changes[column] += abs(value - old[row, column]) / len(new)
    return changes


@register_jitable
def _end(grey: Grey, box: Floats, side: int, room: float) -> Floats:
    square, reach = box.copy(), side * (box[2] / 2 + (room - 0.5) * box[3])
    square[0], square[1] = box[0] + reach * math.cos(box[4]), box[1] + reach * math.sin(box[4])
    square[2] = box[3]
    return _crop(grey, square, END_ROWS, END_COLUMNS, False)


@cpu_kernel(f"{BYTES}, f4[:, :], {BYTES}, f4[:, :], f8")
def end_changes(
    now: Grey, boxes: Floats, before: Grey, earlier: Floats, room: float
) -> tuple[Floats, Floats]:
    """The change up to `room` heights beyond each word's ends that the change in its middle does
    not explain, and that. Both are in the word's own spread of grey."""
    ends, middles = np.zeros(len(boxes), np.float32), np.zeros(len(boxes), np.float32)
    for word in range(len(boxes)):
        new = _crop(now, boxes[word], END_ROWS, MIDDLE_COLUMNS, False)
        columns = _column_changes(
            new, _crop(before, earlier[word], END_ROWS, MIDDLE_COLUMNS, False)
        )
        for _ in range(MIDDLE_COLUMNS // 2):  # to the median: a sort takes seconds to compile
            columns[columns.argmin()] = np.inf
        middle, most, spread = columns.min(), 0.0, new.std() + NOISE
        for side in (-1, 1):
            new, old = _end(now, boxes[word], side, room), _end(before, earlier[word], side, room)
            most = max(most, _column_changes(new, old).max())
        ends[word], middles[word] = (most - 2 * middle) / spread, middle / spread
    return ends, middles
