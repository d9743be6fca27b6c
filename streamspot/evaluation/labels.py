"""Labelled photos in the ICDAR format: `NAME.jpg` beside `gt_NAME.txt`."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamspot.errors import StreamspotError
from streamspot.files import read_text, unquoted
from streamspot.geometry import Floats
from streamspot.sources.images import images_in

DO_NOT_CARE = "###"

_NUMBER = r"\s*\"?(-?\d+(?:\.\d+)?)\"?\s*"
_LINE = re.compile(_NUMBER + r"([,;\t ])" + (_NUMBER + r"\2") * 7 + r"(.*)")


@dataclass(frozen=True)
class Labels:
    quads: Floats
    texts: list[str]


def labelled_photos(folder: Path) -> list[tuple[Path, Labels]]:
    """Every image of a folder with its labels. A photo or label file on its own is an error."""
    if not folder.is_dir():
        raise StreamspotError(f"{folder}: no such folder")
    files = label_files(folder)
    if not files:
        raise StreamspotError(f"{folder}: no label files (gt_NAME.txt beside each image)")
    images = images_in(folder)
    for name in sorted(files.keys() - {image.stem.lower() for image in images}):
        raise StreamspotError(f"{files[name]}: its image is missing")
    for image in images:
        if image.stem.lower() not in files:
            raise StreamspotError(f"{image}: gt_{image.stem}.txt is missing")
    return [(image, read_labels(files[image.stem.lower()])) for image in images]


def label_files(folder: Path) -> dict[str, Path]:
    return {path.stem[3:].lower(): path for path in folder.glob("[gG][tT]_*.[tT][xX][tT]")}


def read_labels(path: Path) -> Labels:
    corners, texts = [], []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip(" \t,;"):
            continue
        match = _LINE.fullmatch(line)
        if match is None:
            raise StreamspotError(f"{path}, line {number}: expected x1,y1,x2,y2,x3,y3,x4,y4,text")
        first, _, *others, text = match.groups()
        corners.append([float(value) for value in (first, *others)])
        texts.append(unquoted(text.strip()) or DO_NOT_CARE)
    return Labels(np.array(corners, np.float32).reshape(-1, 4, 2), texts)
