"""A user's labelled photos and word crops as records. Every bad label is found before training."""

import csv
import logging
import os
from pathlib import Path

from streamspot.errors import StreamspotError
from streamspot.evaluation.labels import has_labels, labelled_photos
from streamspot.files import read_text, unquoted
from streamspot.sources.images import SUFFIXES, read_image
from streamspot.training.shards import Crop, Photo

log = logging.getLogger(__name__)

VALIDATION_FOLDERS = {"val", "valid", "validation"}
TEST_FOLDERS = {"test", "testing"}
CROP_INDEXES = {"labels.tsv", "labels.csv", "labels.txt", "rec_gt.txt", "gt.txt"}
MAX_REPORTED = 50


def labelled_records(root: Path) -> list[Photo | Crop]:
    """The photos and word crops under `root`. Folders named `test` are never opened."""
    if not root.is_dir():
        raise StreamspotError(f"{root}: no such folder")
    records: list[Photo | Crop] = []
    problems: list[str] = []
    for parent, children, names in os.walk(root):
        children[:] = sorted(name for name in children if name.lower() not in TEST_FOLDERS)
        folder = Path(parent)
        held_out = any(p.lower() in VALIDATION_FOLDERS for p in folder.relative_to(root).parts)
        if has_labels(folder):
            records += [
                Photo(_content(path, problems), labels.quads.tolist(), labels.texts, held_out)
                for path, labels in labelled_photos(folder, problems)
            ]
        for name in sorted(names):
            if name.lower() in CROP_INDEXES and not held_out:
                records += _crops(folder / name, problems)
    for problem in problems[:MAX_REPORTED]:
        log.error("%s", problem)
    if problems:
        raise StreamspotError(f"{root}: mend these {len(problems)} labels or files first")
    return records


def _crops(index: Path, problems: list[str]) -> list[Crop]:
    lines = [
        (n, line) for n, line in enumerate(read_text(index).split("\n"), 1) if line.strip(" \t,;")
    ]
    crops: list[Crop] = []
    begun = False
    for number, line in lines:
        name, text = _name_and_text(line)
        begun |= Path(name).suffix.lower() in SUFFIXES  # what comes before is a title or a header
        path = index.parent / name.replace("\\", "/")
        if begun and not (text and path.is_file()):
            cause = f"{name} is missing" if text else "expected two columns: an image, and its text"
            problems.append(f"{index}, line {number}: {cause}")
        elif begun:
            crops.append(Crop(_content(path, problems), text))
    if not begun:
        problems.append(f"{index}: expected an image, a tab and its text on each line")
    return crops


def _name_and_text(line: str) -> tuple[str, str]:
    for separator in "\t,; ":
        name = next(csv.reader([line], delimiter=separator))[0].strip()
        if Path(name).suffix.lower() in SUFFIXES:
            rest = line[line.index(name) + len(name) :].partition(separator)[2]
            text = unquoted(rest.strip())
            return name, text if text.isprintable() else ""
    return line, ""


def _content(path: Path, problems: list[str]) -> bytes:
    try:
        read_image(path)
    except StreamspotError as error:
        problems.append(str(error))
        return b""
    return path.read_bytes()
