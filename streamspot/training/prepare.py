"""Gathers fonts, word lists and labelled data as records."""

import os
import random
import re
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from streamspot.errors import StreamspotError
from streamspot.evaluation.labels import label_files, labelled_photos
from streamspot.files import cache_folder, font_files, read_text
from streamspot.spotting.alphabet import ALPHABET
from streamspot.training.fonts import atlases
from streamspot.training.shards import (
    Crop,
    Font,
    Photo,
    Record,
    WordList,
    read_shards,
    write_shards,
)

SYSTEM_WORD_LISTS = Path("/usr/share/dict")
MAX_WORDS_PER_LIST = 60_000
VALIDATION_FOLDERS = {"val", "valid", "validation"}
TEST_FOLDERS = {"test", "testing"}


def prepared_folder() -> Path:
    return cache_folder() / "training"


def prepare(
    out: Path, fonts: Sequence[Path] = (), words: Sequence[Path] = (), data: Path | None = None
) -> list[Record]:
    """Writes shards to `out`. Without `fonts` or `words`, it takes the system's."""
    for path in (*fonts, *words):
        if not path.exists():
            raise StreamspotError(f"{path}: no such file or folder")
    lists = [_word_list(path) for path in words or _system_word_lists()]
    if not lists:
        raise StreamspotError("found no word lists: name one with --words")
    labelled = labelled_records(data) if data else []
    faces = atlases(tqdm(font_files(fonts), "fonts", disable=None, leave=False), ALPHABET)
    if not faces:
        raise StreamspotError("found no usable fonts: name some with --fonts")
    write_shards(out, "fonts", faces)
    write_shards(out, "words", lists)
    if labelled:
        write_shards(out, "labelled", labelled)
    return [*faces, *lists, *labelled]


def training_records(data: Path) -> list[Record]:
    """What a folder holds, as shards or labelled files, with prepared fonts if it brings none."""
    records = [*read_shards(data), *labelled_records(data)]
    if not any(isinstance(record, Photo) and not record.validation for record in records):
        raise StreamspotError(f"{data}: no photos to train on (gt_NAME.txt beside each image)")
    if not any(isinstance(record, Font) for record in records):
        records += [r for r in read_shards(prepared_folder()) if isinstance(r, Font | WordList)]
    if not {Font, WordList} <= set(map(type, records)):
        raise StreamspotError("no fonts and word lists are prepared: run `streamspot prepare`")
    return records


def labelled_records(root: Path) -> list[Record]:
    """The photos and word crops under `root`. Folders named `test` are never opened."""
    if not root.is_dir():
        raise StreamspotError(f"{root}: no such folder")
    records: list[Record] = []
    for parent, children, _ in os.walk(root):
        children[:] = sorted(name for name in children if name.lower() not in TEST_FOLDERS)
        folder = Path(parent)
        held_out = any(p.lower() in VALIDATION_FOLDERS for p in folder.relative_to(root).parts)
        if label_files(folder):
            records += [
                Photo(path.read_bytes(), labels.quads.tolist(), labels.texts, held_out)
                for path, labels in labelled_photos(folder)
            ]
        if (folder / "labels.tsv").is_file() and not held_out:
            records += _crops(folder / "labels.tsv")
    return records


def _crops(index: Path) -> list[Crop]:
    crops = []
    for number, line in enumerate(read_text(index).split("\n"), 1):
        name, _, text = line.partition("\t")
        if not line.strip():
            continue
        if not text.strip() or not (index.parent / name).is_file():
            raise StreamspotError(f"{index}, line {number}: expected an image, a tab and its text")
        crops.append(Crop((index.parent / name).read_bytes(), text.strip()))
    return crops


def _system_word_lists() -> list[Path]:
    files = {path.resolve() for path in SYSTEM_WORD_LISTS.glob("*") if "." not in path.name}
    return sorted(path for path in files if path.is_file())


def _word_list(path: Path) -> WordList:
    # Dictionaries list every noun twice, once with its possessive.
    entries = set(re.split(r'[\s,;"]+', read_text(path)))
    words = sorted(word for word in entries if 0 < len(word) <= 18 and not word.endswith("'s"))
    if not words:
        raise StreamspotError(f"{path}: the word list is empty")
    kept = random.Random(0).sample(words, min(len(words), MAX_WORDS_PER_LIST))
    return WordList(path.name, "\n".join(sorted(kept)))
