"""Messages over ZeroMQ, with a heartbeat for each source."""

import logging
import re
import time
from collections.abc import Mapping

import zmq

from streamspot import messages
from streamspot.outputs.network.message_output import MessageOutput
from streamspot.outputs.network.sockets import CurveAuth, SubscriberCount, attach
from streamspot.sources.health import Health

log = logging.getLogger(__name__)

BACKLOG = 2000  # messages kept for a slow subscriber, which then misses the newer ones
FLUSH_MILLISECONDS = 1000
RECONNECT_SECONDS = 0.3  # a subscriber that was already waiting has connected by then


class Publisher(MessageOutput):
    def __init__(
        self,
        endpoint: str,
        run: str,
        health: Mapping[str, Health],
        frames: bool,
        subscribers: int = 0,
        secret_key: str | None = None,
        allowed_keys: str | None = None,
    ) -> None:
        super().__init__(endpoint, run, health, frames)
        self._awaited, self._bound = subscribers, time.monotonic()
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.XPUB)
        self._auth = CurveAuth(self._context)
        self._socket.sndhwm, self._socket.linger = BACKLOG, FLUSH_MILLISECONDS
        self._socket.setsockopt(zmq.XPUB_VERBOSE, 1)
        self._socket.maxmsgsize = 4096  # subscribers send only their topics
        self._count = SubscriberCount(self._socket) if subscribers else None
        try:
            self._auth.protect(self._socket, secret_key, allowed_keys)
            attach(self._socket, endpoint, bind=True)
        except BaseException:
            self.close()
            raise
        if not secret_key and re.match(r"tcp://(?!127\.|localhost:|lo:|\[::1\])", endpoint):
            log.warning("%s: anyone on this network can listen; see --secret-key", endpoint)
        if subscribers:
            log.info("waiting for %d subscriber(s) on %s", subscribers, endpoint)

    def is_ready(self) -> bool:
        return not self._count and time.monotonic() - self._bound > RECONNECT_SECONDS

    def tick(self) -> None:
        self._auth.answer()
        requests = []
        while self._socket.poll(0):
            requests.append(self._socket.recv(copy=False))
        if self._count and self._count.update(requests) >= self._awaited:
            self._count.close()
            self._count = None
        super().tick()

    def close(self) -> None:
        if self._count:
            self._count.close()
        self._socket.close()
        self._auth.close()
        self._context.term()

    def _send(self, message: messages.AnyMessage) -> None:
        self._socket.send_multipart([message.topic.encode(), messages.encode(message)])
