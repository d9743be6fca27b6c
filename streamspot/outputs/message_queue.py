"""Messages on their way to a reader who may be slow, or never come."""

import logging
import threading
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable
from itertools import count

from msgspec.structs import replace

from streamspot.messages import AnyEvent, AnyMessage, Appeared, Changed, Event, Lost, Status

log = logging.getLogger(__name__)

LIVE_FRAME_SECONDS, STATUS_SECONDS = 0.5, 5.0  # by how much one may trail the newest of its topic
KEPT_PER_TOPIC, KEPT_EVENTS = 1000, 50_000


class MessageQueue:
    """`put` never waits, and memory is bounded: old frames and heartbeats give way to new ones.

    Events are kept. Those beyond `kept_events` are merged into at most one for each word, so the
    reader still gets a `lost` for every `appeared`.
    """

    def __init__(self, kept_events: int | None = None) -> None:
        self._kept_events = kept_events or KEPT_EVENTS
        self._changed = threading.Condition()
        self._numbers = count()
        self._waiting: OrderedDict[int, AnyMessage] = OrderedDict()
        self._events: deque[tuple[int, AnyEvent]] = deque()
        self._topics: defaultdict[str, deque[tuple[int, float]]] = defaultdict(deque)
        self._merged: dict[tuple[str, str, int], AnyEvent] = {}  # older than all that wait
        self._closed = self.overflowed = False

    def __len__(self) -> int:
        return len(self._merged) + len(self._waiting)

    @property
    def events(self) -> int:
        return len(self._merged) + len(self._events)

    def put(self, messages: Iterable[AnyMessage]) -> None:
        with self._changed:
            for message in messages:
                number = next(self._numbers)
                self._waiting[number] = message
                if isinstance(message, Event):
                    self._events.append((number, message))
                    if len(self._events) > self._kept_events:
                        self._merge_oldest_event()
                else:
                    self._replace_stale(number, message)
            if self:
                self._changed.notify_all()

    def take(self, seconds: float, limit: int | None = None) -> list[AnyMessage] | None:
        """The oldest messages, after waiting up to `seconds` for one. None once it is over."""
        with self._changed:
            self._changed.wait_for(lambda: self or self._closed, seconds)
            if self._closed and not self:
                return None
            return [self._pop() for _ in range(min(len(self), limit or len(self)))]

    def close(self) -> None:
        """No more will be put. What waits can still be taken."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _pop(self) -> AnyMessage:
        if self._merged:
            return self._merged.pop(next(iter(self._merged)))
        _, message = self._waiting.popitem(last=False)
        (self._events if isinstance(message, Event) else self._topics[message.topic]).popleft()
        return message

    def _replace_stale(self, number: int, message: AnyMessage) -> None:
        now, topic = time.monotonic(), self._topics[message.topic]
        topic.append((number, now))
        if isinstance(message, Status):
            oldest = now - STATUS_SECONDS
        else:
            oldest = float("-inf") if message.captured_at is None else now - LIVE_FRAME_SECONDS
        while len(topic) > KEPT_PER_TOPIC or topic[0][1] < oldest:
            del self._waiting[topic.popleft()[0]]

    def _merge_oldest_event(self) -> None:
        if not self.overflowed:
            self.overflowed = True
            log.warning("%d events have not been read; the oldest are left out", self._kept_events)
        number, event = self._events.popleft()
        del self._waiting[number]
        word = event.source, event.run, event.id
        earlier = self._merged.pop(word, None)
        if isinstance(earlier, Appeared):
            if not isinstance(event, Lost):
                self._merged[word] = event.as_appeared()
        elif isinstance(earlier, Changed) and isinstance(event, Changed):
            if earlier.previous != event.text:
                self._merged[word] = replace(event, previous=earlier.previous, repaired=True)
        else:
            self._merged[word] = event
