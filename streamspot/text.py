"""Comparing and showing text that was read from a scene."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# Turkish has an i with a dot and one without, and neither folds to the other's capital.
_FOLDED = str.maketrans({"ı": "i", "İ": "i"} | dict.fromkeys("−‐‑‒–—", "-"))
_LOOKALIKES = str.maketrans("oilzsb", "011258")
_UNITS_FILED_AS_PUNCTUATION = "%‰‱٪％′″"
_QUOTES = "'\"‘’“”"  # also feet and inches
_NUMBER = re.compile(r"\W*\d[\d\W]*\D{0,4}")


def folded(text: str) -> str:
    """Without case, and with one form for each accented letter and for the minus sign."""
    return unicodedata.normalize("NFC", text).translate(_FOLDED).casefold()


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """A word without case, or the marks at its ends. A number keeps its sign, point and unit."""
    text = folded(text)
    inner = [i for i, c in enumerate(text) if unicodedata.category(c)[0] not in "PSZ"]
    if not inner:
        return text
    start, end = inner[0], inner[-1] + 1
    if text[start].isdigit():
        if text[:start].endswith((".", ",")) and not text[:start].endswith(".."):
            start -= 1
        while start and _qualifies_a_number(text[start - 1]):
            start -= 1
    if text[end - 1].isdigit():
        is_quoted = any(mark in _QUOTES for mark in text[:start])
        while end < len(text) and (
            _qualifies_a_number(text[end]) or (text[end] in _QUOTES and not is_quoted)
        ):
            end += 1
    return text[start:end]


def is_number(plain_text: str) -> bool:
    """Whether it is digits with at most a sign, points and a short unit, and so not a code."""
    return bool(_NUMBER.fullmatch(plain_text))


def may_be_misread(read: str, wanted: str) -> bool:
    """Whether one plain text may pass for the other. No digit, sign, point or unit is bent."""
    if is_number(wanted):
        return read.translate(_LOOKALIKES) == wanted.translate(_LOOKALIKES)
    return not any(map(str.isdigit, wanted)) or _figures(read) == _figures(wanted)


def reading_order(parts: Sequence[str]) -> list[int]:
    """The indices of letters, or of words, that are given as they stand from left to right.

    Arabic and Hebrew run the other way, but the numbers and Latin text within them do not.
    """
    directions = "".join(map(_direction, parts))
    if "R" not in directions:
        return list(range(len(parts)))
    runs = [range(*run.span()) for run in re.finditer(r"L(?:N*L)*|.", directions)]
    return [index for run in reversed(runs) for index in run]


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _direction(text: str) -> str:
    """R for right to left, L for left to right, and N for neither."""
    classes = set(map(unicodedata.bidirectional, text))
    return "R" if classes & {"R", "AL"} else "L" if classes & {"L", "EN", "AN"} else "N"


def _qualifies_a_number(mark: str) -> bool:
    kind = unicodedata.category(mark)
    # These count as mathematics, but in a scene they are lines, and alter no value.
    is_sign = kind in ("Sc", "Sm", "So", "Pd") and mark not in "|="
    return is_sign or mark in _UNITS_FILED_AS_PUNCTUATION


def _figures(code: str) -> str:
    """A code without its letters and inner hyphens."""
    return re.sub(r"[^\W\d]|(?<=.)-", "", code.translate(_LOOKALIKES))
