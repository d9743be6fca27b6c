"""Makes labelled clips of each kind.

    python -m benchmarks.clips OUT DATA [KIND...]

DATA holds the validation folders of the photos and the plates. Even clips go to OUT/tune/KIND, to
choose settings on, and odd ones to OUT/report/KIND. No photo is in both. The cars are of
DATA/plate_photos, which serve only to report.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.filming import SIZE, Cover, Layer, Scene, View, film
from benchmarks.signs import FONTS, WORDS, lettered
from streamspot.evaluation.labels import DO_NOT_CARE, Labels, labelled_photos
from streamspot.geometry import boxes_of, enclosing, quads_of
from streamspot.sources.images import read_image
from streamspot.training.data.locating import TWO_ROWS_ASPECT
from testbed.scenes import backdrop

Chance = np.random.Generator
GREY = np.full((*SIZE[::-1], 3), 110, np.uint8)


@cache
def _photos(data: Path) -> list[tuple[Path, Labels]]:
    folders = [data / name / "val" for name in ("icdar2015", "icdar2013", "totaltext")]
    photos = [photo for folder in folders for photo in labelled_photos(folder)]
    worded = [p for p in photos if sum(text != DO_NOT_CARE for text in p[1].texts) >= 3]
    return [worded[index] for index in np.random.default_rng(0).permutation(len(worded))]


def _filmed_photo(data: Path, number: int, chance: Chance, pace: float = 1) -> Layer:
    """Across a word, with zoom, roll and shake."""
    path, labels = _photos(data)[number]
    cared = boxes_of(labels.quads[[text != DO_NOT_CARE for text in labels.texts]])
    focus = chance.choice(cared)[:2]
    scale = np.clip(chance.uniform(20, 40) / np.median(cared[:, 3]), 0.5, 1.4)
    pan = chance.uniform(-1, 1, 2) * (330, 110)  # pixels a second
    zoom, roll = chance.uniform(-0.2, 0.2), chance.uniform(-8, 8)
    shakes = chance.uniform(0, 5) * chance.uniform(0.3, 1, (4, 3)) * (1, 1, 0.1)
    hertz, phase = chance.uniform(0.7, 5, (4, 3)), chance.uniform(0, 7, (4, 3))

    def view(time: float) -> np.ndarray:
        time *= pace
        shake = (shakes * np.sin(2 * np.pi * hertz * time + phase)).sum(axis=0)
        angle, size = roll * time + shake[2], scale * np.exp(zoom * time)
        matrix = cv2.getRotationMatrix2D(focus.tolist(), angle, size)
        matrix[:, 2] += np.divide(SIZE, 2) - focus + pan * time + shake[:2]
        return matrix

    return Layer(read_image(path), labels, view)


def _zoomed(view: View, zoom: Callable[[float], float]) -> View:
    return lambda time: (
        cv2.getRotationMatrix2D(np.divide(SIZE, 2), 0, zoom(time)) @ [*view(time), [0, 0, 1]]
    )


def _shifted(x: float, y: float, speed: float = 0) -> View:
    return lambda time: np.array([[1, 0, x + speed * time], [0, 1, y]], float)


def _passer_by(chance: Chance, time: float) -> Cover:
    """Wide, slow and textured. It is in the middle of the picture at `time`."""
    width, speed = chance.uniform(110, 260), chance.choice([-1, 1]) * chance.uniform(70, 170)
    layers = (chance.normal(0, 22, (SIZE[1] // n, SIZE[0] // n, 1)) for n in (5, 16, 48))
    cloth = sum(cv2.resize(layer, SIZE) for layer in layers)[..., None]
    pixels = (chance.uniform(30, 190) + chance.normal(0, 25, 3) + cloth).clip(0, 255)
    return Cover(pixels, lambda now: (SIZE[0] - width) / 2 + speed * (now - time), width)


def _glare(chance: Chance) -> Callable[[float], tuple[float, float, float]]:
    speed, time = chance.choice([-1, 1]) * chance.uniform(90, 220), chance.uniform(0.3, 1.6)
    y, radius = SIZE[1] / 2 + chance.normal(0, 25), chance.uniform(30, 60)
    return lambda now: (SIZE[0] / 2 + speed * (now - time), y, radius)


def _panel(lines: list[str], style: tuple, whole: bool) -> tuple[np.ndarray, Labels]:
    """Labelled as one sign if `whole`, or else word by word."""
    font, size, ground, colour = style
    ink = lettered(lines, font, size)
    pixels = (ground + (colour - ground) * ink.pixels[..., None]).astype(np.uint8)
    if whole:
        return pixels, Labels(quads_of(enclosing(boxes_of(ink.quads()))[None]), [" ".join(lines)])
    return pixels, Labels(ink.quads(), [text for text, _ in ink.words])


def _style(chance: Chance) -> tuple:
    colours = chance.permutation([chance.uniform(170, 255, 3), chance.uniform(0, 90, 3)])
    return chance.choice(FONTS), int(chance.integers(18, 30)), *colours


def _backdrop(chance: Chance) -> np.ndarray:
    return backdrop(SIZE, int(chance.integers(1 << 30)))


def pans(data: Path, number: int, chance: Chance) -> Scene:
    """A fast camera on a photo. In half the clips, a pole passes."""
    photo = _filmed_photo(data, number, chance)
    width = chance.choice([0, chance.uniform(30, 110)])
    speed = chance.choice([-1, 1]) * chance.uniform(300, 700)
    pole = Cover(np.full_like(GREY, (70, 66, 60)), lambda time: SIZE[0] / 2 + speed * time, width)
    return Scene(GREY, [photo], [pole] if width else [])


def windows(data: Path, number: int, chance: Chance) -> Scene:
    """A still or drifting camera on a photo, which is half hidden at first, and again later."""
    photo = _filmed_photo(data, 48 + number, chance, pace=chance.choice([0, 0.05]))
    return Scene(GREY, [photo], [_passer_by(chance, t) for t in (-3.5, 1.2)], seconds=7)


def approaches(data: Path, number: int, chance: Chance) -> Scene:
    """Towards a photo from too far to read it, and then through glare."""
    photo, far = _filmed_photo(data, 72 + number, chance, pace=0.1), chance.uniform(0.2, 0.3)
    view = _zoomed(photo.view, lambda time: far ** max(0, (1.5 - time) / 4))
    soft = cv2.GaussianBlur(photo.pixels, (0, 0), 0.7)
    return Scene(GREY, [replace(photo, pixels=soft, view=view)], [], _glare(chance), 5)


def boards(data: Path, number: int, chance: Chance, whole: bool = False) -> Scene:
    """Panels side by side, whose values change, some of them faintly. Someone may pass."""
    layers, x = [], chance.uniform(10, 60)
    for name in range(3):
        font, size, ground, colour = _style(chance)
        style = font, size, ground, ground + (colour - ground) * chance.choice([1, 1, 0.25])
        title, value = chance.choice(WORDS), int(chance.integers(100, 3000))
        decimals, y = int(chance.integers(3)), chance.uniform(130, 170)
        for shown in pairwise([-9, *np.arange(-2, 3, 2) + chance.uniform(-0.4, 0.4, 3), 9]):
            pixels, labels = _panel([title, f"{value / 10**decimals:.{decimals}f}"], style, whole)
            layers.append(Layer(pixels, labels, _shifted(round(x), round(y)), name, shown))
            value += int(chance.choice([0, 1, 1, -1, 10, 137]))
        x += pixels.shape[1] + chance.uniform(6, 40)
    covers = [_passer_by(chance, chance.uniform(-3, 1))] if number % 4 < 2 else []
    return Scene(_backdrop(chance), layers, covers, seconds=7)


def signs(data: Path, number: int, chance: Chance) -> Scene:
    """Whole signs: boards, or panels of several lines that slide by or are approached."""
    if number % 6 < 2:
        return boards(data, number // 3, chance, whole=True)
    layers, speed = [], chance.choice([-1, 1]) * chance.uniform(110, 260)
    for row in range(2):
        x = chance.uniform(70, 120)
        for column in range(2):
            texts = [*WORDS, *map(str, chance.integers(10, 999, 8))]
            lines = [" ".join(chance.choice(texts, n)) for n in chance.integers(1, 3, 3)]
            lines = lines[: chance.integers(1, 4)]
            pixels, labels = _panel(lines, _style(chance), whole=True)
            if number % 6 < 4:
                view = _shifted(x, 40 + 165 * row, speed * (1 - 0.3 * row))
            else:
                view = _zoomed(_shifted(x - 60, 40 + 165 * row), lambda t: 0.3 ** max(0, -t / 3))
            layers.append(Layer(pixels, labels, view, 2 * row + column, lines=len(lines)))
            x += pixels.shape[1] + chance.uniform(6, 40)
    return Scene(_backdrop(chance), layers, seconds=6)


@cache
def _plates(data: Path) -> list[tuple[np.ndarray, str]]:
    folder = data / "codes/plates/val"
    rows = [line.split("\t") for line in (folder / "labels.tsv").read_text("utf-8").splitlines()]
    names = {text: name for name, text in rows}
    crops = [(read_image(folder / name), text) for text, name in names.items()]
    wide = [(c, text) for c, text in crops if c.shape[1] >= max(100, TWO_ROWS_ASPECT * len(c))]
    return [wide[index] for index in np.random.default_rng(0).permutation(len(wide))]


def _at_a_gate(car: np.ndarray, box: list[float], text: str, chance: Chance) -> Scene:
    """The car comes up, stops, and drives out of the picture. `box` is its plate's."""
    near, middle = chance.uniform(100, 175) / box[2], np.array(box[:2])
    way, angle = chance.uniform((-250, 130), (250, 220)), chance.normal(0, 4)

    def view(time: float) -> np.ndarray:
        progress = min(time, 0) + max(time - 0.4, 0) ** 2 * 2
        matrix = cv2.getRotationMatrix2D(middle.tolist(), angle, near * 2 ** min(progress, 0.3))
        matrix[:, 2] += np.divide(SIZE, 2) - middle + way * progress / (1 + 2 * (time < 0))
        return matrix

    labels = Labels(quads_of(np.array([[*box, 0]], np.float32)), [text])
    return Scene(_backdrop(chance), [Layer(car, labels, view)])


