"""Sets lines of text from glyph atlases, a batch at a time."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from streamspot.sources.images import decode_image
from streamspot.spotting.alphabet import as_seen
from streamspot.training.fonts import LINE_HEIGHT, Glyph
from streamspot.training.shards import Font
from streamspot.training.texts import Texts

INDENT = 32


@dataclass(frozen=True)
class Style:
    font: int
    spacing: int  # added between letters
    gap: int = 0  # added to a space


class Typesetter:
    def __init__(
        self, fonts: Sequence[Font], texts: Texts, alphabet: str, device: torch.device
    ) -> None:
        self.fonts, self.texts, self.device = fonts, texts, device
        characters = sorted({" "}.union(*(font.glyphs for font in fonts)))
        self.codes = {character: code for code, character in enumerate(characters)}
        self.writable = [set(alphabet).intersection(font.glyphs) for font in fonts]
        # Column 0 stays empty, for the gaps between glyphs.
        columns = [np.zeros((1, LINE_HEIGHT), np.uint8)]
        metrics = np.zeros((len(fonts), len(characters), len(Glyph._fields)), np.int64)
        for index, font in enumerate(fonts):
            metrics[index, [self.codes[c] for c in font.glyphs]] = list(font.glyphs.values())
            metrics[index, :, 0] += sum(map(len, columns))
            columns.append(decode_image(font.image)[..., 0].T.copy())
        self.columns = torch.from_numpy(np.concatenate(columns)).to(device)
        self.metrics = torch.from_numpy(metrics).to(device)
        self.cumulative = list(accumulate(font.weight * font.is_text for font in fonts))

    def style(self, chance: random.Random) -> Style:
        font = chance.choices(range(len(self.fonts)), cum_weights=self.cumulative)[0]
        if chance.random() < 0.06:
            spacing = chance.randint(4, 18)
            return Style(font, spacing, spacing)
        return Style(font, chance.randint(-2, 2), chance.randint(-2, 3))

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
            for spelling in (text, as_seen(text.upper())):
                if writable.issuperset(spelling):
                    return spelling

    def unread_style(self, chance: random.Random) -> Style | None:
        """Symbols or a foreign script, if any font has them."""
        kind = chance.choice(["symbols", "foreign"])
        fonts = [index for index, font in enumerate(self.fonts) if font.kind == kind]
        return Style(chance.choice(fonts), chance.randint(0, 4), 12) if fonts else None

    def length(self, text: str, style: Style) -> int:
        glyphs = self.fonts[style.font].glyphs
        return sum(glyphs[character][3] + style.spacing for character in text)

    def set(self, lines: Sequence[str], styles: Sequence[Style]) -> tuple[Tensor, Tensor]:
        """The ink [N, 1, LINE_HEIGHT, W] in 0..1, and each word's (left, top, right, bottom).

        Words are what `line.split(" ")` gives, and an empty one has its left beyond its right.
        """
        longest = max(2, *map(len, lines))
        codes = self._tensor([[self.codes[c] for c in line.ljust(longest)] for line in lines])
        fonts, spacing, gap = self._tensor([[s.font, s.spacing, s.gap] for s in styles]).T[
            ..., None
        ]
        column, width, bearing, advance, top, bottom = self.metrics[fonts, codes].unbind(-1)
        is_space = codes == self.codes[" "]
        advance = (advance + spacing + is_space * gap).clamp(min=1)
        left = INDENT + advance.cumsum(1) - advance + bearing
        right = (left + width) * ~is_space

        x = torch.arange(int(right.max()) + INDENT, device=self.device).repeat(len(lines), 1)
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
        bounds = extents.new_full((len(lines), longest + 1, 4), -far)
        bounds.scatter_reduce_(1, word, extents, "amax")
        return ink, bounds * self._tensor([-1, -1, 1, 1]).float()

    def _tensor(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values, device=self.device)
