"""An image in the layout that the detector takes fastest on a CPU."""

import numpy as np
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel


@cpu_kernel()
def signed_planes(image: NDArray[np.uint8], height: int, width: int) -> NDArray[np.int8]:
    """[1, 3, height, width]: its bytes less 128, padded with black."""
    planes = np.empty((1, 3, height, width), np.int8)
    for row in range(height):
        red, green, blue = planes[0, 0, row], planes[0, 1, row], planes[0, 2, row]
        filled = image.shape[1] if row < len(image) else 0
        line = image[min(row, len(image) - 1)].reshape(-1)
        for column in range(filled):
            red[column] = line[3 * column] ^ 128
            green[column] = line[3 * column + 1] ^ 128
            blue[column] = line[3 * column + 2] ^ 128
        for column in range(filled, width):
            red[column] = green[column] = blue[column] = -128
    return planes
