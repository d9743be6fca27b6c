"""Pairs tracks with a frame's readings, on position, size and text together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from scipy.optimize import linear_sum_assignment

from streamspot.geometry import Floats

Indices = NDArray[np.intp]

MAX_COST = 12.0
SAME_TEXT = 0.7  # likeness from which two readings are taken for one word
MAX_LEAP = 0.2  # of the frame's longer side: how far a new word may move before its speed is known


@dataclass(frozen=True)
class Expected:
    """What the tracks predict."""

    boxes: Floats
    spreads: Floats  # in word heights
    texts: Sequence[str]
    new: NDArray[np.bool_]  # seen only once
    announced: NDArray[np.bool_]


def match(
    expected: Expected, boxes: Floats, texts: Sequence[str], confidences: Floats, frame_side: int
) -> tuple[Indices, Indices]:
    """The indices of the paired tracks and readings."""
    height = expected.boxes[:, 3]
    reach = height * np.maximum(2.5, 4 * expected.spreads)
    reach = np.where(expected.new, np.maximum(reach, MAX_LEAP * frame_side), reach)
    window = (reach + expected.boxes[:, 2] / 2)[:, None]
    track, reading = np.nonzero(
        (np.abs(expected.boxes[:, :1] - boxes[:, 0]) < window)
        & (np.abs(expected.boxes[:, 1:2] - boxes[:, 1]) < window)
    )
    if not len(track):
        return track, reading

    old, new = expected.boxes[track].T, boxes[reading].T
    dx, dy, cos, sin = new[0] - old[0], new[1] - old[1], np.cos(old[4]), np.sin(old[4])
    along, across = np.abs(dx * cos + dy * sin), np.abs(dy * cos - dx * sin)
    # A part of a word has its centre elsewhere, so only the overhang counts in full.
    overhang = np.maximum(along - np.abs(new[2] - old[2]) / 2, 0.15 * along)
    distance = np.hypot(overhang, across)
    growth, stretch = np.abs(np.log(new[3] / old[3])), np.abs(np.log(new[2] / old[2]))
    turn = np.abs(np.sin(new[4] - old[4]))
    in_place = (across < 0.5 * old[3]) & (overhang < np.maximum(0.6 * old[3], 0.3 * old[2]))

    pairs = [expected.texts[i] for i in track.tolist()], [texts[i] for i in reading.tolist()]
    likeness = process.cpdist(*pairs, scorer=fuzz.ratio, processor=str.casefold) / 100
    spread = np.hypot(expected.spreads[track], 0.15)
    # Heavy tails: a jolt of the camera is rare, but far from impossible.
    cost = 1.5 * np.log1p((distance / (spread * old[3])) ** 2 / 3) + np.log(spread / 0.15)
    cost += 3 * growth + stretch + 2 * turn - 1.5 * expected.announced[track]
    cost += (1 - likeness) * (2 + 4 * confidences[reading])
    near = (distance < reach[track]) & (likeness >= SAME_TEXT)
    near |= (distance < 3 * spread * old[3]) & (likeness >= 0.45)
    allowed = (in_place | near) & (growth < 0.7) & (turn < 0.75) & (cost < MAX_COST)

    costs = np.full((len(expected.boxes), len(boxes)), MAX_COST, np.float32)
    costs[track[allowed], reading[allowed]] = cost[allowed]
    rows, columns = linear_sum_assignment(costs)
    paired = costs[rows, columns] < MAX_COST
    return rows[paired], columns[paired]
