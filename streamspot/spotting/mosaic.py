"""Lays the marked parts of an image side by side, so that the detector skips the rest."""

from typing import NamedTuple

import numpy as np

from streamspot.geometry import Pixels
from streamspot.spotting.regions import Marks, groups_of
from streamspot.spotting.tuning import CELL, CONTEXT
from streamspot_kernels.packing import cover, pack

# Pages have one width and few heights: each new shape costs a runtime a compilation, and memory.
PAGE_WIDTH, MAX_PAGE_HEIGHT, PAGE_UNIT = 512, 768, 64
PAGE_COST = 96 * PAGE_WIDTH  # of a call to the detector, in the pixels that would take as long
MIN_TALLEST = 128
GREY = 128  # as the network pads


class Piece(NamedTuple):
    """A rectangle of the image, and where its top left corner lies on a page."""

    left: int
    top: int
    width: int
    height: int
    x: int
    y: int


class Page(NamedTuple):
    height: int
    pieces: list[Piece]

    def drawn(self, image: Pixels) -> Pixels:
        """Each piece has some of its surroundings, which also keep it apart from the next."""
        page = np.full((self.height, PAGE_WIDTH, 3), GREY, np.uint8)
        for left, top, width, height, x, y in self.pieces:
            above, beside = min(top, CONTEXT), min(left, CONTEXT)
            part = image[
                top - above : top + height + CONTEXT, left - beside : left + width + CONTEXT
            ]
            page[y - above :, x - beside :][: len(part), : part.shape[1]] = part
        return page


def pages_for(marks: Marks) -> list[Page] | None:
    """None if searching the whole image is as cheap."""
    border, width, height = (n // CELL for n in (2 * CONTEXT, PAGE_WIDTH, MAX_PAGE_HEIGHT))
    marked, groups = int(np.count_nonzero(marks)), groups_of(marks)
    # A tall piece would leave the page beside it empty, unless there is much else.
    # But a column of letters is found only whole.
    across, down = (groups[:, 2:] - groups[:, :2]).T
    column = down[down > 2 * across].max(initial=0) + border
    tallest = min(max(2 * marked // width, MIN_TALLEST // CELL, int(column)), height)
    spans = np.vstack([groups, np.empty((marked, 4), np.int64)])
    count = cover(marks.copy(), spans, len(groups), border, width - border, tallest - border)
    spans = spans[-count:]
    spans[:, 2:] -= spans[:, :2]
    spans = spans[np.lexsort((-spans[:, 2], -spans[:, 3]))]
    places = pack(spans[:, 2:] + border, width, height)
    table = np.hstack([spans * CELL, places[:, 1:] * CELL + CONTEXT])
    pages = []
    for number in range(places[:, 0].max() + 1):
        pieces = [Piece(*row) for row in table[places[:, 0] == number].tolist()]
        bottom = max(piece.y + piece.height for piece in pieces) + CONTEXT
        pages.append(Page(-(-bottom // PAGE_UNIT) * PAGE_UNIT, pieces))
    cost = sum(page.height * PAGE_WIDTH + PAGE_COST for page in pages)
    return pages if cost < marks.size * CELL**2 else None
