"""RoIRotate with a gradient, in plain torch. Tests hold it equal to the Numba kernels."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from streamspot.spotting.strip import CROP_HEIGHT, STEP, Strip
from streamspot_kernels.roi_rotate import SPREAD_FLOOR, tap_count


def roi_rotate(images: Tensor, stride: int, strip: Strip) -> Tensor:
    """The strip [1, C, CROP_HEIGHT / stride, W] of words that lie in a batch of images."""
    count, channels, height, width = images.shape
    rows, per_step = CROP_HEIGHT // stride, STEP // stride
    # The images stand on each other, so that one call samples them all.
    tower = images.permute(0, 2, 3, 1).reshape(1, -1, width, channels).permute(0, 3, 1, 2)
    result = images.new_zeros(1, channels, rows, strip.length * per_step)
    word_taps = np.array([tap_count(size, stride, rows) for size in strip.regions[:, 3]])
    for taps in np.unique(word_taps).tolist():
        word, column = _columns(np.where(word_taps == taps, strip.steps, 0) * per_step * taps)
        across = (column + 0.5) / (strip.steps[word] * per_step * taps) - 0.5
        table = np.column_stack([strip.regions[word], across, strip.owners[word]]).astype(
            np.float32
        )
        x, y, length, size, angle, across_, owner = torch.from_numpy(table).to(images.device).T
        down = (torch.arange(0.5, rows * taps, device=images.device)[:, None] / (rows * taps)) - 0.5
        x = (x + across_ * length * angle.cos() - down * size * angle.sin()) / stride
        y = (y + across_ * length * angle.sin() + down * size * angle.cos()) / stride
        y = y.clamp(0.5, height - 0.5) + owner * height
        grid = torch.stack([2 * x / width - 1, 2 * y / (count * height) - 1], -1)[None]
        sampled = functional.grid_sample(tower, grid, padding_mode="border", align_corners=False)
        target = (strip.starts[word] * per_step + column // taps)[::taps]
        index = torch.from_numpy(target).to(images.device)
        result = result.index_copy(3, index, functional.avg_pool2d(sampled, taps))
    return result


def standardised(crops: Tensor) -> Tensor:
    """Crops [N, 3, H, W] with zero mean in each channel, and unit spread over all of them."""
    centred = crops - crops.mean((2, 3), keepdim=True)
    return centred / (centred.square().mean((1, 2, 3), keepdim=True).sqrt() + SPREAD_FLOOR)


def standardised_strip(pixels: Tensor, strip: Strip) -> Tensor:
    for start, steps in zip(strip.starts * STEP, strip.steps * STEP, strict=True):
        pixels[..., start : start + steps] = standardised(pixels[..., start : start + steps])
    return pixels


def _columns(widths: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each column of words this wide: its word, and its place in that word."""
    word = np.repeat(np.arange(len(widths)), widths)
    return word, np.arange(len(word)) - (np.cumsum(widths) - widths)[word]


def word_batch(pixels: Tensor, strip: Strip) -> Tensor:
    """A strip [1, C, H, W] as its words [N, C, H, W'], padded to the longest."""
    per_step = pixels.shape[3] // strip.length
    sizes = [size * per_step for steps in strip.steps.tolist() for size in (steps, 1)]
    words = pixels[0].permute(2, 1, 0)[: sum(sizes)].split(sizes)[::2]
    return pad_sequence(list(words), batch_first=True).permute(0, 3, 2, 1)


def channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)
