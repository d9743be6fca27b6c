"""Fixed sets of what benchmarks lack, in fonts that training never sees, beside RapidOCR.

python -m benchmarks.rendered    (needs Debian's fonts-karla and fonts-fantasque-sans)
"""

import re
import string
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from msgspec import to_builtins

from benchmarks.common import print_table
from benchmarks.images import accuracy
from benchmarks.rival import RapidOcr
from benchmarks.signs import FONTS, SIZE, WORDS, Ink, lettered, mounted, write_set
from streamspot import Spotter
from streamspot.evaluation.labels import labelled_photos
from testbed.scenes import backdrop, segment_ink

COUNT = 40
ACCENTED = re.findall(
    r"\w+", "Café Hôtel Straße Entrée Büro Señal Città Größe Crème Área Gemüse Côté Açores Ausgänge"
)
CODES = [
    "@@99 @@@",
    "@-9999",
    "$99.99",
    "9,99€",
    "LOT 9@999@9",
    "2099-09-19",
    "19/09/99",
    "@@@-999",
]


def some(chance, texts, count=1):
    return [chance.choice([str, str.upper])(str(text)) for text in chance.choice(texts, count)]


def board(chance, lines, sizes, degrees=0):
    ink = lettered(lines, chance.choice(FONTS), int(chance.integers(*sizes)))
    return mounted(ink, chance, degrees + chance.normal(0, 3))


def codes(chance, sizes=(24, 60), blur=0.3):
    pools = {"9": list(string.digits), "@": list("ABCDEFGHJKLMNPRSTUVWXYZ")}
    lines = [
        "".join(chance.choice(pools.get(c, [c])) for c in code) for code in chance.choice(CODES, 3)
    ]
    image, words = board(chance, lines, sizes)
    return cv2.GaussianBlur(image, (0, 0), blur), words


def column_of(text, font, size):
    ink = lettered(list(text), font, size)
    extents = np.array([extent for _, extent in ink.words])
    return Ink(ink.pixels, [(text, (*extents[:, :2].min(0), *extents[:, 2:].max(0)))])


def column(chance):
    (text,) = chance.choice(WORDS, 1)
    ink = column_of(text.upper(), chance.choice(FONTS), int(chance.integers(26, 40)))
    return mounted(ink, chance, chance.normal(0, 2))


def segments(text, unit):
    pixels = segment_ink(text, unit)
    left, top, width, height = cv2.boundingRect(pixels.astype(np.uint8))
    return Ink(pixels, [(text, (left - 3, top - 3, left + width + 3, top + height + 3))])


def seven_segment(chance):
    text, unit = str(chance.integers(10, 10 ** chance.integers(2, 6))), int(chance.integers(14, 36))
    return mounted(segments(text, unit), chance, chance.normal(0, 3))


def dotted(coarse, pitch):
    dot = cv2.circle(np.zeros((pitch, pitch), np.float32), (pitch // 2,) * 2, pitch // 2 - 1, 1, -1)
    words = [(text, tuple(pitch * value for value in extent)) for text, extent in coarse.words]
    return Ink(np.kron(coarse.pixels > 0.4, dot), words)


def dot_matrix(chance):
    coarse = lettered(some(chance, WORDS, 2), chance.choice(FONTS), 13)
    return mounted(dotted(coarse, int(chance.integers(4, 7))), chance, chance.normal(0, 3))


def screen(chance):
    lines = [
        " ".join(chance.choice([*WORDS, "the", "of", "in", "is", "42", "to"], 7)).lower()
        for _ in range(12)
    ]
    return mounted(
        lettered(lines, chance.choice(FONTS), int(chance.integers(12, 18))), chance, 0, True
    )


def dim(chance):
    image, words = board(chance, some(chance, WORDS, 3), (28, 56))
    return image * chance.uniform(0.08, 0.2) + chance.normal(0, 2.5, image.shape), words


def smeared(chance):
    image, words = board(chance, some(chance, WORDS, 3), (32, 56))
    return cv2.blur(image, (int(chance.integers(7, 15)), 1)), words


def no_text(chance):
    image = backdrop(SIZE, int(chance.integers(1 << 30)))
    for _ in range(12):  # fences, windows and wheels
        x, y, step, size = chance.integers([0, 0, 6, 8], [*SIZE, 40, 60]).tolist()
        colour, round_ones = chance.uniform(0, 255, 3).tolist(), chance.random() < 0.3
        for left in range(x, x + step * int(chance.integers(2, 12)), step):
            if round_ones:
                cv2.circle(image, (left, y), step // 3, colour, -1, cv2.LINE_AA)
            else:
                cv2.rectangle(image, (left, y), (left + step // 2, y + size), colour, -1)
    return image, []


SETS = {
    "plates, prices, codes, dates": codes,
    "the same, small and blurred": partial(codes, sizes=(13, 20), blur=0.9),
    "single characters": lambda c: board(c, some(c, list("ABEFGHKMRT23456789")), (30, 140)),
    "letters that fill the frame": lambda c: board(
        c, some(c, ["Go", "Exit", "A4", "Stop"]), (300, 420)
    ),
    "turned by 90°": lambda c: board(c, some(c, WORDS, 2), (28, 56), c.choice([-90, 90])),
    "turned by 180°": lambda c: board(c, some(c, WORDS, 2), (28, 56), 180),
    "stacked in a column": column,
    "seven-segment": seven_segment,
    "dot-matrix": dot_matrix,
    "dense screen text": screen,
    "accents": lambda c: board(c, some(c, ACCENTED, 3), (28, 56)),
    "dim light": dim,
    "motion blur": smeared,
    "no text (words found)": no_text,
}


def main(scratch: Path, with_rival: bool) -> None:
    readers = {
        "streamspot": Spotter(device="cpu"),
        **({"RapidOCR": RapidOcr()} if with_rival else {}),
    }
    rows = []
    for index, (name, draw) in enumerate(SETS.items()):
        photos = labelled_photos(
            write_set(scratch / str(index), 8 if draw is screen else COUNT, draw)
        )
        rows.append({"set": name})
        for reader, read in readers.items():
            found = [to_builtins(read(path)) for path, _ in photos]
            empty = draw is no_text
            rows[-1][reader] = (
                sum(map(len, found)) if empty else accuracy(photos, found)["F, any overlap"]
            )
    print_table("Rendered sets, F where the right text with any overlap counts", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), with_rival="--no-rival" not in sys.argv)
