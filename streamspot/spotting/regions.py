"""Parts of an image, as marks on a grid of cells."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats
from streamspot.spotting.tuning import CELL

Marks = NDArray[np.bool_]  # one for each cell


@dataclass(frozen=True)
class Search:
    """Where to look in an image."""

    within: Marks | None = None  # gives only the words whose centres lie in these
    gated: bool = False  # looks closely only at fine detail, and where a smaller copy hints at text


def rescaled(marks: Marks, shape: tuple[int, ...], scale: float) -> Marks:
    """The cells that marks touch, in a copy of this shape whose pixels are `scale` wide."""
    rows, columns = (-(-side // CELL) for side in shape[:2])
    covered = np.zeros((round(rows * scale), round(columns * scale)), np.float32)
    covered[: len(marks), : marks.shape[1]] = marks[: len(covered), : covered.shape[1]]
    return np.asarray(cv2.resize(covered, (columns, rows), interpolation=cv2.INTER_AREA) > 0)


def grown(marks: Marks, cells: int) -> Marks:
    square = np.ones((2 * cells + 1,) * 2, np.uint8)
    return np.asarray(cv2.dilate(marks.view(np.uint8), square)).view(bool)


def groups_of(marks: Marks) -> NDArray[np.int64]:
    """The rectangles around marks that touch each other, in cells, from the smallest."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    groups = stats[1:, :4].astype(np.int64)
    groups = groups[np.argsort(groups[:, 2] * groups[:, 3], kind="stable")]
    groups[:, 2:] += groups[:, :2]
    return groups


def are_marked(points: Floats, marks: Marks) -> NDArray[np.bool_]:
    columns, rows = (points // CELL).astype(int).T
    return np.asarray(marks.take(np.ravel_multi_index((rows, columns), marks.shape, "clip")))


def room_in(marks: Marks) -> float:
    """In pixels: about the side of the largest square that is all marked."""
    framed = cv2.copyMakeBorder(marks.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return 2 * CELL * float(cv2.distanceTransform(framed, cv2.DIST_C, 3).max())
