"""Cells over a threshold, RoIRotate and greedy CTC on CUDA, with the CPU kernels' arithmetic.

Each function works on contiguous torch tensors in place and queues one kernel on torch's current
stream. None copies, and none waits.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numba import config as numba_config
from numba import cuda
from torch import Tensor

from streamspot_kernels.boxes import MAP_CHANNELS, SCORE, logit
from streamspot_kernels.ctc import collapse, softmax_sum, top_class
from streamspot_kernels.roi_rotate import blend, contrast_gain, neighbours, source_point, tap_count

BLOCK = 128
MAX_ROWS, MAX_CHANNELS = 32, 4  # of a strip to standardise
LANES, STEPS_AT_ONCE = 8, 32  # threads for each step of a word, and steps for each block
CELL_FIELDS = 3 + MAP_CHANNELS

DeviceArray = Any

# A frame with few words makes a small grid, and Numba would warn of it each time.
getattr(cuda, "config", numba_config).CUDA_LOW_OCCUPANCY_WARNINGS = False


def cells_over(maps: Tensor, threshold: float, table: Tensor) -> None:
    """Lists the cells of `maps` [N, H, W, MAP_CHANNELS] that `decode_boxes` would use.

    `table` [1 + N * H * W, CELL_FIELDS] is of floats. It starts with their number, as an integer.
    From its second row it gets each one's image, row, column and channels, in any order.
    """
    count = table[0, :1].view(torch.int32).zero_()
    arrays = map(_view, (maps, count, table[1:]))
    cells_over_kernel[-(-maps[..., 0].numel() // BLOCK), BLOCK, _stream()](
        logit(threshold), *arrays
    )


def roi_rotate(
    images: Tensor,
    stride: float,
    boxes: Tensor,
    owners: Tensor,
    starts: Tensor,
    widths: Tensor,
    strip: Tensor,
) -> None:
    """Fills `strip` [rows, W', C] with boxes of `images[owners]` [N, H, W, C], and zeros between.

    `starts` rise. Images are bytes, half or full precision, and the strip half or full.
    """
    if not len(boxes):
        strip.zero_()
        return
    arrays = map(_view, (images, boxes, owners, starts, widths, strip))
    roi_rotate_kernel[-(-strip.numel() // BLOCK), BLOCK, _stream()](np.float32(stride), *arrays)


def standardise(strip: Tensor, starts: Tensor, widths: Tensor) -> None:
    """Gives each word of a strip zero mean in each channel, and unit spread over all of them."""
    rows, _, channels = strip.shape
    if rows > MAX_ROWS or channels > MAX_CHANNELS:
        raise ValueError(f"a strip has at most {MAX_ROWS} rows and {MAX_CHANNELS} channels")
    if len(starts):
        arrays = map(_view, (strip, starts, widths))
        standardise_kernel[len(starts), (channels, rows), _stream()](*arrays)


def greedy_ctc(
    logits: Tensor,
    starts: Tensor,
    steps: Tensor,
    lengths: Tensor,
    labels: Tensor,
    confidences: Tensor,
    positions: Tensor,
) -> None:
    """Fills the last four as the CPU's `greedy_ctc` returns them."""
    if len(starts):
        arrays = map(_view, (logits, starts, steps, lengths, labels, confidences, positions))
        greedy_ctc_kernel[len(starts), (LANES, STEPS_AT_ONCE), _stream()](*arrays)


def _view(tensor: Tensor) -> DeviceArray:
    return _memory(tensor.data_ptr(), tensor.shape, tensor.dtype)


@lru_cache(maxsize=8192)
def _memory(address: int, shape: torch.Size, dtype: torch.dtype) -> DeviceArray:
    """Making a view costs more than a launch. It owns nothing, and so may outlive its tensor."""
    kind = torch.empty(0, dtype=dtype).numpy().dtype.str
    layout = {"data": (address, False), "shape": tuple(shape), "typestr": kind, "version": 2}
    # Work on one stream is ordered already, so there is nothing to wait for.
    return cuda.from_cuda_array_interface(layout, sync=False)


def _stream() -> Any:
    return _wrapped(torch.cuda.current_stream().cuda_stream)


@lru_cache(maxsize=64)
def _wrapped(handle: int) -> Any:
    """One object for each stream, since Numba caches launch settings by it."""
    return cuda.external_stream(handle)


@cuda.jit
def cells_over_kernel(
    lowest: float, maps: DeviceArray, count: DeviceArray, cells: DeviceArray
) -> None:
    """A thread for each cell."""
    images, rows, columns, _ = maps.shape
    index = cuda.grid(1)
    image, row, column = index // (rows * columns), index // columns % rows, index % columns
    if image < images and np.float64(maps[image, row, column, SCORE]) > lowest:
        place = cuda.atomic.add(count, 0, 1)
        cells[place, 0], cells[place, 1], cells[place, 2] = image, row, column
        for channel in range(MAP_CHANNELS):
            cells[place, 3 + channel] = np.float32(maps[image, row, column, channel])


@cuda.jit
def roi_rotate_kernel(
    stride: float,
    images: DeviceArray,
    boxes: DeviceArray,
    owners: DeviceArray,
    starts: DeviceArray,
    widths: DeviceArray,
    strip: DeviceArray,
) -> None:
    """A thread for each number of the strip. Neighbours take neighbouring channels."""
    rows, columns, channels = strip.shape
    index = cuda.grid(1)
    if index >= rows * columns * channels:
        return
    row, target = index // (columns * channels), index // channels % columns
    channel = index % channels
    word, beyond = 0, len(starts)
    while beyond - word > 1:
        middle = (word + beyond) // 2
        if starts[middle] <= target:
            word = middle
        else:
            beyond = middle
    column, total = target - starts[word], np.float32(0)
    if 0 <= column < widths[word]:
        box, image = boxes[word], images[owners[word]]
        cos, sin = math.cos(box[4]), math.sin(box[4])
        taps = tap_count(box[3], stride, rows)
        for tap in range(taps * taps):
            across = (column * taps + tap % taps + 0.5) / (widths[word] * taps)
            down = (row * taps + tap // taps + 0.5) / (rows * taps)
            x, y = source_point(box, cos, sin, across, down, stride)
            left, right, rightward = neighbours(x, image.shape[1])
            top, bottom, downward = neighbours(y, image.shape[0])
            total += blend(
                np.float32(image[top, left, channel]),
                np.float32(image[top, right, channel]),
                np.float32(image[bottom, left, channel]),
                np.float32(image[bottom, right, channel]),
                rightward,
                downward,
            )
        total /= np.float32(taps * taps)
    strip[row, target, channel] = total


@cuda.jit
def standardise_kernel(strip: DeviceArray, starts: DeviceArray, widths: DeviceArray) -> None:
    """A block for each word, and a thread for each of its rows in each channel."""
    sums = cuda.shared.array((MAX_ROWS, MAX_CHANNELS), np.float32)
    squares = cuda.shared.array((MAX_ROWS, MAX_CHANNELS), np.float32)
    rows, _, channels = strip.shape
    row, channel = cuda.threadIdx.y, cuda.threadIdx.x
    start, width = starts[cuda.blockIdx.x], widths[cuda.blockIdx.x]
    total = np.float32(0)
    for column in range(start, start + width):
        total += np.float32(strip[row, column, channel])
    sums[row, channel] = total
    cuda.syncthreads()
    mean = total = np.float32(0)
    for other in range(rows):
        mean += sums[other, channel] / np.float32(rows * width)
    for column in range(start, start + width):
        deviation = np.float32(strip[row, column, channel]) - mean
        total += deviation * deviation
    squares[row, channel] = total
    cuda.syncthreads()
    total = np.float32(0)
    for other in range(rows * channels):
        total += squares[other // channels, other % channels]
    gain = np.float32(contrast_gain(total, rows * width * channels))
    for column in range(start, start + width):
        strip[row, column, channel] = (np.float32(strip[row, column, channel]) - mean) * gain


@cuda.jit
def greedy_ctc_kernel(
    logits: DeviceArray,
    starts: DeviceArray,
    steps: DeviceArray,
    lengths: DeviceArray,
    labels: DeviceArray,
    confidences: DeviceArray,
    positions: DeviceArray,
) -> None:
    """A block for each word. Neighbouring threads share a step's classes, and one collapses."""
    bests = cuda.shared.array((STEPS_AT_ONCE, LANES), np.int32)
    tops = cuda.shared.array((STEPS_AT_ONCE, LANES), np.float32)
    sums = cuda.shared.array((STEPS_AT_ONCE, LANES), np.float32)
    word, lane, row = cuda.blockIdx.x, cuda.threadIdx.x, cuda.threadIdx.y
    end = starts[word] + steps[word]
    for first in range(starts[word], end, STEPS_AT_ONCE):
        step = min(first + row, end - 1)  # every thread has to reach the barriers
        bests[row, lane], tops[row, lane] = top_class(logits, step, lane, LANES)
        cuda.syncthreads()
        best, top = bests[row, 0], tops[row, 0]
        for other in range(1, LANES):
            if tops[row, other] > top or (tops[row, other] == top and bests[row, other] < best):
                best, top = bests[row, other], tops[row, other]
        sums[row, lane] = softmax_sum(logits, step, top, lane, LANES)
        cuda.syncthreads()
        if lane == 0 and first + row < end:
            total = np.float32(0)
            for other in range(LANES):
                total += sums[row, other]
            labels[step], confidences[step] = best, 1 / total
    cuda.syncthreads()
    if lane == 0 and row == 0:
        lengths[word] = collapse(starts[word], steps[word], labels, confidences, positions)
