"""Draws words' boxes and texts on a picture."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from streamspot.geometry import Pixels
from streamspot.messages import TrackedWord
from streamspot.outputs.files.labels import LabelLayout, leader, shortened
from streamspot.outputs.files.typeface import face_for

Colour = tuple[int, int, int]

WEIGHT = 600
INK = (12, 16, 22)


def colour_of(word_id: int) -> Colour:
    """A light colour, far from those of the ids around it."""
    red, green, blue = colorsys.hls_to_rgb((0.38 + word_id * 0.618) % 1, 0.68, 0.95)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw_words(
    image: Pixels,
    words: Sequence[TrackedWord],
    scale: float = 1.0,
    shift: tuple[int, int] = (0, 0),
    layout: LabelLayout | None = None,
) -> None:
    """`layout` keeps the labels of a video from jumping between its frames."""
    longer_side = max(image.shape[:2])
    thickness, size = max(1, round(longer_side / 700)), max(11, round(longer_side / 65))
    pad = size // 4
    quads = np.array([word.quad for word in words]).reshape(-1, 4, 2) * scale + shift
    texts = [shortened(word.text) for word in words]
    widths = [cv2.getTextSize((0, 0), t, (0, 0), face_for(t), size, WEIGHT)[2] for t in texts]
    labels = (layout or LabelLayout()).place(
        [word.id for word in words],
        quads,
        [width + 2 * pad for width in widths],
        size + pad,
        (image.shape[1], image.shape[0]),
    )
    for word, quad, label in zip(words, quads, labels, strict=True):
        draw_quad(image, quad, colour_of(word.id), thickness)
        if label:
            start, end = np.rint(leader(label, quad)).astype(int).tolist()
            cv2.line(image, start, end, colour_of(word.id), thickness, cv2.LINE_AA)
    for word, text, label in zip(words, texts, labels, strict=True):
        if label:
            left, top, right, bottom = map(round, label)
            cv2.rectangle(image, (left, top), (right - 1, bottom - 1), colour_of(word.id), -1)
            origin = left + pad, top + size - pad // 2
            cv2.putText(image, text, origin, INK, face_for(text), size, WEIGHT)


def draw_quad(image: Pixels, quad: np.ndarray, colour: Colour, thickness: int) -> None:
    points = np.rint((quad - 0.5) * 16).astype(np.int32)
    cv2.polylines(image, [points], True, colour, thickness, cv2.LINE_AA, shift=4)
