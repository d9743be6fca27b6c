"""The parts of a frame to search, and the parts to ignore."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamspot.errors import UsageError
from streamspot.geometry import Floats, Pixels
from streamspot.sources.settings import Rectangle
from streamspot.spotting.readings import Reading, boxes_in, without_overlaps
from streamspot.tracking.fragments import is_cut_off

MARGIN = 0.06  # of the frame: searched around a zone, for words that stand across its border


class Window(NamedTuple):
    origin: tuple[int, int]  # in the frame
    pixels: Pixels


class Zones:
    """Rectangles are (left, top, right, bottom): in pixels, or in fractions if none is over 1."""

    def __init__(self, search: Sequence[Rectangle] = (), ignore: Sequence[Rectangle] = ()) -> None:
        for rectangle in (*search, *ignore):
            if len(rectangle) != 4 or not (
                0 <= rectangle[0] < rectangle[2] and 0 <= rectangle[1] < rectangle[3]
            ):
                raise UsageError(f"a zone is left, top, right, bottom, not {list(rectangle)}")
        self._search, self._ignore = search, ignore

    def windows(self, image: Pixels) -> list[Window]:
        if not self._search:
            return [Window((0, 0), image)]
        spans = self._windows(*image.shape[1::-1])
        return [
            Window((left, top), np.ascontiguousarray(image[top:bottom, left:right]))
            for left, top, right, bottom in spans
        ]

    def gather(self, found: list[list[Reading]], width: int, height: int) -> list[Reading]:
        """The windows' readings, in the frame's pixels, whose centres lie where they count."""
        readings = self._from_windows(found, width, height) if self._search else found[0]
        if not self._search and not self._ignore:
            return readings
        centres = boxes_in(readings)[:, :2]
        wanted = ~_within(centres, _in_pixels(self._ignore, width, height))
        if self._search:
            wanted &= _within(centres, _in_pixels(self._search, width, height))
        return [reading for reading, keep in zip(readings, wanted, strict=True) if keep]

    def blank_ignored(self, thumbnail: Pixels, width: int, height: int) -> Pixels:
        """A copy in which a ticking clock in an ignored part does not count as change."""
        if self._ignore:
            thumbnail = thumbnail.copy()
            scaled = _in_pixels(self._ignore, width, height) * (thumbnail.shape[1] / width)
            for left, top, right, bottom in np.rint(scaled).astype(int):
                thumbnail[top:bottom, left:right] = 0
        return thumbnail

    def _windows(self, width: int, height: int) -> list[list[int]]:
        margin = MARGIN * max(width, height) * np.array([-1, -1, 1, 1])
        spans = np.clip(_in_pixels(self._search, width, height) + margin, 0, [width, height] * 2)
        return [s for s in spans.astype(int).tolist() if s[0] < s[2] and s[1] < s[3]]

    def _from_windows(self, found: list[list[Reading]], width: int, height: int) -> list[Reading]:
        whole = []
        for readings, (left, top, right, bottom) in zip(
            found, self._windows(width, height), strict=True
        ):
            cut = is_cut_off(boxes_in(readings), right - left, bottom - top)
            for reading in readings:
                reading.box[:2] += (left, top)
            # What the frame's own edge cuts is the tracker's to judge.
            cut &= ~is_cut_off(boxes_in(readings), width, height)
            whole += [reading for reading, is_cut in zip(readings, cut, strict=True) if not is_cut]
        return without_overlaps(whole)


def _in_pixels(rectangles: Sequence[Rectangle], width: int, height: int) -> Floats:
    table = np.array(rectangles, np.float32).reshape(-1, 4)
    return np.where(table.max(axis=1, keepdims=True) <= 1, table * ([width, height] * 2), table)


def _within(points: Floats, rectangles: Floats) -> np.ndarray:
    inside = (points[:, None] >= rectangles[:, :2]) & (points[:, None] <= rectangles[:, 2:])
    return np.asarray(np.any(inside.all(axis=2), axis=1))
