"""Where the words of one picture are in another: with the camera, or else by optical flow."""

from collections.abc import Sequence

import numpy as np

from streamspot.geometry import Floats
from streamspot.keyframes.cached_word import CachedWord
from streamspot.keyframes.pyramid import Pyramid, flow
from streamspot.keyframes.tuning import (
    FLOW_SIDE,
    MOVES_ON,
    NEAR,
    SETS_OFF,
    STANDING_FRAMES,
    UNMOVED,
)
from streamspot_kernels.motion import differ, points_on, shifted
from streamspot_kernels.templates import changes_from


def followed(
    words: Sequence[CachedWord], boxes: Floats, expected: Floats, before: Pyramid, after: Pyramid
) -> tuple[Floats, list[int]]:
    """Their boxes in `after`, and the indices of those that have moved on their own.

    `boxes` are the words' in `before`, and `expected` is where the camera takes them.
    """
    templates = np.array([word.template for word in words])
    stay = changes_from(templates, after.half, expected)[0].tolist()
    rows = [row for row, word in enumerate(words) if stay[row] > UNMOVED and word.is_legible()]
    if not rows:
        return expected, []
    places, guesses, moved = expected.copy(), expected[rows], []
    found = flowed(boxes[rows], guesses, before, after)
    go = changes_from(templates[rows], after.half, found)[0].tolist()
    for index, has_moved in enumerate(differ(guesses, found, NEAR).tolist()):
        row = rows[index]
        limit = SETS_OFF if words[row].stood >= STANDING_FRAMES else MOVES_ON
        if not has_moved or go[index] <= min(stay[row], limit):
            places[row] = found[index]
            moved += [row] * has_moved
    return places, moved


def flowed(boxes: Floats, expected: Floats, before: Pyramid, after: Pyramid) -> Floats:
    """The expected boxes, moved by the flow of three points on each."""
    guesses = points_on(expected)
    moved, good = flow(before, after, before.index_for(FLOW_SIDE), points_on(boxes), guesses)
    return np.asarray(shifted(expected, (moved - guesses) * good[:, None]))
