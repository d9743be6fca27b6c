"""What a batch of crops holds: synthetic words, real ones, and crops without text."""

import string
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats, Pixels, boxes_of
from streamspot.spotting.strip import CROP_HEIGHT, SIDE_MARGIN, STEP, STRETCH, TOP_MARGIN
from streamspot.spotting.text.alphabet import UNKNOWN
from streamspot.training.data.photos import BOX_HEIGHT, CUTOUT_HEIGHT, CUTOUT_MARGIN, Photos, cutout
from streamspot.training.synthesis.glyphs import CAP_HEIGHT
from streamspot.training.synthesis.objects import drawn_object
from streamspot.training.synthesis.rng import Rng
from streamspot.training.synthesis.typeset import Lines, Style, Typesetter

EMPTY_SHARE, UNREAD_SHARE = 0.012, 0.01
RARE_SHARE = 0.2  # of written words
SHORT_WORDS = "a an at be by do in is it of on or to up no the for and not".split()  # noqa: SIM905
TURNED_SHARE, MIRRORED_SHARE = 0.02, 0.035
VALID_WHEN_TURNED = set("0689HIMNOSWXZbdlnopqsuxz1.,'-:/|()[]<>=+*#%$ ←↑→↓")
# What letters look like in a mirror, across and then upside down. The others look like no letter.
MIRRORED = {
    3: dict(zip("AHIMOTUVWXYbdilmnopquvwx ", "AHIMOTUVWXYdbilmnoqpuvwx ", strict=True)),
    2: dict(zip("BCDEHIKMOWXbcdlopqx ", "BCDEHIKWOMXpcqlobdx ", strict=True)),
}
# Each new shape costs the convolution library a compilation.
WIDTHS = (32, 48, 64, 80, 96, 112, 128, 160, 192, 240, 320)
BETWEEN_WIDTHS = [(narrow * wide) ** 0.5 for narrow, wide in pairwise(WIDTHS)]


@dataclass(frozen=True)
class CropPlan:
    """Crops come in this order: `empty` backgrounds, written lines, drawn objects, real cutouts."""

    width: int
    empty: int
    lines: Lines | None  # each with a word before and after it, which may be empty
    last_words: NDArray[np.int64]  # in each line, the last that belongs to the crop
    drawn: Pixels  # the objects' cutouts in one run of columns
    drawn_widths: NDArray[np.int64]
    cutouts: NDArray[np.int64]
    flipped: dict[tuple[int, ...], NDArray[np.int64]]  # by their axes
    texts: list[str]
    separated: list[bool]  # whether each text has its printed separators


class _Order(NamedTuple):
    text: str
    aspect: float
    style: Style | None = None
    cutout: int | None = None
    drawn: Pixels | None = None


