"""Joins the pieces into which the detector sometimes breaks a word."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats
from streamspot.spotting.tuning import PIECE_GROWTH, PIECE_OFFSET, PIECE_OVERLAP, PIECE_TURN
from streamspot_kernels.lines import in_line, united


class Joining(NamedTuple):
    """Which boxes in a line belong together."""

    overlap: float  # at least, in heights; a negative one allows a gap
    growth: float = PIECE_GROWTH  # the ratio of their heights, at most


WORD_PIECES = Joining(PIECE_OVERLAP)


def joined(detections: Floats, joining: Joining = WORD_PIECES) -> Floats:
    """Rows of (box, score, chance of reading backwards), with one for each run of pieces."""
    runs = runs_of(links(detections, joining))
    if not runs:
        return detections
    alone = np.delete(detections, np.concatenate(runs), axis=0)
    return np.vstack([alone, *(whole(detections[run]) for run in runs)])


def links(detections: Floats, joining: Joining) -> NDArray[np.bool_]:
    """[N, N]: which lie in line, and belong together."""
    limits = joining.overlap, PIECE_OFFSET, joining.growth, PIECE_TURN
    return np.asarray(in_line(np.array(detections, np.float32, order="C"), *map(float, limits)))


def runs_of(linked: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """Linked groups of two or more. Importing SciPy's would slow `spot`'s start."""
    firsts, seconds = (indices.tolist() for indices in linked.nonzero())
    pairs = [
        (first, second) for first, second in zip(firsts, seconds, strict=True) if first < second
    ]
    run = np.arange(len(linked))
    for first, second in pairs:
        run[run == run[second]] = run[first]
    return [(run == each).nonzero()[0] for each in sorted({run[first] for first, _ in pairs})]


def whole(pieces: Floats) -> Floats:
    return np.asarray(united(np.array(pieces, np.float32, order="C")))
