"""Box decoding: each connected patch of the score map votes for one rotated box."""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel

# The channels of the detector's maps. Edges are log distances, in the frame of the word's axis.
SCORE, LEFT, TOP, RIGHT, BOTTOM, AXIS_COS, AXIS_SIN, REVERSED = range(8)
MAP_CHANNELS = 8
STRIDE = 4
EDGE_UNIT = 8.0
MAX_LOG_EDGE = 6.0
# An axis lies in [AXIS_START, AXIS_START + π). The seam is at an angle that signs seldom have.
AXIS_START = -math.pi / 3
# With the diagonals, or a thin word that runs along one would fall apart.
NEIGHBOURS = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))


@register_jitable
def sigmoid(logit: float) -> float:
    return 1.0 / (1.0 + math.exp(-max(logit, -30.0)))


@register_jitable
def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


@register_jitable
def edge_distance(log_distance: float) -> float:
    return EDGE_UNIT * math.exp(min(log_distance, MAX_LOG_EDGE))


@register_jitable
def axis_angle(cos_double: float, sin_double: float) -> float:
    angle = math.atan2(sin_double, cos_double) / 2
    return angle + math.pi if angle < AXIS_START else angle


@register_jitable
def patch_box(
    maps: NDArray[np.float32], cells: NDArray[np.int32]
) -> tuple[float, float, float, float, float, float, float]:
    """The box, mean score and chance of reading backwards that `cells` (row, column) vote for."""
    total = cos_double = sin_double = backwards = height = 0.0
    for index in range(len(cells)):
        cell = maps[cells[index, 0], cells[index, 1]]
        score = sigmoid(cell[SCORE])
        total += score
        cos_double += score * cell[AXIS_COS]
        sin_double += score * cell[AXIS_SIN]
        backwards += score * cell[REVERSED]
        height += score * (edge_distance(cell[TOP]) + edge_distance(cell[BOTTOM]))
    angle, height = axis_angle(cos_double, sin_double), height / total + 1e-3
    cos, sin = math.cos(angle), math.sin(angle)

    left = right = top = bottom = left_total = right_total = 0.0
    first, last = math.inf, -math.inf
    for index in range(len(cells)):
        x, y = (cells[index, 1] + 0.5) * STRIDE, (cells[index, 0] + 0.5) * STRIDE
        first, last = min(first, x * cos + y * sin), max(last, x * cos + y * sin)
    for index in range(len(cells)):
        cell = maps[cells[index, 0], cells[index, 1]]
        x, y = (cells[index, 1] + 0.5) * STRIDE, (cells[index, 0] + 0.5) * STRIDE
        along, across = x * cos + y * sin, y * cos - x * sin
        score = sigmoid(cell[SCORE])
        # A word's ends are seen best from the cells near them.
        left_weight = score / (0.5 + (along - first) / height) ** 3
        right_weight = score / (0.5 + (last - along) / height) ** 3
        left += left_weight * (along - edge_distance(cell[LEFT]))
        right += right_weight * (along + edge_distance(cell[RIGHT]))
        left_total += left_weight
        right_total += right_weight
        top += score * (across - edge_distance(cell[TOP]))
        bottom += score * (across + edge_distance(cell[BOTTOM]))
    left, right = min(left / left_total, first - 1), max(right / right_total, last + 1)
    along, across = (left + right) / 2, (top + bottom) / (2 * total)
    x, y = along * cos - across * sin, along * sin + across * cos
    return x, y, right - left, height, angle, total / len(cells), sigmoid(backwards / total)


@cpu_kernel()
def decode_boxes(maps: NDArray[np.float32], threshold: float) -> NDArray[np.float32]:
    """Maps [H, W, MAP_CHANNELS] to rows of (box, score, chance that it reads backwards)."""
    rows, columns = maps.shape[:2]
    unvisited = maps[:, :, SCORE] > logit(threshold)
    cells = np.empty((unvisited.sum(), 2), np.int32)
    found = []
    for seed_row in range(rows):
        for seed_column in range(columns):
            if not unvisited[seed_row, seed_column]:
                continue
            unvisited[seed_row, seed_column] = False
            cells[0, 0], cells[0, 1] = seed_row, seed_column
            done, count = 0, 1
            while done < count:
                for down, rightward in NEIGHBOURS:
                    row, column = cells[done, 0] + down, cells[done, 1] + rightward
                    if 0 <= row < rows and 0 <= column < columns and unvisited[row, column]:
                        unvisited[row, column] = False
                        cells[count, 0], cells[count, 1] = row, column
                        count += 1
                done += 1
            found.append(patch_box(maps, cells[:count]))
    detections = np.empty((len(found), 7), np.float32)
    for index, detection in enumerate(found):
        for field in range(7):
            detections[index, field] = detection[field]
    return detections
