"""The queue in front of each stage. It is bounded by pixels, so large frames wait in fewer."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from streamspot.sources.frame import SourceFrame

T = TypeVar("T")


class _Entry(NamedTuple, Generic[T]):
    value: T
    pixels: int
    live: bool


class FrameQueue(Generic[T]):
    """Lanes that share the room equally, and are served in turn.

    Frames wait for room. Live ones would go stale, so `live_depth` gives them another rule: a new
    one replaces the oldest of that many, or with a depth of 0, `put` waits until it is taken.
    """

    def __init__(
        self, pixels: int, length: int, live_depth: int | None = None, lanes: Sequence[str] = ("",)
    ) -> None:
        self._pixels, self._length, self._live_depth = pixels, length, live_depth
        self._lanes: dict[str, deque[_Entry[T]]] = {name: deque() for name in lanes}
        self._open = set(lanes)
        self._changed = threading.Condition()

    def put(self, value: T, holds: Iterable[object], lane: str = "") -> int:
        """`holds` are the value's frames and breaks. Returns how many values were dropped."""
        frames = [each for each in holds if isinstance(each, SourceFrame)]
        pixels = sum(frame.stamp.width * frame.stamp.height for frame in frames)
        entry, dropped = _Entry(value, pixels, any(frame.live for frame in frames)), 0
        with self._changed:
            waiting = self._lanes.get(lane, deque())
            if entry.live and self._live_depth:
                stale = [index for index, each in enumerate(waiting) if each.live]
                if dropped := int(len(stale) >= self._live_depth):
                    del waiting[stale[0]]
            elif frames:
                self._changed.wait_for(lambda: lane not in self._open or self._fits(entry, waiting))
            if lane in self._open:
                waiting.append(entry)
                self._changed.notify_all()
                if entry.live and self._live_depth == 0:
                    self._changed.wait_for(lambda: not waiting)
        return dropped

    def take(self) -> dict[str, T] | None:
        """One value from each lane that has any, so none waits for another. None at the end."""
        with self._changed:
            self._changed.wait_for(lambda: not self._open or any(self._lanes.values()))
            taken = {name: lane.popleft().value for name, lane in self._lanes.items() if lane}
            self._lanes = {n: lane for n, lane in self._lanes.items() if lane or n in self._open}
            self._changed.notify_all()
            return taken or None

    def end(self, lane: str = "") -> None:
        """Nothing more is put into it. What waits there can still be taken."""
        with self._changed:
            self._open.discard(lane)
            self._changed.notify_all()

    def close(self) -> None:
        """Drops what waits and ends every lane, which frees whoever waits to put or to take."""
        with self._changed:
            self._open.clear()
            for lane in self._lanes.values():
                lane.clear()
            self._changed.notify_all()

    def _fits(self, entry: _Entry[T], waiting: deque[_Entry[T]]) -> bool:
        pixels = (entry.pixels + sum(each.pixels for each in waiting)) * len(self._lanes)
        return not waiting or (len(waiting) < self._length and pixels < self._pixels)
