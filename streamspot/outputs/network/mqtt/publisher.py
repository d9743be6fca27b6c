"""Messages over MQTT."""

import time
from collections.abc import Mapping
from dataclasses import replace

from streamspot.errors import NO_ANSWER, StreamspotError
from streamspot.messages import AnyMessage
from streamspot.outputs.faults import Outage
from streamspot.outputs.network.message_output import MessageOutput
from streamspot.outputs.network.mqtt.address import BrokerAddress
from streamspot.outputs.network.mqtt.connection import Connection
from streamspot.outputs.network.mqtt.topics import SourceTopics
from streamspot.sources.health import Health
from streamspot.sources.tls import trusting

FLUSH_SECONDS = 5.0  # that the exit waits for a broker which takes nothing


class MqttPublisher(MessageOutput):
    """A connection has only one last will, so each source has a connection of its own."""

    def __init__(
        self,
        url: str,
        run: str,
        health: Mapping[str, Health],
        frames: bool = False,
        home_assistant: bool = False,
        ca_file: str | None = None,
    ) -> None:
        address = BrokerAddress.of(url)
        super().__init__(address.label, run, health, frames)
        tls = trusting(ca_file) if address.tls else None
        self._connections = {
            name: Connection(
                address, tls, SourceTopics(address, report.status(0, health[name]), home_assistant)
            )
            for name, report in self._latest.items()
        }

    def tick(self) -> None:
        super().tick()
        self.error = self._first_error()

    def close(self) -> None:
        began, connections = time.monotonic(), self._connections.values()
        for name, connection in self._connections.items():
            if not self._latest[name].ended:  # the run has failed to start
                self.write(replace(self._latest[name], events=[], frame=None, ended=True), None)
            connection.backlog.close()
        for connection in connections:
            connection.finish(began, FLUSH_SECONDS)
        self.error = self._first_error()
        if self.error and not isinstance(self.error, Outage):
            return
        if count := sum(connection.undelivered for connection in connections):
            raise StreamspotError(f"{count} events were not delivered: {self.error or NO_ANSWER}")
        if not all(connection.sent_at for connection in connections):
            raise StreamspotError(f"the broker was never reached: {self.error or NO_ANSWER}")
        if any(connection.backlog.overflowed for connection in connections):
            raise StreamspotError("the backlog was full, and its oldest events were left out")

    def _first_error(self) -> Exception | None:
        return next(filter(None, (each.error for each in self._connections.values())), None)

    def _send(self, message: AnyMessage) -> None:
        self._connections[message.source].backlog.put([message])
