"""RoIRotate: rotated boxes, sampled bilinearly into one upright strip."""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel

MAX_TAPS = 4
SPREAD_FLOOR = 2.0  # in grey levels; keeps a flat crop flat


@register_jitable
def tap_count(box_height: float, stride: float, rows: int) -> int:
    """Samples per output pixel along each axis, so that a large word shrinks without aliasing."""
    return max(1, min(MAX_TAPS, int(box_height / (stride * rows) + 0.5)))


@register_jitable
def source_point(
    box: NDArray[np.float32], cos: float, sin: float, across: float, down: float, stride: float
) -> tuple[float, float]:
    """The index in the source of the point at the fractions `across` and `down` of a box."""
    x = (across - 0.5) * box[2]
    y = (down - 0.5) * box[3]
    return (box[0] + x * cos - y * sin) / stride - 0.5, (box[1] + x * sin + y * cos) / stride - 0.5


@register_jitable
def neighbours(position: float, size: int) -> tuple[int, int, np.float32]:
    """The two indices around a position, and the second's weight. Edges repeat outwards."""
    position = min(max(position, 0.0), size - 1.0)
    first = int(position)
    return first, min(first + 1, size - 1), np.float32(position - first)


@register_jitable
def blend(
    top_left: np.float32,
    top_right: np.float32,
    bottom_left: np.float32,
    bottom_right: np.float32,
    rightward: np.float32,
    downward: np.float32,
) -> np.float32:
    top = top_left + (top_right - top_left) * rightward
    bottom = bottom_left + (bottom_right - bottom_left) * rightward
    return top + (bottom - top) * downward


@register_jitable
def contrast_gain(sum_of_squares: float, count: int) -> float:
    return 1.0 / (math.sqrt(sum_of_squares / count) + SPREAD_FLOOR)


@cpu_kernel(fastmath=True)
def roi_rotate(
    image: NDArray[np.generic],
    stride: float,
    boxes: NDArray[np.float32],
    starts: NDArray[np.int32],
    widths: NDArray[np.int32],
    strip: NDArray[np.float32],
) -> None:
    """Adds each box of `image` [H, W, C] to its own columns of a zeroed `strip` [rows, W', C].

    Boxes are in the frame's pixels, and one cell of `image` covers `stride` of them.
    """
    rows = strip.shape[0]
    for word in range(len(boxes)):
        box, start, width = boxes[word], starts[word], widths[word]
        cos, sin = math.cos(box[4]), math.sin(box[4])
        taps = tap_count(box[3], stride, rows)
        share = np.float32(1 / taps**2)
        corners = np.empty((4, width), np.uint32)  # unsigned, so Numba checks for no negatives
        fractions = np.empty((2, width), np.float32)
        for fine_row in range(rows * taps):
            for tap in range(taps):
                # Points first and pixels after, so that the first loop is vectorised.
                across, down = (tap + 0.5) / (width * taps), (fine_row + 0.5) / (rows * taps)
                x, y = source_point(box, cos, sin, across, down, stride)
                next_x, next_y = source_point(box, cos, sin, across + 1 / width, down, stride)
                for column in range(width):
                    left, right, rightward = neighbours(x + column * (next_x - x), image.shape[1])
                    top, bottom, downward = neighbours(y + column * (next_y - y), image.shape[0])
                    corners[0, column], corners[1, column] = left, right
                    corners[2, column], corners[3, column] = top, bottom
                    fractions[0, column], fractions[1, column] = rightward, downward
                line = strip[fine_row // taps, start : start + width]
                if image.shape[2] == 3:  # a constant count unrolls the loop over channels
                    _add_line(image, corners, fractions, share, line, 3)
                else:
                    _add_line(image, corners, fractions, share, line, image.shape[2])


@njit(inline="always")
def _add_line(
    image: NDArray[np.generic],
    corners: NDArray[np.uint32],
    fractions: NDArray[np.float32],
    share: np.float32,
    line: NDArray[np.float32],
    channels: int,
) -> None:
    for column in range(len(line)):
        left, right = corners[0, column], corners[1, column]
        top, bottom = corners[2, column], corners[3, column]
        rightward, downward = fractions[0, column], fractions[1, column]
        for channel in range(channels):
            line[column, channel] += share * blend(
                np.float32(image[top, left, channel]),
                np.float32(image[top, right, channel]),
                np.float32(image[bottom, left, channel]),
                np.float32(image[bottom, right, channel]),
                rightward,
                downward,
            )


@cpu_kernel(fastmath=True)
def standardise(
    strip: NDArray[np.float32], starts: NDArray[np.int32], widths: NDArray[np.int32]
) -> None:
    """Gives each word of a strip zero mean in each channel, and unit spread over all of them."""
    rows, _, channels = strip.shape
    for word in range(len(starts)):
        crop = strip[:, starts[word] : starts[word] + widths[word]]
        squares = 0.0
        for channel in range(channels):
            total = 0.0
            for row in range(rows):
                for column in range(widths[word]):
                    total += crop[row, column, channel]
            mean = np.float32(total / (rows * widths[word]))
            for row in range(rows):
                for column in range(widths[word]):
                    crop[row, column, channel] -= mean
                    squares += crop[row, column, channel] ** 2
        gain = np.float32(contrast_gain(squares, crop.size))
        for row in range(rows):
            for column in range(widths[word]):
                for channel in range(channels):
                    crop[row, column, channel] *= gain
