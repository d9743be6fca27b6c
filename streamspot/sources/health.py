"""How one source is doing. Its stages write here, and the status outputs read."""

import time
from collections import deque
from typing import Literal

from streamspot.messages import State

Outcome = Literal["finished", "failed", "stopped"]

STALL_SECONDS = 2.0
RATE_SECONDS = 2.0
TRIAL_SECONDS = 0.5  # a stream may open with a burst, which says nothing of its pace
GAP_MEMORY = 4  # a gap is expected again for this many times its length


class Rate:
    def __init__(self) -> None:
        self.total = 0
        self._times: deque[float] = deque(maxlen=256)

    def count(self) -> None:
        self.total += 1
        self._times.append(time.monotonic())

    def idle_seconds(self) -> float:
        return time.monotonic() - self._times[-1] if self._times else 0.0

    def per_second(self, window: float = RATE_SECONDS) -> float:
        now = time.monotonic()
        recent = [moment for moment in self._times.copy() if now - moment < window]
        span = recent[-1] - recent[0] if recent else 0
        return round((len(recent) - 1) / span, 1) if span else 0.0


class Pace:
    """The gaps between the frames of one connection, which may be slow, uneven or in bursts."""

    def __init__(self, first_patience: float) -> None:
        self._first_patience = first_patience
        self._first = self._last = time.monotonic()
        self._gaps: list[tuple[float, float]] = []  # each long one, and until when it counts

    def count(self) -> None:
        now = time.monotonic()
        gap, self._last = now - self._last, now
        if 2 * gap > STALL_SECONDS:
            recent = [(length, until) for length, until in self._gaps if until > now]
            self._gaps = [*recent, (gap, now + GAP_MEMORY * gap)]

    def patience(self) -> float:
        """The seconds without a frame that are still no stall."""
        if self._last - self._first < TRIAL_SECONDS:
            return max(STALL_SECONDS, self._first_patience)
        gaps = [length for length, until in self._gaps if until > self._last]
        return max(STALL_SECONDS, 2 * max(gaps, default=0))


class Health:
    def __init__(self) -> None:
        self.input, self.processed = Rate(), Rate()
        self.dropped = 0
        self.outages = 0
        self.delay = 0.0  # from the last frame's arrival to its messages
        self.position = 0.0
        self.duration: float | None = None
        self.live = False
        self.cause = ""  # why no frames come, in a line that is safe to show
        self.outcome: Outcome = "finished"  # once it has ended
        self._pace: Pace | None = None  # while it is connected
        self._state: State = "connecting"

    @property
    def state(self) -> State:
        """`live` only while frames come out of the last stage, wherever they may be held up."""
        overdue = self.processed.idle_seconds() > self.patience
        return "stalled" if self._state == "live" and overdue else self._state

    @property
    def patience(self) -> float:
        pace = self._pace
        return pace.patience() if pace else STALL_SECONDS

    def received(self, live: bool, skipped: int, first_patience: float = 0.0) -> None:
        """`first_patience` holds until the source has shown its pace."""
        self.input.count()
        self.live, self.dropped, self.cause = live, self.dropped + skipped, ""
        self._pace = self._pace or Pace(first_patience)
        self._pace.count()

    def finished(self, position: float, arrived: float) -> None:
        self.processed.count()
        self.position, self.delay = position, time.monotonic() - arrived
        if self._pace:
            self._move_to("live")

    def failed(self, cause: str) -> None:
        self.outages += self._pace is not None
        self._pace, self.cause = None, cause
        self._move_to("stalled")

    def ended(self) -> None:
        self._move_to("ended")

    def _move_to(self, state: State) -> None:
        if self._state != "ended":
            self._state = state
