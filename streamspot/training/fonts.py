"""Glyph atlases, drawn once from font files so that training needs no fonts."""

import io
import logging
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fontTools import agl
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from streamspot.geometry import Pixels
from streamspot.training.shards import Font, FontKind

LINE_HEIGHT, BASELINE, CAP_HEIGHT = 56, 41, 30
PEN = 24  # room on the left for a glyph that leans back
# Arrows, shapes and dingbats: pasted like words, so that pasting alone does not mean text.
SYMBOLS = "←↑→↓↖↗↘↙⬅⬆⬇➡⬈⬉⬊⬋↔⇐⇒■▣▤▥▦▩▲▶▼◀◆◈◉●◐★☀☂☎☕☰☷☺♠♣♥♦♪♻♿⚑⚙⚠⚡✂✈✉✔✦✱✿❄❖➔➤"
# Kana, Han and Hangul.
FOREIGN_SCRIPTS, FOREIGN_GLYPHS = (
    (range(0x3041, 0x30F7), range(0x4E00, 0x9FA0), range(0xAC00, 0xD7A4)),
    150,
)
DOT_SAMPLES = 12
MAX_FACES_PER_FAMILY = 16
# These have no letters, or none that a sign would use.
UNUSABLE = (
    "Math|Symbol|Ding[bB]|D050000L|Initials|Keyboard|Weather|Icons|Arrows|Hairline|Awesome|Orns|"
    "Semafor|Aboensis|QTArabian|FreeSerifb|Fedorovsk|^drm"
)

Drawing = tuple[Pixels, int]  # a glyph on a line with its pen at PEN, and its advance


class Glyph(NamedTuple):
    column: int  # in the atlas
    width: int
    bearing: int
    advance: int
    top: int
    bottom: int


class _Dots(NamedTuple):
    rows: int  # in a capital
    size: float  # of a dot, where 1 touches the next
    round: bool


@lru_cache(maxsize=4)
def _sized(font: ImageFont.FreeTypeFont, size: float) -> ImageFont.FreeTypeFont:
    return font.font_variant(size=size)