class CropPlanner:
    def __init__(
        self,
        typesetter: Typesetter,
        photos: Photos,
        real_share: float,
        object_share: float,
        columns: int,
        parts: int,
    ) -> None:
        """A plan is for `parts` batches of words of like width, each about `columns` wide."""
        self.typesetter, self.photos, self.real_share = typesetter, photos, real_share
        self.object_share, self.columns, self.parts = object_share, columns, parts
        self._waiting: dict[int, list[_Order]] = defaultdict(list)

    def plan(self, seed: int) -> CropPlan:
        rng = Rng(seed)
        while True:
            order = self._order(rng)
            # A long line costs as much as several words, and signs have few of them.
            if (width := _width(order)) and rng.random() < (130 / width) ** 1.5:
                self._waiting[width].append(order)
                if (
                    len(self._waiting[width])
                    >= self.columns // max(width, 64) // 8 * 8 * self.parts
                ):
                    return self._planned(self._waiting.pop(width), width, rng)

    def _order(self, rng: Rng) -> _Order:
        typesetter, kind = self.typesetter, rng.random()
        if kind < EMPTY_SHARE:
            return _Order("", rng.uniform(0.6, 5))
        if self.photos.words and kind < EMPTY_SHARE + self.real_share:
            index = self.photos.any_word(rng)
            aspect = _aspect(int(self.photos.cutout_widths[index]), rng)
            return _Order(self.photos.words[index], aspect, cutout=index)
        if 0 < kind - EMPTY_SHARE - self.real_share < self.object_share:
            patch = drawn_object(typesetter, rng)
            row = rng.choice(patch.cared)
            drawn = cutout(patch.pixels, _loosened(boxes_of(patch.quads[[row]])[0], rng))
            return _Order(patch.texts[row], _aspect(len(drawn), rng), drawn=drawn)
        unread = typesetter.unread_style(rng) if kind > 1 - UNREAD_SHARE else None
        rare = typesetter.rare_word(rng) if rng.random() < RARE_SHARE and not unread else None
        style = unread or (rare[1] if rare else typesetter.style(rng))
        words = 1 if rng.random() < 0.76 else rng.choice([2, 2, 3])
        # The detector runs short words together most often, as in small print.
        drafts = [[typesetter.word(style, rng) for _ in range(min(words, 2))] for _ in range(words)]
        chosen = [min(choices, key=len) for choices in drafts]
        writes_phrases = typesetter.writable[style.font].issuperset(string.ascii_lowercase)
        if words > 1 and writes_phrases and style.spacing < 3 and rng.random() < 0.45:
            chosen[1:] = rng.choices(SHORT_WORDS, k=rng.randint(1, 3))
            rng.shuffle(chosen)
            style = style._replace(gap=rng.randint(-3, 1))
        if rare:
            chosen[-1] = rare[0]
        text = " ".join(chosen)
        aspect = typesetter.length(text, style) / (1.3 * CAP_HEIGHT)
        return _Order(text, aspect * rng.log_uniform(0.56, 1.5), style)

    def _planned(self, orders: list[_Order], width: int, rng: Rng) -> CropPlan:
        typesetter = self.typesetter
        written = [(order.text, order.style) for order in orders if order.style]
        # The first are filmed sharpest. A blurred accent would teach the reader to guess one.
        written.sort(key=lambda each: each[0].isascii())
        real = [order for order in orders if order.cutout is not None]
        drawn = [(order.text, order.drawn) for order in orders if order.drawn is not None]
        empty = len(orders) - len(written) - len(drawn) - len(real)
        texts = [text * typesetter.fonts[style.font].is_text for text, style in written]
        texts = [""] * empty + texts + [text for text, _ in drawn]
        separated = [True] * len(texts) + [self.photos.separated[o.cutout or 0] for o in real]
        texts += [order.text for order in real]

        def neighbour(style: Style) -> str:
            return typesetter.word(style, rng)[:1] if rng.random() < 0.35 else ""

        lines = [f"{neighbour(style)} {text} {neighbour(style)}" for text, style in written]
        flipped: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for index, text in enumerate(texts):
            if flip := self._flip(text, rng):
                axes, texts[index] = flip
                flipped[axes].append(index)
        nothing = np.zeros((0, CUTOUT_HEIGHT, 3), np.uint8)
        return CropPlan(
            width,
            empty,
            typesetter.lines(lines, [style for _, style in written]) if written else None,
            np.array([text.count(" ") + 1 for text, _ in written], np.int64),
            np.concatenate([nothing, *(columns for _, columns in drawn)]),
            np.array([len(columns) for _, columns in drawn], np.int64),
            np.array([order.cutout for order in real], np.int64),
            {axes: np.array(indices, np.int64) for axes, indices in flipped.items()},
            texts,
            separated,
        )

    def _flip(self, text: str, rng: Rng) -> tuple[tuple[int, ...], str] | None:
        """At times, axes of the batch along which to flip a crop, and its label then."""
        kind = rng.random()
        # An upside-down word reads as nothing, which is how the reader settles directions.
        if kind < TURNED_SHARE and not VALID_WHEN_TURNED.issuperset(text):
            return (2, 3), ""
        # A mirrored word, as inside a shop window, is told letter by letter: the reader cannot see
        # from its H that the R further on is the wrong way round.
        if kind > 1 - MIRRORED_SHARE and text.isalpha() and UNKNOWN in self.photos.alphabet:
            axis = rng.choice(list(MIRRORED))
            letters = text[::-1] if axis == 3 else text
            return (axis,), "".join(MIRRORED[axis].get(letter, UNKNOWN) for letter in letters)
        return None


def _aspect(cutout_width: int, rng: Rng) -> float:
    return (cutout_width - 2 * CUTOUT_MARGIN) / BOX_HEIGHT * rng.log_uniform(0.82, 1.4)


def _loosened(box: Floats, rng: Rng) -> Floats:
    """The detector's box often takes in a plate's band and border, or a display's unit."""
    left, right = (box[3] * rng.choice([0, 0, 0.4, 0.9]) * rng.random() for _ in range(2))
    taller = box[3] * rng.choice([0, 0.35]) * rng.random()
    shift = [(right - left) / 2, taller * rng.uniform(-0.5, 0.5), left + right, taller, 0]
    return box + np.array(shift, np.float32)


def _width(order: _Order) -> int | None:
    natural = STRETCH * CROP_HEIGHT * (order.aspect + 2 * SIDE_MARGIN) / (1 + 2 * TOP_MARGIN)
    # CTC takes a step for each character, and a blank between equal ones.
    steps = len(order.text) + sum(first == second for first, second in pairwise(order.text))
    wide_enough = (w for w in WIDTHS[bisect(BETWEEN_WIDTHS, natural) :] if w >= STEP * (steps + 2))
    return next(wide_enough, None)
