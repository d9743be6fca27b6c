"""`streamspot.subscribe`: a running pipeline's events, in another process."""

import logging
import re
import threading
import time
from collections.abc import Iterable
from itertools import product
from pathlib import Path

import msgspec
import zmq

from streamspot import messages
from streamspot.errors import UsageError
from streamspot.messages import AnyMessage, Changed, Event, Lost
from streamspot.outputs.iteration import POLL_SECONDS, MessageIterator, close_when_dropped
from streamspot.outputs.message_queue import MessageQueue
from streamspot.outputs.network.reconciler import EventReconciler
from streamspot.outputs.network.sockets import attach, use_client_keys
from streamspot.text import plain

log = logging.getLogger(__name__)

REDIAL_SECONDS = 10.0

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
    A slow reader skips frames, and keeps its events.
    The loop ends after `timeout` seconds without any message, and by default never.
    """
    if secret_key and not server_key:
        raise UsageError("secret_key needs server_key")
    wanted = _TextFilter(text)
    names = [source] if isinstance(source, str) else source
    kinds = ["text", "status", *["frame"] * frames]
    topics = [f"{kind}/" for kind in kinds]
    if names is not None:
        topics = [messages.topic_of(kind, name) for name in names for kind in kinds]
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
    socket.linger = 0
    try:
        if server_key:
            use_client_keys(socket, server_key, secret_key)
        for topic in topics:
            socket.subscribe(topic)
        attach(socket, endpoint, bind=False)
    except BaseException:
        socket.close()
        raise
    return Subscription(_Receiver(socket, endpoint, wanted, status), timeout)


class Subscription(MessageIterator):
    def __init__(self, receiver: "_Receiver", timeout: float | None) -> None:
        super().__init__()
        self._receiver, self._timeout = receiver, timeout
        close_when_dropped(self, receiver.close)

    def _take(self, seconds: float, limit: int | None) -> list[AnyMessage] | None:
        receiver = self._receiver
        found = receiver.messages.take(seconds, limit)
        if found is None and receiver.error:
            raise receiver.error
        if found == [] and self._timeout is not None and receiver.silence > self._timeout:
            receiver.close()
        return found

    def _release(self) -> None:
        self._receiver.close()


class _Receiver:
    """Empties the socket on a thread of its own, however slowly the messages are read."""

    def __init__(
        self, socket: zmq.Socket[bytes], endpoint: str, wanted: "_TextFilter", status: bool
    ) -> None:
        self.messages = MessageQueue()
        self.error: Exception | None = None
        self.silence = 0.0  # seconds, as of the last time that the socket was found empty
        self._socket, self._endpoint, self._wanted, self._status = socket, endpoint, wanted, status
        self._reconciler, self._closing = EventReconciler(), False
        self._heard = self._dialled = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="subscriber", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._thread.join()

    def _run(self) -> None:
        try:
            with self._socket:
                while not self._closing:
                    self._step()
        except Exception as error:
            self.error = error
        finally:
            self._pass_on(self._reconciler.close())
            self.messages.close()

    def _step(self) -> None:
        # Taken before the wait: a process that was paused must not take that for silence.
        now = time.monotonic()
        if self._socket.poll(round(1000 * POLL_SECONDS)):
            self._receive()
            if self._socket.poll(0):
                return
        self.silence = now - self._heard
        self._pass_on(self._reconciler.expire(now))
        # A publisher that lost power never closes the connection. ZeroMQ's own heartbeats would
        # notice that, but they abort a process whose receive queue is full.
        if now - max(self._heard, self._dialled) > REDIAL_SECONDS:
            self._socket.disconnect(self._endpoint)
            self._socket.connect(self._endpoint)
            self._dialled = now

    def _receive(self) -> None:
        self._heard, self.silence = time.monotonic(), 0.0
        try:
            message = messages.decode(self._socket.recv_multipart()[-1])
        except msgspec.DecodeError as error:
            log.warning("skipped a message that is not streamspot's: %s", error)
        else:
            self._pass_on(self._reconciler.receive(message, self._heard))

    def _pass_on(self, found: list[AnyMessage]) -> None:
        for message in found:
            if isinstance(message, Event):
                self.messages.put(self._wanted(message))
            elif self._status or message.type != "status":
                self.messages.put([message])


MAX_RUN = 8  # words of a sign that a wanted text may span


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
        """A sign fits by any run of its words, so that STOP is not missed in STOP HERE."""
        words = event.text.split()
        runs = (
            " ".join(words[a : a + b]) for a, b in product(range(len(words)), range(1, MAX_RUN + 1))
        )
        texts = [*runs, event.text, event.line]
        if self._pattern:
            return any(map(self._pattern.fullmatch, texts))
        return self._words is None or not self._words.isdisjoint(map(plain, texts))