def atlases(paths: Iterable[Path], alphabet: str, variants: bool = True) -> list[Font]:
    """One atlas for each usable font, and dot-matrix, stacked, symbol and foreign ones of some."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    faces = {face.name: face for path in paths if (face := _Face.open(path, alphabet))}
    families = defaultdict(list)
    for face in faces.values():
        families[face.family].append(face)
    for family in families.values() if variants else ():
        random.Random(0).shuffle(family)
        del family[MAX_FACES_PER_FAMILY:]
    fonts = []
    for index, face in enumerate(face for family in families.values() for face in family):
        weight = face.commonness() / len(families[face.family]) ** 0.5
        fonts.append(_atlas(face.name, face.characters, face.draw, weight))
        if variants and face.is_display:
            fonts.append(
                _atlas(f"{face.name}, unlit", face.characters, face.draw_unlit, weight / 2)
            )
        if variants and face.is_plain() and index % 3 == 0:
            dice = random.Random(index)
            shape = _Dots(dice.choice([7, 7, 8, 9, 11]), dice.uniform(0.55, 1), dice.random() < 0.7)
            dots = partial(face.draw_dots, shape)
            capitals = [c for c in face.characters if c.isascii() and not c.islower()]
            fonts.append(_atlas(f"{face.name}, dots", face.characters, dots, weight / 3))
            fonts.append(
                _atlas(f"{face.name}, stacked", capitals, face.draw_stacked, weight / 6, "stacked")
            )
        if variants and face.is_plain() and all(ord(symbol) in face.codes for symbol in SYMBOLS):
            fonts.append(_atlas(f"{face.name}, symbols", " " + SYMBOLS, face.draw, 1, "symbols"))
        for script in FOREIGN_SCRIPTS if variants else ():
            if len(codes := [code for code in script if code in face.codes]) >= FOREIGN_GLYPHS:
                picked = map(chr, random.Random(index).sample(codes, FOREIGN_GLYPHS))
                if len(some := list(filter(face.has, picked))) >= 2:
                    fonts.append(
                        _atlas(f"{face.name}, foreign", [" ", *some], face.draw, 1, "foreign")
                    )
    return fonts


class _Face:
    def __init__(self, path: Path, codes: dict[int, str], alphabet: str) -> None:
        probe = ImageFont.truetype(path, 100)
        family, style = probe.getname()
        self.name = f"{family} {style}"
        self.family = (family or path.stem).removeprefix("TeX Gyre ").split()[0]
        self.codes = codes
        self.is_display = self.name.startswith("DSEG")
        top = probe.getbbox("8" if self.is_display else "H", anchor="ls")[1]
        self.font = probe.font_variant(size=100 * CAP_HEIGHT / max(-top, 30))
        self.characters = [c for c in alphabet if c == " " or self.has(c)]
        if self.name.startswith("DSEG7"):
            self.characters = [c for c in self.characters if c in " 0123456789.:-"]
        elif self.is_display or not self._has_true_lowercase():
            self.characters = [c for c in self.characters if not c.islower()]

    @classmethod
    def open(cls, path: Path, alphabet: str) -> "_Face | None":
        try:
            with TTFont(path, lazy=True, fontNumber=0) as file:
                codes = file.getBestCmap() or {}
            # Symbol fonts put other glyphs at the letters' codes, and their names say so.
            named = agl.toUnicode(codes.get(ord("A"), ""))
            if not all(ord(c) in codes for c in "AH08") or named not in ("A", ""):
                return None
            face = cls(path, codes, alphabet)
        except (OSError, TTLibError):
            return None
        return None if re.search(UNUSABLE, face.name) or len(face.characters) < 11 else face

    def has(self, character: str) -> bool:
        return ord(character) in self.codes and bool(self.draw(character)[0].any())

    def _has_true_lowercase(self) -> bool:
        return self.has("p") and np.flatnonzero(self.draw("p")[0].any(1))[-1] > BASELINE + 2

    def is_plain(self) -> bool:
        return self.commonness() >= 2 and not self.is_display

    def commonness(self) -> float:
        """Signs are mostly in sturdy, upright letters without serifs."""
        if self.is_display:
            return 3.0 if self.name.startswith("DSEG7") else 1.2
        stem = self.draw("H")[0] / 255
        stroke = float(stem[BASELINE - 7].sum()) / 2
        has_serifs = stem[BASELINE - 1].sum() > 2.5 * stroke
        slanted = re.search("Italic|Oblique|Slanted", self.name)
        return min(stroke / 4, 1.2) ** 1.5 * (1 if has_serifs else 2.5) * (0.35 if slanted else 1)

    def draw(self, character: str) -> Drawing:
        line = Image.new("L", (PEN + 3 * CAP_HEIGHT, LINE_HEIGHT))
        ImageDraw.Draw(line).text((PEN, BASELINE), character, 255, self.font, anchor="ls")
        return np.asarray(line), round(self.font.getlength(character))

    def draw_dots(self, dots: "_Dots", character: str) -> Drawing:
        pitch = CAP_HEIGHT / dots.rows
        coarse = _sized(self.font, self.font.size / pitch)
        left, base = round(PEN / pitch), round(BASELINE / pitch)
        grid = Image.new("1", (left + 3 * dots.rows, base + dots.rows // 2 + 1))
        ImageDraw.Draw(grid).text((left, base), character, 1, coarse, anchor="ls")
        offsets = np.abs(np.linspace(-1, 1, DOT_SAMPLES))
        distance = (np.hypot if dots.round else np.maximum)(offsets, offsets[:, None])
        fine = np.kron(np.asarray(grid), np.uint8(255) * (distance <= dots.size))
        zoom = pitch / DOT_SAMPLES
        drawn = cv2.resize(fine, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        shift = np.array([[1, 0, PEN - left * pitch], [0, 1, BASELINE - base * pitch]]).round()
        line = cv2.warpAffine(drawn, shift, (PEN + 3 * CAP_HEIGHT, LINE_HEIGHT))
        return np.asarray(line), round(pitch * round(coarse.getlength(character) + 0.4))

    def draw_unlit(self, character: str) -> Drawing:
        """On a real display, the segments that are off show faintly."""
        line, advance = self.draw(character)
        return np.maximum(line, self.draw("8")[0] // 6) if character.isalnum() else line, advance

    def draw_stacked(self, character: str) -> Drawing:
        """A column of upright letters is a line whose glyphs are each turned to the left."""
        upright = self.draw(character)[0][BASELINE - CAP_HEIGHT - 2 : BASELINE + 4]
        left, _, width, _ = cv2.boundingRect(upright)
        turned = np.rot90(upright[:, left : left + min(width, LINE_HEIGHT)])
        line = np.zeros((LINE_HEIGHT, PEN + turned.shape[1]), np.uint8)
        top = (LINE_HEIGHT - len(turned)) // 2
        line[top : top + len(turned), PEN:] = turned
        return line, turned.shape[1] + 2


def _atlas(
    name: str,
    characters: Iterable[str],
    draw: Callable[[str], Drawing],
    weight: float,
    kind: FontKind = "letters",
) -> Font:
    pieces, column = [], 0
    glyphs: dict[str, tuple[int, int, int, int, int, int]] = {}
    for character in characters:
        line, advance = draw(character)
        left, top, width, height = cv2.boundingRect(line)
        if character == " ":
            glyphs[" "] = (0, 0, 0, max(advance, 9), LINE_HEIGHT, 0)
        elif width:
            glyphs[character] = (column, width, left - PEN, advance, top, top + height)
            pieces.append(line[:, left : left + width])
            column += width
    encoded = io.BytesIO()
    # Sixteen grey levels are plenty, and halve the size.
    Image.fromarray(np.hstack(pieces) // 16 * 17).save(encoded, "WEBP", lossless=True, method=1)
    return Font(name, encoded.getvalue(), glyphs, weight, kind)
