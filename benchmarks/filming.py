"""Films scenes with a virtual camera, which gives clips with exact truth."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamspot import TrackedWord
from streamspot.evaluation.labels import DO_NOT_CARE, Labels
from streamspot.geometry import areas, boxes_of, intersections, quad_points
from streamspot.outputs.files.icdar_xml import CLOSING, OPENING, frame_element
from streamspot.outputs.files.video_file import VideoFile

SIZE, RATE = (640, 384), 30
EXPOSURE, BLUR_SAMPLES = 0.5, 4  # the shutter is open for half of each frame
# A word is readable when wholly in view, uncovered, this high, and smeared by less than this share.
MIN_HEIGHT, MAX_SMEAR = 10, 0.3

View = Callable[[float], np.ndarray]  # from a picture's pixel centres to the frame's, at a time


@dataclass(frozen=True)
class Layer:
    pixels: np.ndarray
    labels: Labels
    view: View
    name: int = 0  # layers of one name show one thing at different times
    shown: tuple[float, float] = (-math.inf, math.inf)
    lines: int = 1  # of writing in each labelled box


@dataclass(frozen=True)
class Cover:
    """Something that passes in front, leaning a little."""

    pixels: np.ndarray
    left: Callable[[float], float]
    width: float

    def quad(self, time: float) -> np.ndarray:
        left = self.left(time)
        right = left + self.width
        return np.array([[left, -9], [right, -9], [right - 40, 999], [left - 40, 999]], np.float32)


@dataclass(frozen=True)
class Scene:
    """Time is 0 in the middle of the clip."""

    ground: np.ndarray
    layers: list[Layer]
    covers: Sequence[Cover] = ()
    glare: Callable[[float], tuple[float, float, float]] | None = None  # its centre and radius
    seconds: float = 3

    def layers_at(self, time: float) -> list[Layer]:
        return [layer for layer in self.layers if layer.shown[0] <= time < layer.shown[1]]


def filmed(scene: Scene, chance: np.random.Generator) -> Iterator[tuple[np.ndarray, list]]:
    grain = chance.normal(0, chance.uniform(0, 6), (2 * SIZE[1], SIZE[0], 1)).astype(np.float32)
    for index in range(round(scene.seconds * RATE)):
        time = index / RATE - scene.seconds / 2
        moments = time + np.linspace(-0.5, 0.5, BLUR_SAMPLES) * EXPOSURE / RATE
        frame = np.zeros((*SIZE[::-1], 3), np.float32)
        for moment in moments:
            instant = scene.ground.copy()
            for layer in scene.layers_at(time):
                view = layer.view(moment)
                cv2.warpAffine(layer.pixels, view, SIZE, instant, borderMode=cv2.BORDER_TRANSPARENT)
            cv2.accumulate(instant, frame)
        frame /= BLUR_SAMPLES
        if scene.glare:
            x, y, radius = scene.glare(time)
            across, down = (
                np.exp(-(((np.arange(side, dtype=np.float32) - at) / radius) ** 2))
                for side, at in zip(SIZE, (x, y), strict=True)
            )
            frame += 260 * np.outer(down, across)[..., None]
        for cover in scene.covers:
            mask = np.zeros(SIZE[::-1], np.uint8)
            cv2.fillConvexPoly(mask, np.rint(cover.quad(time)).astype(np.int32), 1)
            texture = np.roll(cover.pixels, round(cover.left(time)), axis=1)
            cv2.copyTo(texture.astype(np.float32), mask, frame)
        frame += grain[chance.integers(SIZE[1]) :][: SIZE[1]]
        yield frame.clip(0, 255).astype(np.uint8), true_words(scene, time, moments)


def true_words(scene: Scene, time: float, moments: np.ndarray) -> list[TrackedWord]:
    layers = [layer for layer in scene.layers_at(time) if layer.labels.texts]
    if not layers:
        return []
    first, last = (
        np.concatenate([cv2.transform(x.labels.quads - 0.5, x.view(t)) + 0.5 for x in layers])
        for t in moments[[0, -1]]
    )
    quads, texts = (first + last) / 2, [t for layer in layers for t in layer.labels.texts]
    ids = [1000 * x.name + word + 1 for x in layers for word in range(len(x.labels.texts))]
    heights, sizes = boxes_of(quads)[:, 3], areas(quads)
    heights /= [1.4 * x.lines - 0.4 for x in layers for _ in x.labels.texts]  # with the leading
    window = np.array([[[0, 0], [SIZE[0], 0], SIZE, [0, SIZE[1]]]], np.float32)
    in_view = intersections(quads, window)[:, 0]
    readable = (in_view > 0.995 * sizes) & (heights >= MIN_HEIGHT)
    readable &= np.linalg.norm(last - first, axis=2).mean(axis=1) < MAX_SMEAR * heights
    for cover in scene.covers:
        readable &= intersections(quads, cover.quad(time)[None])[:, 0] < 0.005 * sizes
    return [
        TrackedWord(text if readable[word] else DO_NOT_CARE, 1, quad, ids[word])
        for word, (text, quad) in enumerate(zip(texts, quad_points(quads), strict=True))
        if in_view[word]
    ]


def film(scene: Scene, chance: np.random.Generator, path: Path) -> None:
    video, elements = VideoFile(path, SIZE), []
    for index, (frame, words) in enumerate(filmed(scene, chance)):
        video.add(frame, index / RATE)
        elements.append(frame_element(index, words))
    video.close()
    path.with_name(f"{path.stem}_GT.xml").write_text("".join([OPENING, *elements, CLOSING]))