def plates(data: Path, number: int, chance: Chance) -> Scene:
    """A real plate's crop on a plain car."""
    plate, text = _plates(data)[number]
    height, width = plate.shape[:2]
    car = cv2.copyMakeBorder(
        plate, *[2 * height] * 2, *[width // 2] * 2, 0, value=chance.uniform(20, 200, 3).tolist()
    )
    middle = np.divide(car.shape[1::-1], 2).tolist()
    return _at_a_gate(car, [*middle, 0.92 * width, 0.75 * height], text, chance)


def cars(data: Path, number: int, chance: Chance) -> Scene:
    """A photo of a real car."""
    rows = (data / "plate_photos/plates.tsv").read_text("utf-8").splitlines()
    name, *place, text = rows[number].split("\t")
    left, top, width, height = map(float, place)
    box = [left + width / 2, top + height / 2, width, height]
    return _at_a_gate(read_image(data / "plate_photos" / name), box, text, chance)


KINDS = {pans: 48, windows: 20, approaches: 20, boards: 16, signs: 24, plates: 80, cars: 50}


def main(out: Path, data: Path, names: list[str]) -> None:
    for kind, count in KINDS.items():
        for number in range(count if kind.__name__ in names or not names else 0):
            folder = out / ("report" if number % 2 or kind is cars else "tune") / kind.__name__
            folder.mkdir(parents=True, exist_ok=True)
            chance = np.random.default_rng(number)
            film(kind(data, number, chance), chance, folder / f"clip{number:03}.mp4")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
