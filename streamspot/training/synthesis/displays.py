"""Seven-segment displays: meters' liquid crystals, and lit digits."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streamspot.geometry import Floats, Pixels
from streamspot.training.synthesis.canvas import Canvas, Patch, any_colour, near, scaled
from streamspot.training.synthesis.glyphs import CAP_HEIGHT
from streamspot.training.synthesis.rng import Rng
from streamspot.training.synthesis.texts import filled
from streamspot.training.synthesis.typeset import Style, Typesetter

# Segments run clockwise from the top, and `g` is the middle one. Their ends lie in a unit cell.
SEGMENTS = {
    "a": (0, 0, 1, 0),
    "b": (1, 0, 1, 0.5),
    "c": (1, 0.5, 1, 1),
    "d": (0, 1, 1, 1),
    "e": (0, 0.5, 0, 1),
    "f": (0, 0, 0, 0.5),
    "g": (0, 0.5, 1, 0.5),
}
LIT = dict(
    zip(
        "0123456789- ",
        [
            "abcdef",
            "bc",
            "abdeg",
            "abcdg",
            "bcfg",
            "acdfg",
            "acdefg|acdefg|cdefg",
            "abc|abcf",
            "abcdefg",
            "abcdfg|abcdfg|abcfg",
            "g",
            "",
        ],
        strict=True,
    )
)
VALUES = (  # noqa: SIM905
    "99 999 9999 99999 099999 009999 0009999 9.9 99.9 99.9 999.9 9999.9 99999.9 09999.9 009999.9 "
    "009999.9 0009999.9 9.99 99.99 999.99 9999.99 9.999 99.999 99:99 9:99 99:99:99 199.9 19.9 1999 "
    "-9 -99 -9.9 -99.9 -19.9 -1.9 -999 -9.99"
).split()
UNITS = ("kWh", "kW", "kVAh", "kg", "V", "A", "C", "m3", "bar", "Hz", "CUM", "MD", "lb", "L")
BACKLIGHTS = [(40, 210, 30), (60, 230, 140), (150, 165, 145), (160, 170, 175), (245, 165, 30)]
BACKLIGHTS += [(60, 140, 240), (150, 190, 235), (110, 120, 110), (215, 160, 130)]
LAMPS = [(255, 45, 25), (255, 45, 25), (60, 255, 70), (255, 170, 20), (90, 170, 255), (245,) * 3]
OVERSAMPLING, INK_HEIGHT = 2, CAP_HEIGHT + 8


@dataclass(frozen=True)
class _Digits:
    """In pixels, for digits CAP_HEIGHT high."""

    width: float
    thickness: float
    joint: float  # the gap between two segments
    spacing: float
    slant: float
    point: float  # its radius
    point_room: float  # some displays part the digits for it

    @classmethod
    def random(cls, rng: Rng) -> "_Digits":
        width, thickness = rng.uniform(9, 26), rng.log_uniform(1.6, 5)
        thickness = min(thickness, 0.36 * width)
        slant = rng.choice([0, 0.1, 0.17]) * rng.uniform(0.5, 1.5)
        point = max(0.7, thickness * rng.uniform(0.25, 0.7))
        spacing = max(rng.uniform(3, 10), 2 * point + 1)
        room = rng.choice([0, 0, 0, 3, 7])
        return cls(width, thickness, rng.uniform(-0.3, 1.2), spacing, slant, point, room)

    @cached_property
    def _outlines(self) -> dict[str, Floats]:
        ends = np.reshape(list(SEGMENTS.values()), (7, 2, 2))
        ends = ends * (self.width, CAP_HEIGHT - self.thickness) + self.thickness / 2
        along = np.sign(ends[:, 1] - ends[:, 0])
        start, end = ends[:, 0] + along * self.joint, ends[:, 1] - along * self.joint
        tip, side = along * self.thickness / 2, along[:, ::-1] * self.thickness / 2
        corners = [start, start + tip + side, end - tip + side, end, end - tip - side]
        return dict(zip(SEGMENTS, np.stack([*corners, start + tip - side], 1), strict=True))

    def draw(self, cells: list[str], lit: dict[str, str], sizes: list[float]) -> Pixels:
        """A cell is a digit, with the point or colon that follows it."""
        shapes, x = [], 2.0
        dot = self.point * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        for cell, size in zip(cells, sizes, strict=True):
            origin = (x, CAP_HEIGHT * (1 - size))
            shapes += [self._outlines[name] * size + origin for name in lit[cell[0]]]
            room = self.spacing + (self.point_room + 3 * (cell[1:] == ":")) * len(cell[1:])
            x += size * (self.width + self.thickness) + room
            levels = {".": [CAP_HEIGHT - self.point], ":": [9.0, 21.0]}.get(cell[1:], [])
            shapes += [dot + np.array([x - room / 2, level]) for level in levels]
        width = round(x - self.spacing + self.slant * CAP_HEIGHT + 2)
        fine = np.zeros((OVERSAMPLING * INK_HEIGHT, OVERSAMPLING * width), np.uint8)
        lean, shift = np.array([[1, 0], [-self.slant, 1]]), (self.slant * CAP_HEIGHT, 4)
        for shape in shapes:
            points = (16 * OVERSAMPLING * (shape @ lean + shift)).astype(np.int32)
            cv2.fillConvexPoly(fine, points, 255, cv2.LINE_8, 4)
        return scaled(fine, INK_HEIGHT)


def display(typesetter: Typesetter, rng: Rng) -> Patch:
    text, digits = filled(rng.choice(VALUES), rng), _Digits.random(rng)
    cells = [" "] * rng.choice([0, 0, 0, 1, 2])
    for character in text:
        if character in ".:":
            cells[-1] += character
        else:
            cells.append(character)
    sizes = [1.0] * len(cells)
    if "." in text[-3:] and rng.random() < 0.4:
        decimals = len(text.partition(".")[2])
        sizes[-decimals:] = [rng.log_uniform(0.36, 0.8)] * decimals
    ink = digits.draw(cells, {key: rng.choice(v.split("|")) for key, v in LIT.items()}, sizes)

    glows = rng.random() < 0.3
    ground = near((22, 14, 14) if glows else rng.choice(BACKLIGHTS), 10 if glows else 22, rng)
    colour = near(rng.choice(LAMPS) if glows else (20, 25, 30), 14, rng)
    left, top, right, bottom = (rng.uniform(3, most) for most in (22, 14, 34, 14))
    bezel = 8
    x, y = bezel + left, bezel + top - 4
    end, base = x + ink.shape[1], y + 4 + CAP_HEIGHT
    canvas = Canvas(
        end + right + bezel, base + bottom + bezel, near([rng.uniform(0, 220)] * 3, 15, rng)
    )
    canvas.fill(bezel, bezel, end + right, base + bottom, ground)
    opacity = rng.uniform(0.8, 1) if glows else 1 - 0.75 * rng.random() ** 1.5
    if rng.random() < 0.35:
        unlit = digits.draw(cells, dict.fromkeys(LIT, "abcdefg"), sizes)
        canvas.paint(unlit, x, y, colour, opacity * rng.uniform(0.04, 0.2))
    if glows:
        canvas.paint(np.asarray(cv2.blur(ink, (7, 7))), x, y, colour, rng.uniform(0, 0.8))
    elif rng.random() < 0.4:  # the segments' shadow on the reflector
        canvas.paint(ink, x + rng.randint(-2, 2), y + rng.randint(0, 2), colour, 0.25 * opacity)
    canvas.paint(ink, x, y, colour, opacity)
    canvas.label(ink, x, y, text)

    places = [(end + 1, base - rng.choice([10, 20, 30]), 11.0, right - 2)]
    places += [
        (rng.uniform(x, end), level, room - 1, 30)
        for level, room in ((bezel, top), (base + 1, bottom))
    ]
    if sizes[-1] < 0.65:
        places[0] = (end - digits.width * sizes[-1] - 4, y + 2, 11.0, digits.width + 6)
    for across, down, height, widest in places:
        if min(height, widest) > 6 and rng.random() < 0.5:
            unit = rng.choice(UNITS)
            style = Style(typesetter.font_for(unit, "letters", rng), 1)
            unit = unit if typesetter.writable[style.font].issuperset(unit) else unit.upper()
            mark = scaled(typesetter.capitals(unit, style), min(height, 12), 1.1, widest)
            canvas.paint(mark, across, down, colour, opacity)
            canvas.label(mark, across, down)
    if rng.random() < 0.55:
        glare = rng.choice([(255, 255, 255), (0, 0, 0), any_colour(rng, 100)])
        canvas.wash(glare, rng.uniform(0.2, 0.8), rng.randint(2, 4), rng)
    return canvas.patch()
