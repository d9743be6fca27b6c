"""Where each of a source's messages goes on the broker, and how reliably."""

from typing import NamedTuple

import msgspec

from streamspot.messages import AnyMessage, Event, Lost, State, Status, encode, topic_of
from streamspot.outputs.network.mqtt.address import BrokerAddress
from streamspot.outputs.network.mqtt.home_assistant import Sensor


class Publication(NamedTuple):
    topic: str
    payload: bytes
    qos: int
    retain: bool
    is_event: bool = False


class SourceTopics:
    def __init__(self, address: BrokerAddress, status: Status, home_assistant: bool) -> None:
        """`status` is the source's first."""
        self._address, self._status = address, status
        self._status_topic = address.topic(topic_of("status", status.source))
        self._state: State | None = None
        self._sensor = Sensor(status.source, self._status_topic) if home_assistant else None
        self._retained: dict[str, bytes] = {}
        if self._sensor:
            self._retained[self._sensor.config_topic] = self._sensor.config

    def will(self) -> Publication:
        """Replaces the retained status, which would otherwise say `live` for ever."""
        changes = {"state": "stalled", "words": [], "offline": True}
        payload = encode(msgspec.to_builtins(self._status) | changes)
        return Publication(self._status_topic, payload, 1, True)

    def on_connect(self) -> list[Publication]:
        """A broker that restarts may have forgotten what it retained."""
        self._state = None
        return [Publication(topic, payload, 0, True) for topic, payload in self._retained.items()]

    def of(self, message: AnyMessage) -> list[Publication]:
        topic, payload = self._address.topic(message.topic), encode(message)
        if isinstance(message, Status):
            # A broker queues QoS 1 for a subscriber that is away, and heartbeats would fill that.
            is_news, self._state = message.state != self._state, message.state
            return [Publication(topic, payload, int(is_news), True)]
        if not isinstance(message, Event):
            return [Publication(topic, payload, 0, False)]
        found = [Publication(topic, payload, 1, False, is_event=True)]
        if self._sensor and not isinstance(message, Lost):
            state = self._retained[self._sensor.state_topic] = self._sensor.state(message)
            found.append(Publication(self._sensor.state_topic, state, 1, True))
        return found
