"""`streamspot.subscribe`: a running pipeline's events, in another process."""

import logging
import re
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import msgspec
import zmq

from streamspot import messages
from streamspot.errors import UsageError
from streamspot.messages import AnyMessage, Changed, Event, Lost
from streamspot.outputs.iteration import MessageIterator
from streamspot.outputs.ledger import Ledger
from streamspot.outputs.sockets import attach, use_client_keys
from streamspot.text import plain

log = logging.getLogger(__name__)

Texts = str | re.Pattern[str] | Iterable[str]


def subscribe(
    endpoint: str,
    *,
    source: str | Iterable[str] | None = None,
    text: Texts | None = None,
    frames: bool = False,
    status: bool = False,
    timeout: float | None = None,
    server_key: str | Path | None = None,
    secret_key: str | Path | None = None,
) -> "Subscription":
    """Events from `streamspot run --publish`, for `for` or `async for`.

    Every `appeared` gets its `lost`, also if messages go missing or the publisher dies.
    `text` is a word, several, or a compiled pattern. `frames` and `status` add those messages.
    The loop ends after `timeout` seconds without any message, and by default never.
    """
    if secret_key and not server_key:
        raise UsageError("secret_key needs server_key")
    names = [source] if isinstance(source, str) else source
    kinds = ["text", "status", *["frame"] * frames]
    topics = [f"{kind}/" for kind in kinds]
    if names is not None:
        topics = [messages.topic_of(kind, name) for name in names for kind in kinds]
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
    socket.linger = 0
    # Without these, a publisher that lost power would never be dialled again.
    socket.heartbeat_ivl, socket.heartbeat_timeout = 2000, 30_000
    try:
        if server_key:
            use_client_keys(socket, server_key, secret_key)
        for topic in topics:
            socket.subscribe(topic)
        attach(socket, endpoint, bind=False)
    except BaseException:
        socket.close()
        raise
    return Subscription(socket, _TextFilter(text), status, timeout)


class Subscription(MessageIterator):
    def __init__(
        self, socket: zmq.Socket[bytes], wanted: "_TextFilter", status: bool, timeout: float | None
    ) -> None:
        super().__init__()
        self._socket, self._wanted, self._status, self._timeout = socket, wanted, status, timeout
        self._ledger = Ledger()
        self._heard = time.monotonic()

    def _fill(self, ready: deque[AnyMessage], seconds: float) -> bool:
        if self._socket.closed:
            return False
        if self._socket.poll(round(1000 * seconds)):
            self._heard = time.monotonic()
            try:
                message = messages.decode(self._socket.recv_multipart()[-1])
            except msgspec.DecodeError as error:
                log.warning("skipped a message that is not streamspot's: %s", error)
                return True
            found = self._ledger.receive(message, self._heard)
        elif self._timeout is not None and time.monotonic() - self._heard > self._timeout:
            found = self._ledger.close()
            self._socket.close()
        else:
            found = []
        # Only with nothing left to read: a slow caller must not mistake its own delay for silence.
        if not self._socket.closed and not self._socket.poll(0):
            found += self._ledger.expire(time.monotonic())
        for message in found:
            if isinstance(message, Event):
                ready.extend(self._wanted(message))
            elif self._status or message.type != "status":
                ready.append(message)
        return True

    def _release(self) -> None:
        self._socket.close()


class _TextFilter:
    """Lets a word through from when its text first fits until it is lost."""

    def __init__(self, texts: Texts | None) -> None:
        self._pattern = texts if isinstance(texts, re.Pattern) else None
        self._words: set[str] | None = None
        if texts is not None and not isinstance(texts, re.Pattern):
            self._words = set(map(plain, [texts] if isinstance(texts, str) else texts))
        self._passed: set[tuple[str, int]] = set()

    def __call__(self, event: messages.AnyEvent) -> list[AnyMessage]:
        key = event.source, event.id
        if key in self._passed:
            if isinstance(event, Lost):
                self._passed.remove(key)
            return [event]
        if isinstance(event, Lost) or not self._fits(event):
            return []
        self._passed.add(key)
        if isinstance(event, Changed):
            return [event.as_appeared()]
        return [event]

    def _fits(self, event: Event) -> bool:
        if self._pattern:
            return any(self._pattern.fullmatch(text) for text in (event.text, event.line))
        return self._words is None or not self._words.isdisjoint(
            map(plain, (event.text, event.line))
        )
