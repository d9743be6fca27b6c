"""Turns what the reader made of a box into words."""

import math
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from streamspot.spotting.readings import UNCALIBRATED, Reading
from streamspot.spotting.strip import SIDE_MARGIN
from streamspot.spotting.text.alphabet import as_written, is_word
from streamspot.spotting.text.lookalikes import settled
from streamspot.spotting.tuning import SPACE_PITCH, SURE_SPACE, WIDE_PITCH, WIDE_SPACE_PITCH
from streamspot.spotting.weights import Description

CLOCKWISE_ARROWS = ("→", "↓", "←", "↑")


class Transcriber:
    """Knows the weights' alphabet and calibration."""

    def __init__(self, description: Description) -> None:
        self.characters = "\0" + description.alphabet
        self.calibration = description.calibration or UNCALIBRATED
        self._spellings = description.spellings

    def text_of(self, labels: list[int]) -> str:
        return "".join([self.characters[label] for label in labels])

    def words_of(self, line: Reading, positions: list[float], steps: int) -> list[Reading]:
        """None, one, or several where the reader saw spaces. `positions` are in its `steps`."""
        if " " in line.text:
            line, positions = _without_false_spaces(line, positions)
        words = _split(line, positions, steps)
        for word in words:
            text = settled(word.text, word.certainties)
            if "-" in text and _is_column(word):  # a stroke along a column is an upright one
                text = text.replace("-", "I")
            word.text = self._spellings.get(text) or as_written(text)
            if len(words) == 1 and word.text in CLOCKWISE_ARROWS:
                _set_upright(word)
            word.in_company = len(words) > 1
            word.calibrate(self.calibration)
        return words


def _set_upright(arrow: Reading) -> None:
    """A lone arrow is a valid word in any direction, so it is told as the picture shows it."""
    turns = round(float(arrow.box[4]) / (math.pi / 2))
    arrow.text = CLOCKWISE_ARROWS[(CLOCKWISE_ARROWS.index(arrow.text) + turns) % 4]
    arrow.box[4] -= turns * math.pi / 2
    if turns % 2:
        arrow.box[2:4] = arrow.box[3], arrow.box[2]


def _is_column(word: Reading) -> bool:
    """Whether its letters stand upright under each other, which takes more room than a line's."""
    _, _, length, height, angle = word.box.tolist()
    return math.sin(angle) > 0.9 and length > height * len(word.text)


def _without_false_spaces(line: Reading, positions: list[float]) -> tuple[Reading, list[float]]:
    """The reader sees only a few characters at once, so it cannot know how wide their pitch is."""
    inked = [index for index, character in enumerate(line.text) if character != " "]
    if len(inked) < 4:
        return line, positions
    pitches = np.diff([positions[index] for index in inked])
    usual = np.median(pitches)
    narrow = pitches < usual * (WIDE_SPACE_PITCH if usual > WIDE_PITCH else SPACE_PITCH)
    false = {
        before + 1
        for (before, after), is_narrow in zip(pairwise(inked), narrow, strict=True)
        if is_narrow and after == before + 2 and line.certainties[before + 1] < SURE_SPACE
    }
    kept = [index for index in range(len(line.text)) if index not in false]
    text = "".join(line.text[index] for index in kept)
    line = replace(line, text=text, certainties=line.certainties[kept])
    return line, [positions[index] for index in kept]


def _split(line: Reading, positions: list[float], steps: int) -> list[Reading]:
    x, y, length, height, angle = line.box.tolist()
    crop_length = length + 2 * SIDE_MARGIN * height
    words = []
    for match in re.finditer(r"[^ ]+", line.text):
        if not is_word(match[0]):
            continue
        start, end = match.span()
        first = positions[start - 1] if start else 0
        last = positions[end] if end < len(line.text) else steps
        left = max((first / steps - 0.5) * crop_length + 0.08 * height, -length / 2)
        right = min((last / steps - 0.5) * crop_length - 0.08 * height, length / 2)
        # A box may have room at its ends.
        left = max(left, (positions[start] / steps - 0.5) * crop_length - 0.75 * height)
        right = min(right, (positions[end - 1] / steps - 0.5) * crop_length + 0.75 * height)
        middle = (left + right) / 2
        centre = (x + middle * math.cos(angle), y + middle * math.sin(angle))
        box = np.array([*centre, max(right - left, 1), height, angle], np.float32)
        words.append(Reading(match[0], box, line.certainties[start:end], line.score))
        if line.logits is not None:
            words[-1].logits = line.logits[int(first) : math.ceil(last)].copy()
    return words
