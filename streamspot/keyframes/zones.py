"""The parts of a frame to search, and the parts to ignore."""

import logging
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamspot.errors import StreamspotError, UsageError
from streamspot.geometry import Floats, Pixels
from streamspot.keyframes.frame_edge import is_cut_off
from streamspot.keyframes.tuning import EDGE_GAP, ZONE_MARGIN
from streamspot.sources.settings import Rectangle
from streamspot.spotting.readings import Reading, boxes_in, without_overlaps
from streamspot.spotting.regions import Marks
from streamspot.spotting.tuning import CELL

log = logging.getLogger(__name__)

MIN_PIXELS = 2  # an edge nearer to zero than this was meant as a fraction


class Window(NamedTuple):
    origin: tuple[int, int]  # in the frame
    pixels: Pixels

    @property
    def shift(self) -> Floats:
        """From its boxes to the frame's."""
        return np.array([*self.origin, 0, 0, 0], np.float32)

    def part_of(self, marks: Marks) -> Marks:
        """Its own cells, from those of the frame."""
        left, top = (edge // CELL for edge in self.origin)
        rows, columns = (-(-side // CELL) for side in self.pixels.shape[:2])
        return marks[top : top + rows, left : left + columns]


class Zones:
    """Rectangles are (left, top, right, bottom): in pixels, or in fractions if none is over 1."""

    def __init__(self, search: Sequence[Rectangle] = (), ignore: Sequence[Rectangle] = ()) -> None:
        for rectangle in (*search, *ignore):
            if len(rectangle) != 4 or not (
                0 <= rectangle[0] < rectangle[2] and 0 <= rectangle[1] < rectangle[3]
            ):
                raise UsageError(f"a zone is left, top, right, bottom, not {list(rectangle)}")
            if max(rectangle) > 1 and (
                min(rectangle[2:]) < MIN_PIXELS or any(0 < edge < 1 for edge in rectangle)
            ):
                raise UsageError(
                    f"the zone {_shown(rectangle)} mixes pixels and fractions; "
                    "give four of either kind, with fractions from 0 to 1"
                )
        self._search, self._ignore = search, ignore
        self.is_everywhere = not (search or ignore)
        self._checked: set[tuple[int, int]] = set()

    def check(self, width: int, height: int) -> None:
        """Refuses a rectangle that misses the source's first frame. Lesser misfits are logged."""
        if (width, height) in self._checked:
            return
        frame = f"the {width}x{height} frame"
        for rectangle in (*self._search, *self._ignore):
            left, top, right, bottom = rectangle
            if (left >= width or top >= height) and not self._checked:
                raise StreamspotError(f"the zone {_shown(rectangle)} lies outside {frame}")
            if right > width or bottom > height:
                log.warning("the zone %s reaches beyond %s", _shown(rectangle), frame)
        self._checked.add((width, height))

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
        return list(compress(readings, self.admits(boxes_in(readings), width, height)))

    def admits(self, boxes: Floats, width: int, height: int) -> NDArray[np.bool_]:
        """Which boxes have their centres where words count."""
        if self.is_everywhere:
            return np.ones(len(boxes), bool)
        centres = boxes[:, :2]
        wanted = ~_within(centres, _in_pixels(self._ignore, width, height))
        if self._search:
            wanted &= _within(centres, _in_pixels(self._search, width, height))
        return wanted

    def blank_ignored(self, thumbnail: Pixels, width: int, height: int) -> Pixels:
        """A copy in which a ticking clock in an ignored part does not count as change."""
        if self._ignore:
            thumbnail = thumbnail.copy()
            scaled = _in_pixels(self._ignore, width, height) * (thumbnail.shape[1] / width)
            for left, top, right, bottom in np.rint(scaled).astype(int):
                thumbnail[top:bottom, left:right] = 0
        return thumbnail

    def _windows(self, width: int, height: int) -> list[list[int]]:
        margin = ZONE_MARGIN * max(width, height) * np.array([-1, -1, 1, 1])
        spans = np.clip(_in_pixels(self._search, width, height) + margin, 0, [width, height] * 2)
        return [s for s in spans.astype(int).tolist() if s[0] < s[2] and s[1] < s[3]]

    def _from_windows(self, found: list[list[Reading]], width: int, height: int) -> list[Reading]:
        whole = []
        for readings, (left, top, right, bottom) in zip(
            found, self._windows(width, height), strict=True
        ):
            cut = is_cut_off(boxes_in(readings), right - left, bottom - top, EDGE_GAP)
            for reading in readings:
                reading.box[:2] += (left, top)
            # What the frame's own edge cuts is the tracker's to judge.
            cut &= ~is_cut_off(boxes_in(readings), width, height, EDGE_GAP)
            whole += [reading for reading, is_cut in zip(readings, cut, strict=True) if not is_cut]
        return without_overlaps(whole)


def _shown(rectangle: Rectangle) -> str:
    return ",".join(f"{edge:g}" for edge in rectangle)


def _in_pixels(rectangles: Sequence[Rectangle], width: int, height: int) -> Floats:
    table = np.array(rectangles, np.float32).reshape(-1, 4)
    return np.where(table.max(axis=1, keepdims=True) <= 1, table * ([width, height] * 2), table)


def _within(points: Floats, rectangles: Floats) -> np.ndarray:
    inside = (points[:, None] >= rectangles[:, :2]) & (points[:, None] <= rectangles[:, 2:])
    return np.asarray(np.any(inside.all(axis=2), axis=1))
