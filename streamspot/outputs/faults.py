"""What has failed in a run: for the log, the exit code and `/health`."""

import logging

log = logging.getLogger(__name__)


class Outage(Exception):
    """An output's peer is away, and what is meant for it waits. So far, nothing has failed."""


class Faults:
    def __init__(self) -> None:
        self.current: dict[str, str] = {}  # a line for each part that is not working now
        self.history: list[str] = []

    def report(self, part: str, line: str) -> None:
        """Logs the line once, however often the part fails in the same way before it recovers."""
        if self.current.get(part) != line:
            self.current[part] = line
            if line not in self.history:
                self.history.append(line)
            log.error("%s", line)

    def warn(self, part: str, line: str) -> None:
        """For an outage: `/health` shows it while it lasts, and the exit code does not."""
        if part not in self.current:
            log.warning("%s", line)
        self.current[part] = line

    def clear(self, part: str) -> None:
        if self.current.pop(part, None):
            log.info("%s: working again", part)
