"""Sets lines of text from glyph atlases, a batch at a time."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from streamspot.sources.images import decode_image
from streamspot.spotting.alphabet import as_seen
from streamspot.training.fonts import LINE_HEIGHT, Glyph
from streamspot.training.shards import Font
from streamspot.training.texts import Texts

INDENT = 32
SPACE = 0  # its code, as it sorts first


class Style(NamedTuple):
    font: int
    spacing: int  # added between letters
    gap: int = 0  # added to a space


class Lines(NamedTuple):
    codes: NDArray[np.int64]  # [N, characters], padded with spaces
    styles: NDArray[np.int64]


class Typesetter:
    def __init__(self, fonts: Sequence[Font], texts: Texts, alphabet: str) -> None:
        self.fonts, self.texts = fonts, texts
        characters = sorted({" "}.union(*(font.glyphs for font in fonts)))
        self.codes = {character: code for code, character in enumerate(characters)}
        self.writable = [set(alphabet).intersection(font.glyphs) for font in fonts]
        # Column 0 stays empty, for the gaps between glyphs.
        columns = [np.zeros((1, LINE_HEIGHT), np.uint8)]
        with ThreadPoolExecutor() as pool:
            columns += pool.map(lambda font: decode_image(font.image)[..., 0].T.copy(), fonts)
        starts = list(accumulate(map(len, columns)))
        metrics = np.zeros((len(fonts), len(characters), len(Glyph._fields)), np.int64)
        for index, font in enumerate(fonts):
            metrics[index, [self.codes[c] for c in font.glyphs]] = list(font.glyphs.values())
            metrics[index, :, 0] += starts[index]
        self.press = Press(torch.from_numpy(np.concatenate(columns)), torch.from_numpy(metrics))
        self.cumulative = list(accumulate(font.weight * font.is_text for font in fonts))
        self._unread = {
            kind: [index for index, font in enumerate(fonts) if font.kind == kind]
            for kind in ("symbols", "foreign")
        }

    def style(self, chance: random.Random) -> Style:
        font = chance.choices(range(len(self.fonts)), cum_weights=self.cumulative)[0]
        if self.fonts[font].kind == "stacked":
            return Style(font, chance.randint(0, 28))
        if chance.random() < 0.07:
            spacing = chance.randint(3, 18)
            return Style(font, spacing, spacing)
        return Style(font, chance.randint(-2, 2), chance.randint(-2, 4))

    def word(self, style: Style, chance: random.Random) -> str:
        """A text that this style's font can write."""
        font = self.fonts[style.font]
        if not font.is_text:
            symbols = [symbol for symbol in font.glyphs if symbol != " "]
            symbols = symbols if font.kind == "foreign" else chance.sample(symbols, 2)
            return "".join(chance.choices(symbols, k=chance.randint(1, 5)))
        writable = self.writable[style.font]
        while True:
            text = self.texts.sample(chance) if "A" in writable else self.texts.number(chance)
            if font.kind == "stacked" and not (len(text) > 2 and text[:2].isalpha()):
                continue  # a column of figures is several numbers
            for spelling in (text, as_seen(text.upper())):
                if writable.issuperset(spelling):
                    return spelling

    def unread_style(self, chance: random.Random) -> Style | None:
        """Symbols or a foreign script, if any font has them."""
        kind = chance.choice(list(self._unread))
        fonts = self._unread[kind]
        return Style(chance.choice(fonts), chance.randint(0, 4), 12) if fonts else None

    def length(self, text: str, style: Style) -> int:
        glyphs = self.fonts[style.font].glyphs
        return sum(glyphs[character][3] + style.spacing for character in text)

    def lines(self, texts: Sequence[str], styles: Sequence[Style]) -> Lines:
        longest = max(2, *map(len, texts))
        codes = [[self.codes[character] for character in text.ljust(longest)] for text in texts]
        return Lines(np.array(codes, np.int64), np.array(styles, np.int64))


@dataclass(frozen=True)
class Press:
    """Every font's glyphs as one run of columns, and their metrics by font and code."""

    columns: Tensor
    metrics: Tensor

    def to(self, device: torch.device) -> "Press":
        return Press(self.columns.to(device), self.metrics.to(device))

    def print(self, lines: Lines) -> tuple[Tensor, Tensor]:
        """The ink [N, 1, LINE_HEIGHT, W] in 0..1, and each word's (left, top, right, bottom).

        Words are what `line.split(" ")` gives, and an empty one has its left beyond its right.
        """
        codes, styles = (torch.from_numpy(each).to(self.columns.device) for each in lines)
        fonts, spacing, gap = styles.T[..., None]
        column, width, bearing, advance, top, bottom = self.metrics[fonts, codes].unbind(-1)
        is_space = codes == SPACE
        advance = (advance + spacing + is_space * gap).clamp(min=1)
        left = INDENT + advance.cumsum(1) - advance + bearing
        right = (left + width) * ~is_space

        x = torch.arange(int(right.max()) + INDENT, device=codes.device).repeat(len(codes), 1)
        layers = []
        for parity in (0, 1):  # neighbours may overlap, so they go on separate layers
            starts = left[:, parity::2].cummax(1).values.contiguous()
            glyph = (torch.searchsorted(starts, x, right=True) - 1).clamp(min=0) * 2 + parity
            offset = x - left.gather(1, glyph)
            inked = (offset >= 0) & (offset < width.gather(1, glyph))
            picked = ((column.gather(1, glyph) + offset) * inked).flatten()
            layers.append(self.columns.index_select(0, picked).view(*x.shape, LINE_HEIGHT))
        ink = torch.maximum(*layers).float().div_(255).transpose(1, 2)[:, None]

        far = x.shape[1]
        extents = torch.stack([-left - far * is_space, -top, right, bottom], -1)
        word = is_space.cumsum(1)[..., None].expand_as(extents)
        bounds = extents.new_full((len(codes), codes.shape[1] + 1, 4), -far)
        bounds.scatter_reduce_(1, word, extents, "amax")
        bounds[..., :2] *= -1
        return ink, bounds.float()
