"""Makes clips with exact truth, by filming labelled photos with a virtual camera.

    python -m benchmarks.filming OUT COUNT FOLDER...

Even photos go to OUT/tune, to choose settings on, and odd ones to OUT/report.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from streamspot import TrackedWord
from streamspot.evaluation.labels import DO_NOT_CARE, Labels, labelled_photos
from streamspot.geometry import areas, boxes_of, intersections, quad_points
from streamspot.outputs.icdar_xml import CLOSING, OPENING, frame_element
from streamspot.outputs.recorder import VideoFile
from streamspot.sources.images import read_image

SIZE, RATE, FRAMES = (640, 384), 30, 90
EXPOSURE, BLUR_SAMPLES = 0.5, 4  # the shutter is open for half of each frame
# A word is readable when wholly in view, uncovered, this high, and smeared by less than this share.
MIN_HEIGHT, MAX_SMEAR = 10, 0.3


class Camera:
    """Pans across a word while it zooms, rolls and shakes. In half the clips, a pole passes."""

    def __init__(self, labels: Labels, chance: np.random.Generator) -> None:
        cared = boxes_of(labels.quads[[text != DO_NOT_CARE for text in labels.texts]])
        self.focus = chance.choice(cared)[:2]
        self.scale = np.clip(chance.uniform(20, 40) / np.median(cared[:, 3]), 0.5, 1.4)
        self.pan = chance.uniform(-1, 1, 2) * (330, 110)  # pixels a second
        self.zoom, self.roll = chance.uniform(-0.2, 0.2), chance.uniform(-8, 8)
        self.shake = chance.uniform(0, 5) * chance.uniform(0.3, 1, (4, 3)) * (1, 1, 0.1)
        self.hertz, self.phase = chance.uniform(0.7, 5, (4, 3)), chance.uniform(0, 7, (4, 3))
        self.pole = chance.choice([0, chance.uniform(30, 110)])
        self.pole_speed = chance.choice([-1, 1]) * chance.uniform(300, 700)

    def view(self, time: float) -> np.ndarray:
        """From the photo's pixel centres to the frame's. Time is 0 in the middle of the clip."""
        shake = (self.shake * np.sin(2 * np.pi * self.hertz * time + self.phase)).sum(axis=0)
        scale = self.scale * np.exp(self.zoom * time)
        matrix = cv2.getRotationMatrix2D(self.focus.tolist(), self.roll * time + shake[2], scale)
        matrix[:, 2] += np.divide(SIZE, 2) - self.focus + self.pan * time + shake[:2]
        return matrix

    def occluder(self, time: float) -> np.ndarray:
        left = SIZE[0] / 2 + self.pole_speed * time
        right = left + self.pole
        return np.array([[left, -9], [right, -9], [right - 40, 999], [left - 40, 999]], np.float32)


def filmed(photo: np.ndarray, labels: Labels, seed: int) -> Iterator[tuple[np.ndarray, list]]:
    chance = np.random.default_rng(seed)
    camera = Camera(labels, chance)
    grain = chance.normal(0, chance.uniform(0, 6), (2 * SIZE[1], SIZE[0], 1)).astype(np.float32)
    window = np.array([[[0, 0], [SIZE[0], 0], SIZE, [0, SIZE[1]]]], np.float32)
    for index in range(FRAMES):
        time = (index - FRAMES / 2) / RATE
        views = [
            camera.view(time + t * EXPOSURE / RATE) for t in np.linspace(-0.5, 0.5, BLUR_SAMPLES)
        ]
        frame = np.zeros((*SIZE[::-1], 3), np.float32)
        for view in views:
            cv2.accumulate(cv2.warpAffine(photo, view, SIZE, borderValue=(110,) * 3), frame)
        frame /= BLUR_SAMPLES
        pole = camera.occluder(time)
        if camera.pole:
            cv2.fillConvexPoly(frame, np.rint(pole).astype(np.int32), (70, 66, 60))
        frame += grain[chance.integers(SIZE[1]) :][: SIZE[1]]

        first, last = (cv2.transform(labels.quads - 0.5, views[end]) + 0.5 for end in (0, -1))
        quads = (first + last) / 2
        heights, sizes = boxes_of(quads)[:, 3], areas(quads)
        in_view = intersections(quads, window)[:, 0]
        readable = (in_view > 0.995 * sizes) & (heights >= MIN_HEIGHT)
        readable &= np.linalg.norm(last - first, axis=2).mean(axis=1) < MAX_SMEAR * heights
        if camera.pole:
            readable &= intersections(quads, pole[None])[:, 0] < 0.005 * sizes
        words = [
            TrackedWord(text if readable[word] else DO_NOT_CARE, 1, quad, word + 1)
            for word, (text, quad) in enumerate(zip(labels.texts, quad_points(quads), strict=True))
            if in_view[word]
        ]
        yield frame.clip(0, 255).astype(np.uint8), words


def film(photo: np.ndarray, labels: Labels, seed: int, path: Path) -> None:
    video, elements = VideoFile(path, SIZE), []
    for index, (frame, words) in enumerate(filmed(photo, labels, seed)):
        video.add(frame, index / RATE)
        elements.append(frame_element(index, words))
    video.close()
    path.with_name(f"{path.stem}_GT.xml").write_text("".join([OPENING, *elements, CLOSING]))


def main(out: Path, count: int, folders: list[Path]) -> None:
    photos = [photo for folder in folders for photo in labelled_photos(folder)]
    worded = [p for p in photos if sum(text != DO_NOT_CARE for text in p[1].texts) >= 3]
    for number, index in enumerate(np.random.default_rng(0).permutation(len(worded))[:count]):
        folder = out / ("tune", "report")[number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        path, labels = worded[index]
        film(read_image(path), labels, number, folder / f"clip{number:03}.mp4")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
