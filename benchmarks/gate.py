"""What the gate saves and loses against the full search, on small text and on photos.

python -m benchmarks.gate [FOLDER...]    (photos with ICDAR labels; needs Debian's fonts-karla)

A shift of a few pixels moves F on a hundred photos by two points, so each is read at several.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import print_table
from benchmarks.signs import FONTS, WORDS, lettered
from streamspot.evaluation.labels import Labels, labelled_photos
from streamspot.evaluation.scoring import PhotoScores
from streamspot.geometry import quads_of
from streamspot.sources.images import read_image
from streamspot.spotting.devices import spotter_on
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.readings import boxes_in
from streamspot.spotting.regions import Search
from streamspot.spotting.tuning import MIN_CONFIDENCE
from testbed.scenes import backdrop

FONT_SIZES = (7, 8, 9, 10, 12, 16)
SHIFTS = (0, 6, 13, 19)
SCENES = 12

Pictures = Iterable[tuple[np.ndarray, Labels]]


def small_text(size: int) -> Iterator[tuple[np.ndarray, Labels]]:
    """Lone words and numbers in 720p, of any contrast. Half stand on a panel."""
    for seed in range(SCENES):
        chance = np.random.default_rng([size, seed])
        # A calm scene, so that nothing but the word itself draws the search to it.
        image = cv2.resize(backdrop((128, 72), seed), (1280, 720), interpolation=cv2.INTER_CUBIC)
        quads, texts = [], []
        for place in product(range(0, 1280, 320), range(0, 720, 240)):
            x, y = (place + chance.integers(0, 200, 2)).tolist()
            forms = [chance.choice(WORDS), chance.choice(WORDS).upper(), chance.integers(10, 9999)]
            texts.append(str(forms[chance.integers(3)]))
            ink = lettered(texts[-1:], chance.choice(FONTS), size)
            part = image[y:, x:][: len(ink.pixels), : ink.pixels.shape[1]]
            sign = chance.choice([-1, 1])
            ground = np.clip(part - sign * chance.choice([0, 70]), 0, 255)
            part[:] = np.clip(
                ground + sign * chance.uniform(60, 180) * ink.pixels[..., None], 0, 255
            )
            quads.append(ink.quads()[0] + (x, y))
        _, coded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])
        yield cv2.imdecode(coded, cv2.IMREAD_COLOR), Labels(np.array(quads, np.float32), texts)


def shifted(folder: Path) -> Iterator[tuple[np.ndarray, Labels]]:
    for path, truth in labelled_photos(folder):
        image = read_image(path)
        for shift in SHIFTS:
            quads = truth.quads - np.float32([shift, shift // 2])
            yield np.ascontiguousarray(image[shift // 2 :, shift:]), Labels(quads, truth.texts)


def compare(spotter: ImageSpotter, pictures: Pictures, measure: tuple[str, str]) -> dict:
    searches = {"full": Search(), "gated": Search(gated=True)}
    scores, seconds = {name: PhotoScores() for name in searches}, {name: [] for name in searches}
    for (image, truth), (name, search) in ((p, s) for p in pictures for s in searches.items()):
        started = time.process_time()
        (found,) = spotter.read(spotter.detect([image], [search]), second_look=True)
        seconds[name].append(time.process_time() - started)
        found = [reading for reading in found if reading.confidence >= MIN_CONFIDENCE]
        scores[name].add(truth, quads_of(boxes_in(found)), [reading.text for reading in found])
    row = {name: each.figures()[measure[0]][measure[1]] for name, each in scores.items()}
    return row | {f"{name}, CPU ms": 1000 * np.mean(each) for name, each in seconds.items()}


def main(folders: list[Path]) -> None:
    spotter, recall = spotter_on("cpu"), ("end_to_end_any_overlap", "recall")
    rows = [{"font, px": size, **compare(spotter, small_text(size), recall)} for size in FONT_SIZES]
    print_table("Small text, share of words read right", rows)
    if folders:
        measure = ("end_to_end", "f")
        rows = [
            {"set": "/".join(folder.parts[-2:]), **compare(spotter, shifted(folder), measure)}
            for folder in folders
        ]
        print_table("Photos, end-to-end F", rows)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
