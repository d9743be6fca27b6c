"""What a batch of crops holds: synthetic words, real ones, and crops without text."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamspot.spotting.strip import CROP_HEIGHT, SIDE_MARGIN, STEP, STRETCH, TOP_MARGIN
from streamspot.training.chance import Dice
from streamspot.training.fonts import CAP_HEIGHT
from streamspot.training.photos import BOX_HEIGHT, CUTOUT_MARGIN, Photos
from streamspot.training.typeset import Lines, Style, Typesetter

EMPTY_SHARE, UNREAD_SHARE, TURNED_SHARE = 0.015, 0.015, 0.025
VALID_WHEN_TURNED = set("0689HIMNOSWXZbdlnopqsuxz1.,'-:/|()[]<>=+*#%$ ")
# Each new shape costs the convolution library a compilation.
WIDTHS = (32, 48, 64, 80, 96, 112, 128, 160, 192, 240, 320)
BETWEEN_WIDTHS = [(narrow * wide) ** 0.5 for narrow, wide in pairwise(WIDTHS)]


@dataclass(frozen=True)
class CropPlan:
    """Crops come in this order: `empty` backgrounds, written lines, and real cutouts."""

    width: int
    empty: int
    lines: Lines | None  # each with a word before and after it, which may be empty
    last_words: NDArray[np.int64]  # in each line, the last that belongs to the crop
    cutouts: NDArray[np.int64]
    turned: NDArray[np.int64]
    texts: list[str]


class _Order(NamedTuple):
    text: str
    aspect: float
    style: Style | None = None
    cutout: int | None = None


class CropPlanner:
    def __init__(
        self, typesetter: Typesetter, photos: Photos, real_share: float, columns: int, parts: int
    ) -> None:
        """A plan is for `parts` batches of words of like width, each about `columns` wide."""
        self.typesetter, self.photos, self.real_share = typesetter, photos, real_share
        self.columns, self.parts = columns, parts
        self._waiting: dict[int, list[_Order]] = defaultdict(list)

    def plan(self, seed: int) -> CropPlan:
        dice = Dice(seed)
        while True:
            order = self._order(dice)
            # A long line costs as much as several words, and signs have few of them.
            if (width := _width(order)) and dice.random() < (130 / width) ** 1.5:
                self._waiting[width].append(order)
                if (
                    len(self._waiting[width])
                    >= self.columns // max(width, 64) // 8 * 8 * self.parts
                ):
                    return self._planned(self._waiting.pop(width), width, dice)

    def _order(self, dice: Dice) -> _Order:
        typesetter, kind = self.typesetter, dice.random()
        if kind < EMPTY_SHARE:
            return _Order("", dice.uniform(0.6, 5))
        if self.photos.words and kind < EMPTY_SHARE + self.real_share:
            index = dice.randrange(len(self.photos.words))
            aspect = (int(self.photos.cutout_widths[index]) - 2 * CUTOUT_MARGIN) / BOX_HEIGHT
            aspect *= dice.log_uniform(0.82, 1.36)
            return _Order(self.photos.words[index], aspect, cutout=index)
        unread = typesetter.unread_style(dice) if kind > 1 - UNREAD_SHARE else None
        style = unread or typesetter.style(dice)
        words = 1 if dice.random() < 0.87 else dice.choice([2, 2, 3])
        # The detector runs short words together most often.
        drafts = [
            [typesetter.word(style, dice) for _ in range(min(words, 2))] for _ in range(words)
        ]
        text = " ".join(min(choices, key=len) for choices in drafts)
        aspect = typesetter.length(text, style) / (1.3 * CAP_HEIGHT)
        return _Order(text, aspect * dice.log_uniform(0.58, 1.42), style)

    def _planned(self, orders: list[_Order], width: int, dice: Dice) -> CropPlan:
        typesetter = self.typesetter
        written = [(order.text, order.style) for order in orders if order.style]
        real = [order for order in orders if order.cutout is not None]
        empty = len(orders) - len(written) - len(real)
        texts = [text * typesetter.fonts[style.font].is_text for text, style in written]
        texts = [""] * empty + texts + [order.text for order in real]

        def neighbour(style: Style) -> str:
            return typesetter.word(style, dice)[:1] if dice.random() < 0.35 else ""

        lines = [f"{neighbour(style)} {text} {neighbour(style)}" for text, style in written]
        # An upside-down word reads as nothing, which is how the reader settles directions.
        turned = {
            index
            for index, text in enumerate(texts)
            if dice.random() < TURNED_SHARE and not VALID_WHEN_TURNED.issuperset(text)
        }
        return CropPlan(
            width,
            empty,
            typesetter.lines(lines, [style for _, style in written]) if written else None,
            np.array([text.count(" ") + 1 for text, _ in written], np.int64),
            np.array([order.cutout for order in real], np.int64),
            np.array(sorted(turned), np.int64),
            ["" if index in turned else text for index, text in enumerate(texts)],
        )


def _width(order: _Order) -> int | None:
    natural = STRETCH * CROP_HEIGHT * (order.aspect + 2 * SIDE_MARGIN) / (1 + 2 * TOP_MARGIN)
    # CTC takes a step for each character, and a blank between equal ones.
    steps = len(order.text) + sum(first == second for first, second in pairwise(order.text))
    wide_enough = (w for w in WIDTHS[bisect(BETWEEN_WIDTHS, natural) :] if w >= STEP * (steps + 2))
    return next(wide_enough, None)
