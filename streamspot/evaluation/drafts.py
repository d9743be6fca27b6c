"""Writes the spotter's guesses as labels, for a person to correct."""

import os
from collections.abc import Sequence
from pathlib import Path

from streamspot.errors import StreamspotError
from streamspot.evaluation.labels import icdar_text, paddle_line
from streamspot.files import check_target, write_atomically
from streamspot.messages import Word


class Drafts:
    """Labels go beside the images. All targets are checked first, as they may hold corrections."""

    def __init__(self, images: Sequence[Path], kind: str, overwrite: bool) -> None:
        self._kind = kind
        self._begun: set[Path] = set()
        owners: dict[Path, Path] = {}
        for image in filter(Path.is_file, images):
            target = self._target(image)
            check_target(target, [], overwrite)
            if kind == "icdar" and owners.setdefault(target, image) != image:
                raise StreamspotError(f"{owners[target]} and {image} would share {target.name}")

    def add(self, image: Path, words: Sequence[Word]) -> None:
        target = self._target(image)
        if self._kind == "icdar":
            write_atomically(target, icdar_text(words).encode())
            return
        with target.open("ab" if target in self._begun else "wb") as file:
            file.write(os.fsencode(paddle_line(f"{target.parent.name}/{image.name}", words)))
        self._begun.add(target)

    def _target(self, image: Path) -> Path:
        name = f"gt_{image.stem}.txt" if self._kind == "icdar" else "Label.txt"
        return image.parent.resolve() / name
