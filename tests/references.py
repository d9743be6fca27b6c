"""Independent, plain versions of the kernels, and random cases to compare them on."""

from itertools import groupby

import numpy as np
import torch
from torch.nn import functional


def random_boxes(chance, count, width, height, largest=40):
    """At any angle, and often partly outside the frame."""
    low, high = [-5, -5, 2, 2, -np.pi], [width + 5, height + 5, 2 * width, largest, np.pi]
    return chance.uniform(low, high, (count, 5)).astype(np.float32)


def laid_out(widths):
    """The starts of words with a gap after each, and the length of it all."""
    widths = np.asarray(widths, np.int32)
    ends = np.cumsum(widths + 1, dtype=np.int32)
    return ends - widths - 1, widths, int(ends[-1]) if len(ends) else 1


def sampled_by_torch(image, stride, box, rows, columns):
    """[rows, columns, C] by `affine_grid` and `grid_sample`, averaged where a word shrinks."""
    x, y, length, size, angle = box.astype(float)
    taps = int(np.clip(np.floor(size / stride / rows + 0.5), 1, 4))
    height, width = stride * np.array(image.shape[:2])
    cos, sin = np.cos(angle), np.sin(angle)
    matrix = [
        [length * cos / width, -size * sin / width, 2 * x / width - 1],
        [length * sin / height, size * cos / height, 2 * y / height - 1],
    ]
    shape = [1, 1, rows * taps, columns * taps]
    grid = functional.affine_grid(torch.tensor([matrix]), shape, align_corners=False)
    planes = torch.tensor(image.astype(float)).permute(2, 0, 1)[None]
    fine = functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    return functional.avg_pool2d(fine, taps)[0].permute(1, 2, 0).numpy()


def standardised(crop):
    centred = crop - crop.mean(axis=(0, 1))
    return centred / (np.sqrt(np.mean(centred**2)) + 2)


def random_logits(chance, steps, classes=6):
    """Few classes and long runs, so that repeats and blanks are common."""
    path = np.repeat(chance.integers(0, classes, steps), chance.integers(1, 4, steps))[:steps]
    logits = chance.normal(0, 1, (steps, classes))
    logits[np.arange(steps), path] += 5
    return logits.astype(np.float32)


def decoded_plainly(logits):
    """The labels, their confidences and their middles."""
    probabilities = torch.tensor(logits).double().softmax(1).numpy()
    labels, confidences, middles, doubt = [], [], [], 1.0
    for label, run in groupby(range(len(logits)), lambda step: probabilities[step].argmax()):
        run = list(run)
        if label:
            labels.append(label)
            confidences.append(probabilities[run, label].max() * doubt)
            middles.append(np.mean(run) + 0.5)
            doubt = 1.0
            continue
        inner = run[run[0] > 0 : len(run) - (run[-1] < len(logits) - 1)]
        if confidences:
            confidences[-1] *= probabilities[inner, 0].prod()
        else:
            doubt = probabilities[inner, 0].prod()
    return labels, confidences, middles


def assert_decodes_plainly(logits, starts, steps, lengths, labels, confidences, positions):
    for start, count, length in zip(starts, steps, lengths, strict=True):
        expected, span = (
            decoded_plainly(logits[start : start + count]),
            slice(start, start + length),
        )
        assert labels[span].tolist() == expected[0]
        np.testing.assert_allclose(confidences[span], expected[1], rtol=2e-3)
        np.testing.assert_allclose(positions[span], expected[2])
