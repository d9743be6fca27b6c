"""Groups lines into signs: the writing that belongs together on one surface."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from streamspot.geometry import Floats, Pixels, boxes_of, enclosing, quad_points, quads_of
from streamspot.messages import Line, Sign, Word
from streamspot.pixels import rgb_of
from streamspot.spotting.text.lines import lines_of
from streamspot.spotting.text.pieces import runs_of
from streamspot.spotting.text.surfaces import are_parted, gaps_between
from streamspot.spotting.tuning import LINE_TURN, SIGN_GAP, SIGN_HEIGHT_RATIO, SURFACE_GAP


def signs_of(words: Sequence[Word], image: ArrayLike | None = None) -> list[Sign]:
    """The signs that words form. Their `lines` are places in `lines_of(words, image)`.

    With the image, lines may stand further apart, and two panels stay two signs.
    """
    pixels = None if image is None else rgb_of(image)
    return signs_in(lines_of(words, pixels), pixels)


def signs_in(lines: Sequence[Line], pixels: Pixels | None) -> list[Sign]:
    boxes = boxes_of(np.array([line.quad for line in lines], np.float32).reshape(-1, 4, 2))
    return [
        Sign(
            " ".join(lines[index].text for index in group),
            round(math.prod(lines[index].confidence for index in group), 3),
            quad_points(quads_of(enclosing(boxes[group])[None]))[0],
            tuple(group),
        )
        for group in groups_of(boxes, pixels)
    ]


def groups_of(lines: Floats, image: Pixels | None) -> list[list[int]]:
    """The indices of each sign's lines, in the sign's own reading order."""
    reach = lines[:, 2] / 2 + (SURFACE_GAP + 1) * lines[:, 3]
    distances = np.abs(lines[:, None, :2] - lines[:, :2]).max(axis=2, initial=0)
    first, second = np.nonzero(np.triu(distances < reach + reach[:, None], 1))
    gaps, facing = gaps_between(lines[first], lines[second])
    lower, taller = np.sort([lines[first, 3], lines[second, 3]], axis=0)
    near = facing & (gaps[:, 2] < (SIGN_GAP if image is None else SURFACE_GAP) * taller)
    near &= taller < SIGN_HEIGHT_RATIO * lower
    near &= np.cos(lines[first, 4] - lines[second, 4]) > math.cos(LINE_TURN)
    if image is not None:
        near[near] = ~are_parted(image, lines[first[near]], lines[second[near]])
    linked = np.zeros((len(lines), len(lines)), bool)
    linked[first[near], second[near]] = True
    groups = [in_order(run.tolist(), lines) for run in runs_of(linked)]
    grouped = {index for group in groups for index in group}
    groups += [[index] for index in range(len(lines)) if index not in grouped]
    return sorted(groups, key=min)


def in_order(group: list[int], lines: Floats) -> list[int]:
    """Row by row, also on a sign that is turned."""
    angle = enclosing(lines[group])[4]
    along = lines[:, 0] * np.cos(angle) + lines[:, 1] * np.sin(angle)
    down = lines[:, 1] * np.cos(angle) - lines[:, 0] * np.sin(angle)
    rows: list[list[int]] = []
    for index in sorted(group, key=lambda index: down[index]):
        if not rows or down[index] - down[rows[-1][0]] > lines[rows[-1][0], 3] / 2:
            rows.append([])
        rows[-1].append(index)
    return [index for row in rows for index in sorted(row, key=lambda index: along[index])]
