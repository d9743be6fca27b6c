"""What the reader made of one box, and how sure that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamspot.geometry import Floats, overlaps
from streamspot.spotting.text.alphabet import SEPARATORS, UNKNOWN
from streamspot.spotting.tuning import MAX_OVERLAP, UNKNOWN_DOUBT
from streamspot.text import is_number

# Until weights are calibrated, the confidence is the reader's own. See `evidence`.
UNCALIBRATED = [0.0, 1.0]


@dataclass(slots=True)
class Reading:
    text: str
    box: Floats
    certainties: Floats  # one for each character
    score: float  # the detector's
    confidence: float = 0.0  # the chance that the text is exactly right
    logits: Floats | None = None  # [steps, classes], where asked for
    carried: bool = False  # moved here from an earlier frame, not read again
    open_ended: bool = False  # in video, it may go on behind something or beyond the frame
    near_edge: bool = False  # the frame's edge is why
    in_company: bool = False  # other words were read in the same box
    joined: bool = False  # from several boxes, so it lacks the separators between them
    earlier: tuple[tuple[float, "Reading"], ...] = ()  # times and readings of it in skipped frames

    @property
    def merit(self) -> float:
        """How it competes with other readings. One that drops an unknown symbol is no better."""
        return self.confidence / (UNKNOWN_DOUBT if UNKNOWN in self.text else 1)

    def evidence(self) -> list[float]:
        """What the confidence is a logistic function of."""
        text, certainties = self.text, self.certainties.tolist()
        characters, has_digits = sum(map(str.isalnum, text)), any(map(str.isdigit, text))
        # A code is the same without its hyphen. A number is not the same without its point.
        if has_digits and not is_number(text):
            certainties = [
                value for value, c in zip(certainties, text, strict=False) if c not in SEPARATORS
            ]
        certainty, score = logit(math.prod(certainties)), logit(self.score)
        code = has_digits * min(characters / 5, 1)
        return [
            1.0,
            certainty,
            score,
            float(characters < 3),
            float(characters < 2),
            math.log(max(characters, 3) / 5),
            float(characters < 3 and self.in_company),
            # No spelling hides the doubt about a code, and few false boxes read as a long one.
            code,
            code * certainty,
            code * score,
        ]

    def calibrate(self, calibration: Sequence[float]) -> None:
        """A shorter calibration, as older weights have, leaves out the later evidence."""
        self.confidence = logistic(calibration, self.evidence()[: len(calibration)])
        if UNKNOWN in self.text:
            self.confidence *= UNKNOWN_DOUBT


def logistic(weights: Sequence[float], evidence: Sequence[float]) -> float:
    return 1 / (1 + math.exp(-sum(w * value for w, value in zip(weights, evidence, strict=True))))


def logit(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


class Boxed(Protocol):
    @property
    def box(self) -> ArrayLike: ...


def boxes_in(words: Sequence[Boxed]) -> Floats:
    return np.array([word.box for word in words], np.float32).reshape(-1, 5)


def overlapping(readings: Sequence[Reading]) -> NDArray[np.bool_]:
    """[N, N]: which share so much of their boxes that only one can be right."""
    boxes = boxes_in(readings)
    return overlaps(boxes, boxes) > MAX_OVERLAP


def without_overlaps(readings: Sequence[Reading]) -> list[Reading]:
    """Where boxes overlap, keeps the one that was read best.

    A fragment is easier to read than its whole word, so each further character counts too.
    """
    ranked = sorted(readings, key=lambda reading: -reading.merit * len(reading.text) ** 0.5)
    clashes = overlapping(ranked)
    kept = np.zeros(len(ranked), bool)
    for index in range(len(ranked)):
        kept[index] = not (clashes[index] & kept).any()
    return [reading for reading, keep in zip(ranked, kept, strict=True) if keep]
