"""Two columns that let DuckDB rule out nearly every row, before the matcher sees the rest.

They are stored, so a change to how they are made needs a new `FORMAT`.
"""

import zlib
from itertools import pairwise

from streamspot.text import folded

_ONE_FORM = str.maketrans("oilzsb", "011258")


def letters_of(text: str) -> str:
    """Its letters and digits, without case."""
    return "".join(filter(str.isalnum, folded(text)))


def shapes_of(text: str) -> str:
    """Its letters and digits, with one character for those that look alike."""
    return letters_of(text).translate(_ONE_FORM)


def search_key(text: str) -> str:
    return " ".join(filter(None, map(shapes_of, text.split())))


def search_bits(key: str) -> int:
    """A bit for each pair of neighbours, with the spaces around the words and without them."""
    pairs = {*pairwise(f" {key} "), *pairwise(key.replace(" ", ""))}
    return sum({1 << zlib.crc32("".join(pair).encode()) % 63 for pair in pairs})


def conditions(shapes: str, edits: int) -> tuple[str, str]:
    """Two tests in SQL, the cheaper first. A row passes both if some of its words in a row have
    these shapes, but for `edits`, which is 0 or 1. Shapes hold nothing that needs quoting."""
    bits = search_bits(shapes)
    forms = [shapes]
    if edits:
        places = range(len(shapes) + 1)
        forms = [f"{shapes[:i]}.{shapes[i + skip :]}" for i in places for skip in (0, 1)]
        forms += [shapes[:i] + shapes[i + 1 :] for i in places]
    spaced = "|".join(" ?".join(form) for form in dict.fromkeys(forms))
    return (
        f"bit_count(search_bits & {bits}) >= {bits.bit_count() - 2 * edits}",
        f"regexp_matches(search_key, '(?:^| )(?:{spaced})(?: |$)')",
    )
