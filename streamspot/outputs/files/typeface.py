"""Chooses a font that can draw a text."""

import logging
import re
from functools import cache, lru_cache
from pathlib import Path

import cv2

from streamspot.files import font_files

BUILT_IN = "sans"
_BUILT_IN_TEXT = re.compile("[ -\u017f\u0400-\u045f€…]*")  # Latin and Cyrillic
_PLAIN = re.compile(
    "(?i)NotoSans|DejaVuSans|wqy|Droid|Arial|PingFang|Hiragino|msyh|YuGoth|malgun|segoe"
)
MAX_CANDIDATES = 250


def face_for(text: str) -> cv2.FontFace:
    """OpenCV's own font, or for other scripts one of the system's."""
    if _BUILT_IN_TEXT.fullmatch(text):
        return _face(BUILT_IN)
    return _face(_font_with(text))


@cache
def _face(name: str) -> cv2.FontFace:
    return cv2.FontFace(name)


@lru_cache(maxsize=4096)
def _font_with(text: str) -> str:
    return next((str(p) for p in _candidates() if _codes(p).issuperset(map(ord, text))), BUILT_IN)


@cache
def _candidates() -> list[Path]:
    """Plain text faces first, and among them the largest, which cover the most scripts."""
    ranked = sorted(font_files(), key=lambda p: (not _PLAIN.match(p.name), -p.stat().st_size))
    return ranked[:MAX_CANDIDATES]


@cache
def _codes(path: Path) -> frozenset[int]:
    from fontTools.ttLib import TTFont, TTLibError

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    try:
        with TTFont(path, lazy=True, fontNumber=0) as font:
            return frozenset(font.getBestCmap() or ())
    except (OSError, TTLibError):
        return frozenset()
