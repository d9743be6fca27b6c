"""Places labels so that they cover neither words nor each other.

The page has the same rule in web/page/labels.js, and a test compares the two.
"""

from collections.abc import Sequence

import numpy as np

Bounds = tuple[float, float, float, float]  # left, top, right, bottom

MAX_LETTERS = 32
MARGIN = 2  # pixels around a word or a label
# Above and below a word, flush with either end, then beside it, then at its corners. Each is
# where on the word, where on the label, and the way out, as fractions of x and of y.
SIDES = [
    ((0, 0), (0, 1), (0, -1)),
    ((0, 1), (0, 0), (0, 1)),
    ((1, 0), (1, 1), (0, -1)),
    ((1, 1), (1, 0), (0, 1)),
    ((1, 0.5), (0, 0.5), (1, 0)),
    ((0, 0.5), (1, 0.5), (-1, 0)),
    ((1, 0), (0, 1), (1, -1)),
    ((0, 0), (1, 1), (-1, -1)),
    ((1, 1), (0, 0), (1, 1)),
    ((0, 1), (1, 0), (-1, 1)),
]
RINGS = 6  # each is one label's height further out
_ON_WORD, _ON_LABEL, _OUTWARDS = np.tile(np.array(SIDES), (RINGS, 1, 1)).transpose(1, 0, 2)
_RING = np.repeat(np.arange(RINGS), len(SIDES))[:, None]


class LabelLayout:
    """The oldest word chooses first. A label keeps its place for as long as that is free."""

    def __init__(self) -> None:
        self._places: dict[int, int] = {}

    def place(
        self,
        ids: Sequence[int],
        quads: np.ndarray,
        widths: Sequence[float],
        height: float,
        picture: tuple[int, int],
    ) -> list[Bounds | None]:
        """Each word's label, or None where there is no room near it."""
        lows, highs = quads.min(axis=1), quads.max(axis=1)
        taken = np.hstack([lows, highs])
        before, self._places = self._places, {}
        labels: list[Bounds | None] = [None] * len(ids)
        away = _OUTWARDS * (MARGIN + _RING * (height + MARGIN))
        for index in np.argsort(ids).tolist():
            size = np.array([widths[index], height])
            starts = lows[index] + _ON_WORD * (highs[index] - lows[index]) - _ON_LABEL * size + away
            starts = np.maximum(0, np.minimum(starts, picture - size))
            left, top, right, bottom = np.hstack([starts, starts + size]).T[..., None]
            covers = (left < taken[:, 2] + 1) & (right > taken[:, 0] - 1)
            covers &= (top < taken[:, 3] + 1) & (bottom > taken[:, 1] - 1)
            free = np.flatnonzero(~covers.any(axis=1)).tolist()
            if free:
                place = before[ids[index]] if before.get(ids[index]) in free else free[0]
                self._places[ids[index]] = place
                x, y = starts[place].tolist()
                labels[index] = label = x, y, x + widths[index], y + height
                taken = np.vstack([taken, label])
        return labels


def leader(label: Bounds, quad: np.ndarray) -> np.ndarray:
    """The ends of a line from a label to the nearest corner of its word."""
    starts = np.clip(quad, label[:2], label[2:])
    nearest = np.linalg.norm(quad - starts, axis=1).argmin()
    return np.array([starts[nearest], quad[nearest]])


def shortened(text: str) -> str:
    return text if len(text) <= MAX_LETTERS else f"{text[: MAX_LETTERS - 1]}…"
