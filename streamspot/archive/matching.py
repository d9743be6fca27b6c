"""Which entry of a search a stored text fits, by the watchlist's rules."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from streamspot.archive.keys import conditions, letters_of, shapes_of
from streamspot.entries import bare, is_code, is_word, phrasings
from streamspot.errors import UsageError
from streamspot.text import is_number, may_be_misread, plain
from streamspot.tracking.patterns import Pattern, is_pattern

MAX_RUN = 7  # words that a pattern or a code may span
MIN_FOR_EDIT = 4  # letters. A shorter word is one edit from too many others.
MAX_IN_SQL = 400  # letters in all entries, beyond which the tests cost more than they save


class Fit(NamedTuple):
    entry: str
    near_miss: bool


class Matcher:
    """A watchlist judges near misses by the reader's probabilities, which an index does not keep.
    Here one differs by characters that look alike, and by one more letter at most."""

    def __init__(self, entries: Iterable[str], exact: bool) -> None:
        self._exact = exact
        self._patterns: list[Pattern] = []
        self._phrases: dict[tuple[str, ...], str] = {}
        self._codes: dict[str, str] = {}
        self._by_shapes: dict[str, list[str]] = defaultdict(list)
        for given in entries:
            entry = unicodedata.normalize("NFC", given)
            if not entry.strip():
                raise UsageError("a text to find cannot be empty")
            if is_pattern(entry):
                self._patterns.append(Pattern(entry))
                continue
            if is_code(entry):
                self._codes.setdefault(bare(entry), entry)
            for words in phrasings(entry):
                self._phrases.setdefault(tuple(words), entry)
            self._by_shapes[shapes_of(entry)].append(entry)
        self._shapes = list(self._by_shapes)
        self._longest = max([MAX_RUN, *map(len, self._phrases)])
        self.fit = lru_cache(maxsize=1 << 16)(self._fit)

    def conditions(self) -> list[str]:
        """Tests in SQL that every row passes if it fits, the cheaper first. There may be none."""
        if self._patterns or "" in self._shapes or sum(map(len, self._shapes)) > MAX_IN_SQL:
            return []
        tests = zip(*(conditions(each, self._edits(each)) for each in self._shapes), strict=True)
        return [" OR ".join(alternatives) for alternatives in tests]

    def _fit(self, text: str) -> Fit | None:
        words = text.split()
        runs = list(self._runs(words))
        for pattern in self._patterns:
            if any(map(pattern.fits, {text, *map(plain, words), *map(" ".join, runs)})):
                return Fit(pattern.entry, False)
        if not self._shapes:
            return None
        if not all(map(is_word, words)):  # an entry's `&` or `-` is left out too
            runs += self._runs(list(filter(is_word, words)))
        for run in runs:
            entry = self._phrases.get(tuple(map(plain, run)))
            if entry := entry or (self._codes and self._codes.get(bare(" ".join(run)))) or None:
                return Fit(entry, False)
        near = (entry for run in runs for entry in self._near(run))
        return None if self._exact else next((Fit(entry, True) for entry in near), None)

    def _runs(self, words: list[str]) -> Iterator[list[str]]:
        """Of neighbouring words, the longest first."""
        for length in range(min(len(words), self._longest), 0, -1):
            for start in range(len(words) - length + 1):
                yield words[start : start + length]

    def _near(self, run: list[str]) -> Iterator[str]:
        read = " ".join(run)
        close = process.extract(
            shapes_of(read), self._shapes, scorer=Levenshtein.distance, score_cutoff=1, limit=None
        )
        for shapes, edits, _ in close:
            if shapes and edits <= self._edits(shapes):
                yield from (e for e in self._by_shapes[shapes] if _may_be(read, e, edits))

    def _edits(self, shapes: str) -> int:
        return int(not self._exact and len(shapes) >= MIN_FOR_EDIT)


def _may_be(read: str, entry: str, edits: int) -> bool:
    letters = letters_of(entry)
    if Levenshtein.distance(letters_of(read), letters) > len(letters) // 2:  # IS is not 15
        return False
    if is_code(entry):
        return may_be_misread(bare(read), bare(entry))
    words = list(map(plain, read.split()))
    for wanted in phrasings(entry):
        if len(wanted) == len(words):
            return all(map(may_be_misread, words, wanted))
    # A space too many or too few.
    joined = "".join(wanted)
    return not edits and not is_number(joined) and may_be_misread("".join(words), joined)
