"""The real CUDA kernels and their launchers in Numba's simulator. See test_cuda_kernels.py."""

import numpy as np
import pytest
import torch

from streamspot_kernels import cuda as kernels
from tests import references
from tests.references import laid_out, random_boxes, random_logits


@pytest.fixture(autouse=True)
def host_memory(monkeypatch):
    """The simulator works on NumPy arrays, and has no external streams."""
    monkeypatch.setattr(kernels, "_view", torch.Tensor.numpy)
    monkeypatch.setattr(kernels, "_stream", lambda: 0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("threshold", [1e-9, 0.7, 1 - 1e-9])
def test_cells_over(dtype, threshold):
    maps = torch.tensor(np.random.default_rng(0).normal(size=(2, 7, 11, 8))).to(dtype)
    table = torch.full((1 + 2 * 7 * 11, kernels.CELL_FIELDS), torch.nan)
    kernels.cells_over(maps, threshold, table)
    over = maps[..., 0].double().sigmoid() > threshold
    cells = table[1:][: table[0].view(torch.int32)[0]]
    assert sorted(cells.tolist()) == torch.hstack([over.nonzero(), maps[over].float()]).tolist()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("source", "target", "stride"),
    [
        (torch.uint8, torch.float32, 1),
        (torch.float16, torch.float16, 4),
        (torch.float32, torch.float32, 4),
    ],
)
def test_roi_rotate(seed, source, target, stride):
    chance = np.random.default_rng(seed)
    images = torch.tensor(chance.uniform(0, 255, (3, 17, 23, 2))).to(source)
    boxes = random_boxes(chance, seed, 23 * stride, 17 * stride, 14 * stride)
    owners = chance.integers(0, 3, seed).astype(np.int32)
    starts, widths, length = laid_out([400] if seed == 1 else chance.integers(1, 20, seed))
    strip = torch.full((3, length + 2, 2), torch.nan, dtype=target)
    kernels.roi_rotate(images, stride, *map(torch.tensor, (boxes, owners, starts, widths)), strip)
    expected = np.zeros(strip.shape)
    for box, owner, start, width in zip(boxes, owners, starts, widths, strict=True):
        word = references.sampled_by_torch(images[owner].numpy(), stride, box, 3, width)
        expected[:, start : start + width] = word
    np.testing.assert_allclose(strip, expected, atol=0.15 if target == torch.float16 else 0.02)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_standardise(dtype):
    starts, widths, length = laid_out([7, 1, 40])
    strip = torch.tensor(np.random.default_rng(0).uniform(0, 255, (4, length, 3))).to(dtype)
    expected = strip.double().numpy()
    kernels.standardise(strip, torch.tensor(starts), torch.tensor(widths))
    for span in map(slice, starts, starts + widths):
        expected[:, span] = references.standardised(expected[:, span])
    np.testing.assert_allclose(strip, expected, atol=3e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("seed", range(4))
def test_greedy_ctc(seed, dtype):
    chance = np.random.default_rng(seed)
    starts, steps, length = laid_out([400, 5, 5, 1] if seed == 1 else chance.integers(1, 70, seed))
    logits = torch.tensor(random_logits(chance, length)).to(dtype)
    if seed == 2:  # more classes than threads for a step, and ties between their shares
        logits = logits.repeat(1, 3).round()
    if seed == 1:
        logits[401:406, 0] = 30  # all blanks
        logits[range(407, 412), [2, 2, 0, 2, 2]] = 30  # a repeated letter
    lengths, labels = (torch.full((n,), -1, dtype=torch.int32) for n in (len(starts), length))
    outputs = lengths, labels, torch.zeros(length), torch.zeros(length)
    kernels.greedy_ctc(logits, torch.tensor(starts), torch.tensor(steps), *outputs)
    references.assert_decodes_plainly(logits.numpy(), starts, steps, *(t.numpy() for t in outputs))
    assert seed != 1 or lengths[1:3].tolist() == [0, 2]
