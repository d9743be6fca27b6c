"""Reads words as those of a list, judged by the reader's own probabilities."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from streamspot.errors import StreamspotError, UsageError
from streamspot.spotting.readings import Reading, logistic, logit
from streamspot.spotting.text.likelihood import Likelihood
from streamspot.tables import read_lines
from streamspot.text import is_number, may_be_misread, plain

MAX_WORDS, MAX_CANDIDATES, MAX_EDITS = 2_000_000, 12, 4
# Weights of the evidence in `Lexicon.best`, from `python -m benchmarks.lexicons --fit`.
CALIBRATION = (0.07, 1.79, -0.15, 2.05, 1.01, 2.86, -0.07)
_WORD = re.compile(r'(?:[^\s,;"]|(?<=\d),(?=\d))+')
_PARTS = re.compile(r"(?is)(\W*)(.*?)((?:'s)?\W*)")


class Lexicon:
    def __init__(self, words: Iterable[str]) -> None:
        self._spellings = {word.lower(): word for word in words}
        if not 0 < len(self._spellings) <= MAX_WORDS:
            raise UsageError(f"a lexicon has from 1 to {MAX_WORDS:,} words")
        self._by_length = defaultdict(list)
        for word in self._spellings:
            self._by_length[len(word)].append(word)

    @classmethod
    def read(cls, path: str | Path) -> "Lexicon":
        lines = (line for line in read_lines(Path(path)).values() if line.lstrip()[0] != "#")
        words = [word for line in lines for word in _WORD.findall(line)]
        if not words:
            raise StreamspotError(f"{path}: the list is empty")
        return cls(words)

    def corrected(self, reading: Reading, likelihood: Likelihood) -> Reading:
        """Numbers, codes and short words stay as read. Others that fit no word get no trust."""
        if not is_wordlike(reading.text):
            return reading
        text, evidence = self.best(reading, likelihood)
        # 5TOP is a misread word, but 5kWh is a number, whichever word it is near.
        read, listed = plain(reading.text), plain(text)
        if is_number(read) and not (evidence and may_be_misread(listed, read)):
            return reading
        return replace(
            reading, text=text, confidence=logistic(CALIBRATION, evidence) if evidence else 0
        )

    def best(self, reading: Reading, likelihood: Likelihood) -> tuple[str, list[float]]:
        """The likeliest word, with the reading's outer punctuation, and the evidence for it."""
        parts = _PARTS.fullmatch(reading.text)
        assert parts and reading.logits is not None
        before, core, after = parts.groups()
        probabilities = likelihood.probabilities(reading.logits)
        candidates = [w for w in self._near(core.lower()) if may_be_misread(plain(core), plain(w))]
        logs = np.array(
            [likelihood.log_of(before + word + after, probabilities) for word in candidates]
        )
        if not len(logs) or logs.max() == -math.inf:
            return reading.text, []
        word, fit = candidates[int(logs.argmax())], float(logs.max())
        exact = word == core.lower()
        lead = fit - likelihood.log_of(reading.text, probabilities)
        evidence = [
            1.0,
            -math.log1p(-min(fit, 0)),
            math.log(len(self._spellings)),
            math.log(len(word)),
        ]
        evidence += [logit(reading.score), fit - float(np.logaddexp.reduce(logs)), max(lead, -20)]
        return before + (core if exact else self._spellings[word]) + after, evidence

    def _near(self, text: str) -> list[str]:
        """The nearest words. A closer cut-off is faster, so it narrows as words are found."""
        edits = 1 if text in self._spellings else min(MAX_EDITS, len(text) // 2 + 1)
        found: list[tuple[int, str]] = []
        for change in sorted(range(-edits, edits + 1), key=abs):
            if abs(change) <= edits:
                words = self._by_length.get(len(text) + change, [])
                hits = process.extract(
                    text,
                    words,
                    scorer=Levenshtein.distance,
                    score_cutoff=edits,
                    limit=MAX_CANDIDATES,
                )
                found = sorted(found + [(int(d), word) for word, d, _ in hits])[:MAX_CANDIDATES]
                edits = min(edits, found[0][0] + 1) if found else edits
        return [word for _, word in found]


def lexicons_for(images: Sequence[Path], place: Path | None) -> list[Lexicon | None]:
    """One list for all images, or from a folder each one's own: `voc_NAME.txt` or `NAME.txt`."""
    if place is None or not place.is_dir():
        return [Lexicon.read(place) if place else None] * len(images)
    files = {path.stem.lower().removeprefix("voc_"): path for path in place.iterdir()}
    return [Lexicon.read(files.get(i.stem.lower(), place / f"voc_{i.stem}.txt")) for i in images]


def is_wordlike(text: str) -> bool:
    letters = sum(map(str.isalpha, text))
    return letters >= 3 and letters > 2 * sum(map(str.isdigit, text))
