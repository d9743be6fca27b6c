"""How groups of words move in the picture."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from streamspot.geometry import Floats, quads_of
from streamspot.tracking.track import Track
from streamspot.tracking.tuning import (
    APART_SPEED,
    APPROACH_SPEED,
    MOTION_SECONDS,
    SIGN_EDGE_GAP,
    SLIDING_SPEED,
)


class RecentPlaces:
    """Where the words are in the picture, and were a moment ago."""

    def __init__(self) -> None:
        self._frames: deque[tuple[float, dict[Track, Floats]]] = deque()
        self.now: dict[Track, Floats] = {}

    def add(self, time: float, places: dict[Track, Floats]) -> None:
        self.now = places
        self._frames.append((time, places))
        while len(self._frames) > 2 and time - self._frames[1][0] >= MOTION_SECONDS:
            self._frames.popleft()

    def boxes(self, words: Sequence[Track]) -> Floats:
        return np.array([self.now[word] for word in words], np.float32).reshape(-1, 5)

    def is_sliding_in(self, words: Sequence[Track], size: tuple[int, int]) -> bool:
        """Whether they move away from an edge of the frame, beyond which there may be more."""
        own = self.boxes(words)
        height, corners = own[:, 3].max(), quads_of(own).reshape(-1, 2)
        speed = self._speed(words)[:2] / height
        room = np.r_[corners.min(axis=0), size - corners.max(axis=0)] / height
        return bool(np.any((room < SIGN_EDGE_GAP) & (np.r_[speed, -speed] > SLIDING_SPEED)))

    def is_approached(self, words: Sequence[Track]) -> bool:
        return bool(self._speed(words)[2] > APPROACH_SPEED)

    def move_together(self, words: Sequence[Track], others: Sequence[Track]) -> bool:
        """One surface turns and grows too, so its distant parts may differ more."""
        first, second = self.boxes(words), self.boxes(others)
        distance = np.hypot(*(first.mean(axis=0) - second.mean(axis=0))[:2])
        difference = np.hypot(*(self._speed(words) - self._speed(others))[:2])
        return not difference > APART_SPEED * first[:, 3].max() + distance

    def _speed(self, words: Sequence[Track]) -> Floats:
        """Their median, of x, y and the logarithm of their length. It is NaN if all are new."""
        speeds, now = [], self._frames[-1][0]
        for word in words:
            then, places = next(frame for frame in self._frames if word in frame[1])
            if now - then >= MOTION_SECONDS / 4:
                new, old = self.now[word], places[word]
                speeds.append(np.r_[new[:2] - old[:2], np.log(new[2] / old[2])] / (now - then))
        return np.median(speeds, axis=0) if speeds else np.full(3, np.nan, np.float32)
