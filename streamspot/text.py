"""Comparing and showing text that was read from a scene."""

import string

PUNCTUATION = string.punctuation + " ·‘’“”´«»¿¡…"


def plain(text: str) -> str:
    """A word without its case, or the punctuation at its ends."""
    return (text.strip(PUNCTUATION) or text).casefold()


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
