"""Tells a part of a word from a whole one."""

import math

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from streamspot.geometry import Floats

# In word heights. A word may be cut between two letters, so a gap at the edge proves nothing.
EDGE_GAP, STILL_EDGE_GAP = 0.3, 0.03
MIN_LIKENESS = 60


def is_cut_off(
    boxes: Floats, width: int, height: int, still: NDArray[np.bool_] | bool = False
) -> NDArray[np.bool_]:
    """Which boxes may go on beyond the frame. One that stands `still` will get no better view."""
    x, y, length, size, angle = boxes.T
    cos, sin = np.abs(np.cos(angle)), np.abs(np.sin(angle))
    ends = length / 2 + size * np.where(still, STILL_EDGE_GAP, EDGE_GAP)
    sides = size * np.where(still, 0.35, 0.5)
    reach_x = np.maximum(ends * cos, sides * sin + 0.4 * length * cos)
    reach_y = np.maximum(ends * sin, sides * cos + 0.4 * length * sin)
    return (np.minimum(x, width - x) < reach_x) | (np.minimum(y, height - y) < reach_y)


def whole_box(part: str, box: Floats, word: str, expected: Floats, spread: float) -> Floats | None:
    """The whole word's box, if `part` is a piece of `word` that lies where that piece should."""
    x, y, length, _, _ = box.tolist()
    expected_x, expected_y, full_length, height, angle = expected.tolist()
    if len(part) >= len(word) or length > full_length - 0.25 * height:
        return None
    found = fuzz.partial_ratio_alignment(part, word, score_cutoff=MIN_LIKENESS)
    if found is None:
        return None
    middle = (found.dest_start + found.dest_end) / (2 * len(word)) - 0.5
    side = (found.dest_end == len(word)) - (found.dest_start == 0)
    offset = side * (full_length - length) / 2 if side else middle * full_length
    cos, sin = math.cos(angle), math.sin(angle)
    seen_offset = (x - expected_x) * cos + (y - expected_y) * sin
    if abs(seen_offset - offset) > height * (0.25 + 2 * spread):
        return None
    return np.array([x - offset * cos, y - offset * sin, full_length, height, angle], np.float32)
