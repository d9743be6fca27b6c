"""How two readings of one place compare."""

from functools import lru_cache

from rapidfuzz import fuzz

from streamspot.entries import bare, is_code
from streamspot.text import is_number, may_be_misread, plain
from streamspot.tracking.tuning import PART_LIKENESS


@lru_cache(maxsize=4096)
def key_of(text: str) -> str:
    """What its spellings share: no case, no outer marks, and in a code no separators."""
    return bare(text) if is_code(text) else plain(text)


@lru_cache(maxsize=4096)
def is_piece(key: str, whole: str) -> bool:
    return len(key) < len(whole) and fuzz.partial_ratio(key, whole) >= 100 * PART_LIKENESS


@lru_cache(maxsize=4096)
def is_misreading(key: str, known: str) -> bool:
    """Numbers change by one character all the time. A word that does so was mostly misread."""
    if is_number(key) and is_number(known):
        return may_be_misread(key.replace(",", "."), known.replace(",", "."))
    differing = [a + b for a, b in zip(key, known, strict=False) if a != b]
    counts_on = len(key) == len(known) and all(map(str.isdigit, differing))
    return not counts_on and fuzz.ratio(key, known) >= 100 * PART_LIKENESS


def is_much_longer(key: str, piece: str) -> bool:
    """By more than a border that is taken for a letter."""
    return len(key) > len(piece) + 1 and is_piece(piece, key)


def is_double(key: str, known: str) -> bool:
    """Whether a text in the place of a known one adds nothing to it."""
    return is_piece(key, known) or (is_misreading(key, known) and not is_much_longer(key, known))
