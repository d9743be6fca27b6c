"""Tiny standardised crops of boxes, and how much two of them differ."""

import numpy as np
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel
from streamspot_kernels.roi_rotate import roi_rotate, standardise

ROWS, COLUMNS, BLOCK = 8, 48, 6  # a block is about one letter wide


@cpu_kernel()
def sampled_templates(
    grey: NDArray[np.uint8], stride: float, boxes: NDArray[np.float32]
) -> NDArray[np.float32]:
    templates = np.zeros((len(boxes), ROWS, COLUMNS, 1), np.float32)
    starts, widths = np.zeros(1, np.int32), np.full(1, COLUMNS, np.int32)
    for word in range(len(boxes)):
        roi_rotate(grey, stride, boxes[word : word + 1], starts, widths, templates[word])
        standardise(templates[word], starts, widths)
    return templates.reshape((len(boxes), ROWS, COLUMNS))


@cpu_kernel(fastmath=True, brief=True)
def block_changes(before: NDArray[np.float32], after: NDArray[np.float32]) -> NDArray[np.float32]:
    """[N, blocks]: the mean square of the differences."""
    changes = np.zeros((len(after), COLUMNS // BLOCK), np.float32)
    for word in range(len(after)):
        for row in range(ROWS):
            for column in range(COLUMNS):
                difference = after[word, row, column] - before[word, row, column]
                changes[word, column // BLOCK] += difference**2 / (ROWS * BLOCK)
    return changes
