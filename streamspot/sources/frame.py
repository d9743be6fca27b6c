"""A decoded frame, and where it stands in its source."""

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import cv2
import numpy as np

from streamspot.geometry import Pixels

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video.reformatter import VideoReformatter

_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_BYTE_LUMA = {"nv12", *(f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444))}


class Stamp(NamedTuple):
    """The fields of a message that describe its frame."""

    frame: int = 0
    time: float = 0.0
    captured_at: float | None = None
    width: int = 0
    height: int = 0


class Picture(Protocol):
    """A frame upright, with square pixels."""

    stamp: Stamp

    def rgb(self) -> Pixels: ...

    def grey(self) -> Pixels: ...


@dataclass
class ArrayPicture:
    stamp: Stamp
    pixels: Pixels

    def rgb(self) -> Pixels:
        return self.pixels

    def grey(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY))


class Converter:
    """One source's colour conversion. Its tables are costly to make, so they are kept."""

    def __init__(self, reformatter: "VideoReformatter") -> None:
        self._reformatter, self._lock = reformatter, threading.Lock()

    def rgb(self, picture: "VideoFrame", width: int, height: int) -> Pixels:
        with self._lock:
            converted = self._reformatter.reformat(picture, width, height, "rgb24", threads=1)
        return np.ascontiguousarray(converted.to_ndarray(), np.uint8)


class SourceFrame:
    """Its pixels are converted only when asked for, so a dropped frame costs just its decoding."""

    def __init__(
        self, stamp: Stamp, picture: "VideoFrame", converter: Converter, arrived: float, live: bool
    ) -> None:
        self.stamp, self.live = stamp, live
        self.arrived = arrived  # on the monotonic clock
        self._picture, self._converter = picture, converter
        self._turn = turn_of(picture)
        self._size = (
            (stamp.height, stamp.width) if self._turn % 180 else (stamp.width, stamp.height)
        )
        self._rgb: Pixels | None = None

    def rgb(self) -> Pixels:
        if self._rgb is None:
            self._rgb = self._upright(self._converter.rgb(self._picture, *self._size))
        return self._rgb

    def grey(self) -> Pixels:
        """The decoder's own luma where it fits, which costs no conversion."""
        picture = self._picture
        if picture.format.name not in _BYTE_LUMA or self._size != (picture.width, picture.height):
            return ArrayPicture(self.stamp, self.rgb()).grey()
        plane = picture.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
        return self._upright(rows[: picture.height, : picture.width])

    def _upright(self, pixels: Pixels) -> Pixels:
        return np.asarray(cv2.rotate(pixels, _TURNS[self._turn])) if self._turn else pixels


def turn_of(picture: "VideoFrame") -> int:
    """Degrees anticlockwise that a player turns the picture, in quarters."""
    return round(picture.rotation / 90) % 4 * 90
