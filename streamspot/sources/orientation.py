"""How a stored picture is turned and mirrored to be shown."""

import struct
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from streamspot.geometry import Pixels
from streamspot.sources.settings import Flip

if TYPE_CHECKING:
    from av import VideoFrame

_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}


class Orientation(NamedTuple):
    """Rows and columns are swapped first, and the result is mirrored."""

    transposed: bool = False
    horizontal: bool = False
    vertical: bool = False

    @classmethod
    def of(cls, picture: "VideoFrame", flip: Flip | None) -> "Orientation":
        """As a player shows the picture, to the nearest quarter turn, and then flipped."""
        matrix = picture.side_data.get("DISPLAYMATRIX")
        # It takes (x, y) to (ax + cy, bx + dy).
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else struct.unpack_from("5i", matrix)
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        return cls(
            transposed,
            (across < 0) != (flip in ("horizontal", "both")),
            (down < 0) != (flip in ("vertical", "both")),
        )

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transposed else (width, height)

    def apply(self, pixels: Pixels) -> Pixels:
        if self.transposed:
            pixels = np.asarray(cv2.transpose(pixels))
        code = _FLIP_CODES.get((self.horizontal, self.vertical))
        return pixels if code is None else np.asarray(cv2.flip(pixels, code))


UPRIGHT = Orientation()
