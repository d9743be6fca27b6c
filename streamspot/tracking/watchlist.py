"""The words, phrases and patterns that a user wants to hear about."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from streamspot.entries import bare, is_code, is_word, phrasings
from streamspot.errors import UsageError
from streamspot.messages import Match
from streamspot.spotting.text.likelihood import Likelihood
from streamspot.text import folded, is_number, may_be_misread, plain
from streamspot.tracking.patterns import Pattern, is_pattern
from streamspot.tracking.respelling import Fit, best_fit
from streamspot.tracking.track import Track

MAX_ENTRIES = 1_000_000
MIN_SCORE = 0.1
_SHAPES = str.maketrans("odqilbszg", "000118526")

Test = Callable[[str], bool]


class Entry(NamedTuple):
    text: str
    label: str | None = None


class _Fit(NamedTuple):
    score: float
    rank: int  # among equal scores: longer phrases first, and respellings last
    entry: str
    text: str


class Watchlist:
    """An entry is a word, a phrase, or a regular expression between slashes. Case and outer
    punctuation are ignored, but a number keeps its sign, point and unit: 18 is not -18 or 18%.
    A code matches with or without its separators.

    A pattern that backtracks for too long on a text does not match it, and is named in a warning.
    """

    def __init__(self, entries: Iterable[str | Entry], likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._patterns: list[Pattern] = []
        # For each word: the entries that hold it, their words, and its place among those.
        self._holders: dict[str, list[tuple[str, list[str], int]]] = defaultdict(list)
        self._codes: dict[str, list[str]] = defaultdict(list)  # by their shapes
        self._labels: dict[str, str] = {}
        for count, given in enumerate(entries):
            entry, label = Entry(given) if isinstance(given, str) else given
            entry = unicodedata.normalize("NFC", entry)
            if label:
                self._labels.setdefault(entry, label)
            if count == MAX_ENTRIES:
                raise UsageError(f"a watchlist may have at most {MAX_ENTRIES:,} entries")
            if is_pattern(entry):
                self._patterns.append(Pattern(entry))
                continue
            if is_code(entry):
                self._codes[_shape(entry)].append(entry)
            for words in phrasings(entry):
                for place, word in enumerate(words):
                    self._holders[word].append((entry, words, place))
        self._words = list(self._holders)

    def matches(self, line: Sequence[Track], places: Iterable[int]) -> tuple[Match, ...]:
        """The entries that a word at one of these places is or is a part of, best first."""
        places = list(places)
        spans = dict.fromkeys(tuple(span) for here in places for span in _spans(line, here))
        fits = [fit for span in spans for fit in self._formats(span)]
        fits += [fit for here in places for fit in self._phrases(line, here)]
        best: dict[str, Match] = {}
        for score, _, entry, text in sorted(fits, key=lambda fit: fit[:3], reverse=True):
            if score >= MIN_SCORE:
                best.setdefault(entry, Match(entry, round(score, 3), self._labels.get(entry), text))
        return tuple(best.values())

    def _formats(self, span: Sequence[Track]) -> Iterator[_Fit]:
        """The patterns and codes that a run of words fits, as read or respelt."""
        text = _text_of(span)
        for pattern in self._patterns:
            if pattern.fits(text) or (len(span) == 1 and pattern.fits(span[0].plain)):
                yield _Fit(1.0, 0, pattern.entry, text)
            elif fit := respelt(span, pattern.begins, pattern.fits):
                yield _Fit(fit.score, -1, pattern.entry, fit.text)
        for entry in self._codes.get(_shape(text), ()) if _may_be_code(span) else ():
            wanted = bare(entry)
            if bare(text) == wanted:
                yield _Fit(1.0, 0, entry, text)
            elif fit := respelt(span, partial(_begins, wanted), partial(_is, wanted)):
                yield _Fit(fit.score, -1, entry, fit.text)

    def _phrases(self, line: Sequence[Track], here: int) -> Iterator[_Fit]:
        candidates = process.extract(
            line[here].plain, self._words, scorer=Levenshtein.distance, score_cutoff=2, limit=20
        )
        for word, _, _ in candidates:
            for entry, words, place in self._holders[word]:
                members = line[here - place : here - place + len(words)] if place <= here else []
                if len(members) == len(words):
                    is_exact = [member.plain for member in members] == words
                    score = math.prod(map(self._score, members, words))
                    yield _Fit(score, len(words), entry, _text_of(members) if is_exact else entry)

    def _score(self, track: Track, word: str) -> float:
        """The chance of `word`, if the text is either that or what was read."""
        if track.plain == word:
            return 1.0
        # However blurred a 3 is, a code is never taken for the one with a 2, nor -18 for 18.
        if track.best.logits is None or not may_be_misread(track.plain, word):
            return 0.0
        probabilities = self._likelihood.probabilities(track.best.logits)
        read = folded(track.best.text)
        wanted = read.replace(plain(read), word, 1)
        gap = self._likelihood.log_of(read, probabilities) - self._likelihood.log_of(
            wanted, probabilities
        )
        return 1 / (1 + math.exp(gap)) if gap < 30 else 0.0


def _spans(line: Sequence[Track], here: int) -> list[Sequence[Track]]:
    """The word, and each run of a few words around it."""
    return [
        line[start:end]
        for start in range(max(0, here - 3), here + 1)
        for end in range(here + 1, min(len(line), here + 4) + 1)
    ]


def _text_of(words: Sequence[Track]) -> str:
    return " ".join(word.text for word in words)


def _shape(code: str) -> str:
    """What it shares with the codes that look like it."""
    return bare(code).translate(_SHAPES)


def respelt(words: Sequence[Track], begins: Test, fits: Test) -> Fit | None:
    text = _text_of(words)
    certainties = [value for word in words for value in (*word.certainties(), 1.0)]
    return best_fit(text, certainties, _may_be_code(words), begins, fits)


def _may_be_code(words: Sequence[Track]) -> bool:
    """Whether its separators may come and go: as in 89C 203.39, but not in Room 2.14 or 12 50."""
    texts = [word.plain for word in words]
    if is_number(bare(" ".join(texts))):
        return False
    has_quantity = any(is_number(text) and not text.isalnum() for text in texts)
    return not has_quantity or any(t.isalnum() and not (t.isalpha() or t.isdigit()) for t in texts)


def _begins(code: str, start: str) -> bool:
    return code.startswith(bare(start)) or not is_word(start)


def _is(code: str, text: str) -> bool:
    return bare(text) == code
