"""Finds the videos under some paths."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from streamspot.errors import cause_of

SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".flv", ".ogv"),
    *(".ts", ".mts", ".m2t", ".m2ts", ".mpg", ".mpeg", ".m2v", ".vob", ".wmv", ".asf", ".mxf"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg", ".ivf", ".y4m", ".nut"),
    *(".dav", ".dv"),
}

Complain = Callable[[Path, str], None]


class VideoOnDisk(NamedTuple):
    path: Path
    size: int
    modified_ns: int


def one_name(path: str | os.PathLike[str]) -> Path:
    """The same from any working directory, and through any link to a folder. A link to a file
    keeps its own name, which may be the only telling one."""
    given = Path(path).expanduser()
    if given.is_dir():
        return given.resolve()
    return Path(os.path.realpath(given.parent)) / given.name


def videos_at(root: Path, complain: Complain) -> Iterator[VideoOnDisk]:
    """A file is taken whatever its name. `root` comes from `one_name`."""
    is_empty = True
    for path in _candidates(root, {root}, complain) if root.is_dir() else [root]:
        is_empty = False
        try:
            status = path.stat()
        except OSError as error:
            complain(path, cause_of(error))
            continue
        if stat.S_ISREG(status.st_mode):
            yield VideoOnDisk(path, status.st_size, status.st_mtime_ns)
        else:
            complain(path, "neither a file nor a folder")
    if is_empty:
        complain(root, "no videos in this folder")


def _candidates(folder: Path, linked: set[Path], complain: Complain) -> Iterator[Path]:
    """`linked` has the folders that links have led to, so that a loop ends."""
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                path = Path(entry.path)
                if entry.name.startswith("."):  # a Mac's `._a.mp4`, the trash, half of a copy
                    continue
                if not path.is_dir():
                    if path.suffix.lower() in SUFFIXES:
                        yield path
                elif not entry.is_symlink():
                    yield from _candidates(path, linked, complain)
                elif (target := path.resolve()) not in linked:
                    linked.add(target)
                    yield from _candidates(target, linked, complain)
    except OSError as error:
        complain(folder, cause_of(error))
