"""Pairs tracks with a frame's readings, on position, size and text together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz
from scipy.optimize import linear_sum_assignment

from streamspot.geometry import Floats
from streamspot.spotting.readings import Reading
from streamspot.tracking.tuning import (
    ANNOUNCED_BONUS,
    IN_PLACE,
    MAX_COST,
    MAX_GROWTH,
    MAX_LEAP,
    MAX_TURN,
    MIN_REACH,
    MIN_SPREAD,
    REACH_SPREADS,
    SAME_TEXT,
    SIMILAR_SPREADS,
    SIMILAR_TEXT,
    SURE_TEXT_COST,
    TEXT_COST,
)
from streamspot_kernels.filters import candidates

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Expected:
    """What the tracks predict."""

    boxes: Floats
    spreads: Floats  # in word heights
    texts: Sequence[str]
    new: NDArray[np.bool_]  # seen only once
    announced: Sequence[bool]


def match(
    expected: Expected, readings: Sequence[Reading], boxes: Floats, frame_side: int
) -> tuple[Indices, Indices]:
    """The indices of the paired tracks and readings."""
    reaches = np.maximum(REACH_SPREADS * expected.spreads, MIN_REACH)
    reaches = np.maximum(reaches, MAX_LEAP * frame_side / expected.boxes[:, 3] * expected.new)
    spreads = np.hypot(expected.spreads, MIN_SPREAD)
    pairs = candidates(expected.boxes, spreads, reaches, boxes, MAX_GROWTH, MAX_TURN)
    costs = np.full((len(expected.boxes), len(boxes)), MAX_COST, np.float32)
    spread_of = spreads.tolist()
    for row, column, distance, cost in zip(*(each.tolist() for each in pairs), strict=True):
        likeness = _likeness(expected.texts[row], readings[column].text)
        is_near = distance < SIMILAR_SPREADS * spread_of[row] and likeness >= SIMILAR_TEXT
        if distance < IN_PLACE or is_near or likeness >= SAME_TEXT:
            cost += math.log(spread_of[row] / MIN_SPREAD)
            cost += (1 - likeness) * (TEXT_COST + SURE_TEXT_COST * readings[column].confidence)
            costs[row, column] = min(cost - ANNOUNCED_BONUS * expected.announced[row], MAX_COST)
    rows, columns = linear_sum_assignment(costs)
    paired = costs[rows, columns] < MAX_COST
    return rows[paired], columns[paired]


@lru_cache(maxsize=1 << 14)
def _likeness(text: str, other: str) -> float:
    return fuzz.ratio(text, other, processor=str.casefold) / 100
