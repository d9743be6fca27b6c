"""A decoded frame, and where it stands in its source."""

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import cv2
import numpy as np

from streamspot.geometry import Pixels
from streamspot.sources.orientation import UPRIGHT, Orientation

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video.reformatter import VideoReformatter

_BYTE_LUMA = {"nv12", *(f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444))}
# FFmpeg's numbers for the colour matrices that it can convert, and for YCgCo.
_KNOWN_MATRICES, _YCGCO = {0, 1, 2, 4, 5, 6, 7, 9}, 8
_RGB_FROM_YCGCO = np.array([[1, -1, 1, 0], [1, 1, 0, -128], [1, -1, -1, 256]], np.float32)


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

    def grey(self) -> tuple[Pixels, Orientation]:
        """As it is stored, and what sets it upright."""


@dataclass
class ArrayPicture:
    stamp: Stamp
    pixels: Pixels

    def rgb(self) -> Pixels:
        return self.pixels

    def grey(self) -> tuple[Pixels, Orientation]:
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)), UPRIGHT


class Converter:
    """One source's colour conversion. Its tables are costly to make, so they are kept."""

    def __init__(self, reformatter: "VideoReformatter") -> None:
        self._reformatter, self._lock = reformatter, threading.Lock()

    def rgb(self, picture: "VideoFrame", width: int, height: int) -> Pixels:
        options: dict[str, Any] = {"format": "rgb24", "threads": 1}
        if picture.colorspace not in _KNOWN_MATRICES:
            # ICtCp and the others of wide gamut are near enough to this one for reading.
            options |= {"src_colorspace": "BT2020", "dst_colorspace": "BT2020"}
        if picture.colorspace == _YCGCO:
            options |= {"format": "yuv444p", "dst_color_range": "JPEG"}
        with self._lock:
            converted = self._reformatter.reformat(picture, width, height, **options)
        if picture.colorspace == _YCGCO:
            return np.asarray(cv2.transform(np.dstack([*converted.to_ndarray()]), _RGB_FROM_YCGCO))
        return np.ascontiguousarray(converted.to_ndarray(), np.uint8)


class SourceFrame:
    """Its pixels are converted only when asked for, so a dropped frame costs just its decoding."""

    def __init__(
        self,
        stamp: Stamp,
        picture: "VideoFrame",
        converter: Converter,
        arrived: float,
        live: bool,
        orientation: Orientation,
        is_rewound: bool = False,
    ) -> None:
        self.stamp, self.live = stamp, live
        self.is_rewound = is_rewound  # a looped file starts again with it
        self.arrived = arrived  # on the monotonic clock
        self._picture, self._converter = picture, converter
        self._orientation = orientation
        self._size = orientation.size(stamp.width, stamp.height)
        self._rgb: Pixels | None = None

    def rgb(self) -> Pixels:
        if self._rgb is None:
            self._rgb = self._orientation.apply(self._converter.rgb(self._picture, *self._size))
        return self._rgb

    def grey(self) -> tuple[Pixels, Orientation]:
        """The decoder's own luma where it fits, which costs no conversion."""
        picture = self._picture
        if picture.format.name not in _BYTE_LUMA or self._size != (picture.width, picture.height):
            return ArrayPicture(self.stamp, self.rgb()).grey()
        plane = picture.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
        return rows[: picture.height, : picture.width], self._orientation
