"""How much fine detail each cell of a picture has."""

import numpy as np
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel


@cpu_kernel()
def fine_detail(grey: NDArray[np.uint8], cell: int) -> NDArray[np.float32]:
    """The mean size of the second difference, along rows or along columns, whichever is less.

    Small letters have strokes in both directions, which a straight edge has not.
    """
    height, width = grey.shape
    detail = np.zeros((-(-height // cell), -(-width // cell)), np.float32)
    along, down = np.zeros(width, np.int32), np.zeros(width, np.int32)
    for row in range(len(detail)):
        along[:], down[:] = 0, 0
        for y in range(max(row * cell, 1), min((row + 1) * cell, height - 1)):
            above, here, below = grey[y - 1], grey[y], grey[y + 1]
            for x in range(width - 2):
                twice = 2 * np.int32(here[x + 1])
                along[x + 1] += abs(np.int32(twice - here[x] - here[x + 2]))
                down[x + 1] += abs(np.int32(twice - above[x + 1] - below[x + 1]))
        for column in range(detail.shape[1]):
            horizontal = vertical = 0
            for x in range(column * cell, min((column + 1) * cell, width)):
                horizontal, vertical = horizontal + along[x], vertical + down[x]
            detail[row, column] = min(horizontal, vertical) / cell**2
    return detail
