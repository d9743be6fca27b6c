"""How an entry of a watchlist or of a search is compared with the words that were read."""

import re

from streamspot.text import is_number, plain

_WITHOUT_SEPARATORS = str.maketrans("", "", " -.:·")


def phrasings(entry: str) -> list[list[str]]:
    """Its plain words. In `50 %` or `$ 5`, the mark may be read as a part of the number."""
    words = entry.split()
    apart = [plain(word) for word in words if is_word(word)] or list(map(plain, words))
    closed_up = re.sub(r"(?<=\d) +(?=[^\w ]+(?: |$))|(?<![^ ])([^\w ]+) +(?=\d)", r"\1", entry)
    if closed_up == entry:
        return [apart]
    return [apart, [plain(word) for word in closed_up.split() if is_word(word)]]


def is_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def is_code(entry: str) -> bool:
    """Letters and digits, with no number among them whose sign or point would matter."""
    words = plain(entry).split()
    mixed = any(map(str.isalpha, entry)) and any(map(str.isdigit, entry))
    has_quantity = any(is_number(word) and not word.isalnum() for word in words)
    return mixed and not has_quantity and not is_number(bare(entry))


def bare(code: str) -> str:
    return plain(code).translate(_WITHOUT_SEPARATORS)
