"""What ZeroMQ and MQTT both send: the events, perhaps the frames, and each source's heartbeat."""

import time
from collections.abc import Mapping

from streamspot.messages import AnyMessage
from streamspot.outputs.output import Output, Report
from streamspot.sources.frame import SourceFrame, Stamp
from streamspot.sources.health import Health

STATUS_SECONDS = 1.0


class MessageOutput(Output):
    def __init__(self, label: str, run: str, health: Mapping[str, Health], frames: bool) -> None:
        self.label, self._health, self._frames = label, health, frames
        self._latest = {name: Report(name, run, Stamp()) for name in health}
        self._status_count = dict.fromkeys(health, 0)
        self._next_status = time.monotonic()

    def write(self, report: Report, picture: SourceFrame | None) -> None:
        self._latest[report.source] = report
        for event in report.events:
            self._send(event)
        if self._frames and report.frame:
            self._send(report.frame)
        if report.ended:
            self._send_status(report.source)

    def tick(self) -> None:
        if time.monotonic() >= self._next_status:
            self._next_status = max(self._next_status + STATUS_SECONDS, time.monotonic() + 0.5)
            for source in self._latest:
                self._send_status(source)

    def _send_status(self, source: str) -> None:
        self._send(self._latest[source].status(self._status_count[source], self._health[source]))
        self._status_count[source] += 1

    def _send(self, message: AnyMessage) -> None:
        raise NotImplementedError
