"""One source's connection to the broker, kept up on a thread of its own."""

import socket
import ssl
import threading
import time
import uuid
from collections import deque

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from streamspot.errors import NO_ANSWER, WRONG_LOGIN, Refused, StreamspotError, cause_of
from streamspot.outputs.faults import Outage
from streamspot.outputs.message_queue import MessageQueue
from streamspot.outputs.network.mqtt.address import BrokerAddress, Login
from streamspot.outputs.network.mqtt.topics import Publication, SourceTopics
from streamspot.sources.tls import distrust

BACKLOG_EVENTS = 10_000
IN_FLIGHT = 20  # unacknowledged messages; mosquitto's own limit
KEEPALIVE_SECONDS = 5
RETRY_SECONDS, REFUSED_RETRY_SECONDS = 1.0, 30.0
ACK_POLL_SECONDS, IDLE_POLL_SECONDS = 0.02, 0.25
LOGIN_REFUSALS = ("Not authorized", "Bad user name or password")


class Connection:
    """Sends `backlog` in order, each event at least once, until it is closed and empty.

    paho's own thread and queue are not used: they hide why a connection fails, and keep stale
    heartbeats while they drop new events.
    """

    def __init__(
        self, address: BrokerAddress, tls: ssl.SSLContext | None, topics: SourceTopics
    ) -> None:
        self.backlog = MessageQueue(BACKLOG_EVENTS)
        self.error: Exception | None = None  # why it is not connected
        self.sent_at: float | None = None  # when the broker last took something
        self._address, self._tls, self._topics = address, tls, topics
        # The same at each attempt, so that the broker drops a connection that has gone silent.
        self._id = f"streamspot{uuid.uuid4().hex[:13]}"
        self._unsent: deque[Publication] = deque()
        self._in_flight: dict[int, Publication] = {}
        self._abandoned = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    @property
    def undelivered(self) -> int:
        """How many events the broker has not acknowledged."""
        taken = [*self._in_flight.copy().values(), *self._unsent.copy()]
        return self.backlog.events + sum(each.is_event for each in taken)

    def finish(self, since: float, patience: float) -> None:
        """Waits for the closed backlog, until the broker has taken nothing for `patience`."""
        while self._thread.is_alive():
            is_overdue = time.monotonic() - max(since, self.sent_at or since) > patience
            if is_overdue or isinstance(self.error, Refused):
                break
            if self.error and not self.undelivered:
                break
            self._thread.join(ACK_POLL_SECONDS)
        self._abandoned.set()

    def _run(self) -> None:
        while not self._abandoned.is_set():
            try:
                return self._deliver(self._connect())
            except Refused as error:
                self.error = error
            except (OSError, StreamspotError) as error:
                cause = NO_ANSWER if isinstance(error, TimeoutError) else cause_of(error)
                self.error = Outage(cause)
            except Exception as error:
                self.error = error
                return
            self._unsent.extendleft(reversed(self._in_flight.values()))
            self._in_flight.clear()
            refused = isinstance(self.error, Refused)
            self._abandoned.wait(REFUSED_RETRY_SECONDS if refused else RETRY_SECONDS)

    def _connect(self) -> Client:
        for login in self._address.logins:
            client, answer = self._log_in(login)
            if not answer.is_failure:
                self.error = None
                return client
            if str(answer) not in LOGIN_REFUSALS:
                raise ConnectionError(f"the broker answers: {answer}")
        raise Refused(WRONG_LOGIN if login[0] else "the broker needs a user name and password")

    def _log_in(self, login: Login) -> tuple[Client, ReasonCode]:
        client = Client(CallbackAPIVersion.VERSION2, self._id, reconnect_on_failure=False)
        client.username_pw_set(*login)  # type: ignore[arg-type]  # it also takes bytes
        client.max_inflight_messages = 0
        will = self._topics.will()
        client.will_set(will.topic, will.payload, will.qos, will.retain)
        if self._tls:
            client.tls_set_context(self._tls)
        answers: list[ReasonCode] = []
        client.on_connect = lambda _client, _data, _flags, answer, _more: answers.append(answer)
        client.on_publish = lambda _client, _data, number, *_: self._acknowledge(number)
        client.on_socket_open = lambda _client, _data, link: _send_at_once(link)
        try:
            client.connect(self._address.host, self._address.port, KEEPALIVE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            raise distrust(error) from None
        except (ssl.SSLError, ConnectionResetError):
            raise ConnectionError("TLS failed; is that the broker's port for mqtts?") from None
        while not answers:
            if client.loop(IDLE_POLL_SECONDS) and not answers:
                hint = "" if self._tls else "; does that port need mqtts?"
                raise ConnectionError(f"no MQTT broker answers{hint}")
        return client, answers[0]

    def _deliver(self, client: Client) -> None:
        for publication in self._topics.on_connect():
            self._publish(client, publication)
        while not self._abandoned.is_set():
            is_busy = bool(self._in_flight) or client.want_write()
            if len(self._in_flight) < IN_FLIGHT and not client.want_write():
                if not self._unsent:
                    taken = self.backlog.take(0 if is_busy else IDLE_POLL_SECONDS, limit=1)
                    if taken is None and not is_busy:
                        client.disconnect()  # which withdraws the will
                        return
                    for message in taken or ():
                        self._unsent += self._topics.of(message)
                if self._unsent:
                    self._publish(client, self._unsent.popleft())
                    is_busy = False
            if client.loop(ACK_POLL_SECONDS if is_busy else 0):
                raise ConnectionError("the connection is lost")

    def _publish(self, client: Client, publication: Publication) -> None:
        topic, payload, qos, retain, _ = publication
        number = client.publish(topic, payload, qos, retain).mid
        if qos:
            self._in_flight[number] = publication

    def _acknowledge(self, number: int) -> None:
        self._in_flight.pop(number, None)
        self.sent_at = time.monotonic()


def _send_at_once(link: object) -> None:
    """Or an event that follows a heartbeat would wait for TCP's delayed acknowledgement."""
    assert isinstance(link, socket.socket)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
