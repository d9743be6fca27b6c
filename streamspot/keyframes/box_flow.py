"""Where the words of one picture are in another: with the camera, or else by optical flow."""

from collections.abc import Sequence

import numpy as np

from streamspot.geometry import Floats
from streamspot.keyframes.cached_word import CachedWord
from streamspot.keyframes.pyramid import Pyramid, flow
from streamspot.keyframes.templates import changes
from streamspot.keyframes.tuning import (
    FLOW_SIDE,
    MOVES_ON,
    NEAR,
    SETS_OFF,
    STANDING_FRAMES,
    UNMOVED,
)

REACH = 0.3  # of a box's length, from its centre to the outer points


def followed(
    words: Sequence[CachedWord], boxes: Floats, expected: Floats, before: Pyramid, after: Pyramid
) -> Floats:
    """`boxes` are the words' in `before`, and `expected` is where the camera takes them."""
    templates = np.array([word.template for word in words])
    stay = changes(templates, after, expected).mean(axis=1)
    rows = np.flatnonzero((stay > UNMOVED) & [word.is_legible() for word in words])
    found = expected.copy()
    if len(rows):
        found[rows] = flowed(boxes[rows], expected[rows], before, after)
        rows = np.flatnonzero(have_moved(expected, found))
    if len(rows):
        stood = np.array([words[row].stood >= STANDING_FRAMES for row in rows.tolist()])
        go = changes(templates[rows], after, found[rows]).mean(axis=1)
        dragged = rows[go > np.minimum(stay[rows], np.where(stood, SETS_OFF, MOVES_ON))]
        found[dragged] = expected[dragged]
    return found


def have_moved(boxes: Floats, others: Floats) -> np.ndarray:
    return np.asarray(np.abs(others - boxes).max(axis=1) > NEAR * boxes[:, 3])


def flowed(boxes: Floats, expected: Floats, before: Pyramid, after: Pyramid) -> Floats:
    """The expected boxes, moved by the median flow of three points on each. One grows only as far
    as both of its halves do, since a cover drags one end along."""
    points, guesses = _points_on(np.concatenate([boxes, expected])).reshape(2, -1, 2)
    moved, good = flow(before, after, before.index_for(FLOW_SIDE), points, guesses)
    shifts = ((moved - guesses) * good[:, None]).reshape(-1, 3, 2)
    found = expected.copy()
    found[:, :2] += np.sort(shifts, axis=1)[:, 1]
    axis = np.column_stack([np.cos(boxes[:, 4]), np.sin(boxes[:, 4])])
    halves = np.diff((shifts * axis[:, None]).sum(axis=2), axis=1)
    agreed = halves.min(axis=1).clip(0) + halves.max(axis=1).clip(None, 0)
    growth = agreed / (REACH * boxes[:, 2])
    found[:, 2:4] *= 1 + growth.clip(-0.1, 0.1)[:, None]
    return found


def _points_on(boxes: Floats) -> Floats:
    reach = REACH * boxes[:, 2:3] * np.column_stack([np.cos(boxes[:, 4]), np.sin(boxes[:, 4])])
    return np.stack([boxes[:, :2] - reach, boxes[:, :2], boxes[:, :2] + reach], 1)
