"""What an index says of itself: its format, how it was made, and whether it is finished."""

from pathlib import Path
from typing import Any

import msgspec

from streamspot.archive.format import FORMAT, MANIFEST, stored_path
from streamspot.errors import StreamspotError
from streamspot.files import write_atomically


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    weights: str  # the file's SHA-256
    options: dict[str, Any]
    unfinished: list[str] = []  # the paths of runs that have not come to their end

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise StreamspotError(f"{folder}: not an index; `streamspot index` makes one")
        content = path.read_bytes()
        try:
            if msgspec.json.decode(content, type=_Versioned).format > FORMAT:
                raise StreamspotError(f"{folder}: this index needs a newer streamspot")
            return msgspec.json.decode(content, type=cls)
        except msgspec.DecodeError as error:
            raise StreamspotError(f"{path}: damaged ({error})") from None

    def write(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    def differences(self, wanted: "Manifest") -> str:
        old, new = ({"weights": each.weights, **each.options} for each in (self, wanted))
        return "; ".join(
            f"{key} was {_shown(old.get(key))} and is now {_shown(new[key])}"
            for key in new
            if (old.get(key) or None) != (new[key] or None)
        )

    def begin(self, roots: list[Path]) -> None:
        self.unfinished = sorted({*self.unfinished, *map(stored_path, roots)})

    def finish(self, roots: list[Path]) -> None:
        done = {Path(stored_path(root)) for root in roots}
        self.unfinished = [p for p in self.unfinished if not done & {Path(p), *Path(p).parents}]


class _Versioned(msgspec.Struct):
    format: int


def _shown(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= 80 else f"{text[:80]}..."
