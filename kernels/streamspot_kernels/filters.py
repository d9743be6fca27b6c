"""The states of Kalman filters, and the readings that each may take.

A state is (x, y, log length, log height, angle), and the speeds of those.
"""

import math

import numpy as np
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel

Floats = NDArray[np.float32]

MAX_LOG_SIZE = 10.0
TAIL = 3  # degrees of freedom of a word's place: a jolt of the camera is rare, but not impossible


@cpu_kernel("f4[:, :]", brief=True)
def state_boxes(values: Floats) -> Floats:
    boxes = values.copy()
    for box in boxes:
        box[2], box[3] = math.exp(box[2]), math.exp(box[3])
    return boxes


@cpu_kernel("f4[:, :], f4[:, :], f4[:, :], b1[:], f4[:, :], f8, f8", brief=True)
def predict(
    values: Floats,
    speeds: Floats,
    drifts: Floats,
    held: NDArray[np.bool_],
    camera: Floats,
    seconds: float,
    slow: float,
) -> None:
    """Fills `drifts` with the speeds that the camera gives. Those that are `held` follow it only
    while that is under `slow` heights a second."""
    (a, b, right), (c, d, down) = camera[0], camera[1]
    for row, value in enumerate(values):
        speed, x, y = speeds[row], value[0], value[1]
        dx, dy = (a - 1) * x + b * y + right, c * x + (d - 1) * y + down
        drifts[row, 0], drifts[row, 1] = dx / seconds, dy / seconds
        if not held[row] or math.hypot(dx, dy) < slow * seconds * math.exp(value[3]):
            value[0], value[1] = x + dx, y + dy
        speed[0], speed[1] = a * speed[0] + b * speed[1], c * speed[0] + d * speed[1]
        value[4] += math.atan2(c, a)
        for field in range(5):
            value[field] += speed[field] * seconds
        for side in (2, 3):
            value[side] = min(max(value[side] + math.log(math.hypot(a, b)), 0), MAX_LOG_SIZE)


@cpu_kernel("f4[:, :], f4[:, :], intp[:], f4[:, :], f4[:, :], f4[:]", brief=True)
def correct(
    values: Floats,
    speeds: Floats,
    rows: NDArray[np.intp],
    boxes: Floats,
    gains: Floats,
    weights: Floats,
) -> None:
    """`gains` are of the centre and its speed, and then of the rest and its speed."""
    for index, row in enumerate(rows):
        value, speed, weight = values[row], speeds[row], weights[index]
        # A word read the other way round has turned over, not moved.
        value[4] += math.pi * round((boxes[index, 4] - value[4]) / math.pi)
        for field in range(5):
            seen = math.log(boxes[index, field]) if field in (2, 3) else boxes[index, field]
            residual, first = weight * (seen - value[field]), 0 if field < 2 else 2
            value[field] += gains[index, first] * residual
            speed[field] *= 1 if field < 2 else weight
            speed[field] += gains[index, first + 1] * residual
        value[4] = (value[4] + math.pi) % math.tau - math.pi


@cpu_kernel("f4[:, :], f4[:], f4[:], f4[:, :], f8, f8", brief=True)
def candidates(
    places: Floats, spreads: Floats, reaches: Floats, boxes: Floats, growth: float, turn: float
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats, Floats]:
    """The pairs of a place and a box within its reach, and within these limits on the logarithm
    of their ratio of heights and the sine of their angle.

    Gives their indices, their distances and their costs. Distances are in the place's heights, as
    `spreads` and `reaches` are, and a part of a word is at no distance from it.
    """
    found = []
    for row, old in enumerate(places):
        cos, sin = math.cos(old[4]), math.sin(old[4])
        for column, new in enumerate(boxes):
            dx, dy = new[0] - old[0], new[1] - old[1]
            overhang = max(abs(dx * cos + dy * sin) - abs(new[2] - old[2]) / 2, 0)
            distance = math.sqrt(overhang**2 + (dy * cos - dx * sin) ** 2) / old[3]
            if distance < reaches[row] and abs(math.sin(new[4] - old[4])) < turn:
                taller, longer = abs(math.log(new[3] / old[3])), abs(math.log(new[2] / old[2]))
                unlikely = TAIL / 2 * math.log1p((distance / spreads[row]) ** 2 / TAIL)
                if taller < growth:
                    found.append((row, column, distance, unlikely + taller + longer))
    indices, values = np.empty((2, len(found)), np.intp), np.empty((2, len(found)), np.float32)
    for index, pair in enumerate(found):
        indices[0, index], indices[1, index], values[0, index], values[1, index] = pair
    return indices[0], indices[1], values[0], values[1]
