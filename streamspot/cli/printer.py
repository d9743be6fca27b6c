"""A run's messages on a stdout that may be closed, full or never read."""

import errno
import logging
import os
import sys
import time

from streamspot import messages
from streamspot.cli.console import show_message
from streamspot.errors import cause_of
from streamspot.outputs.output import RETRY_SECONDS
from streamspot.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

LABEL = "standard output"
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
UNREAD_SECONDS = 2.0  # that a stopped run waits for its reader to take a message


class Printer:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._on_terminal, self._closed = sys.stdout.isatty(), False
        self._printed = 0
        self.done = False  # the main thread waits for no stream any more

    def print(self, message: messages.AnyMessage) -> None:
        if self._closed:
            return
        try:
            if self._on_terminal:
                show_message(message)
            else:
                self._write(messages.encode(message) + b"\n")
        except OSError as error:
            self._give_up(error)
        self._printed += 1

    def stop(self) -> None:
        """Stops the run. Once the outputs are closed, a reader who takes nothing is left."""
        self._pipeline.stop()
        self._pipeline.finished.wait()
        while not self.done:
            before = self._printed
            time.sleep(UNREAD_SECONDS)
            if self._printed == before and not self.done:
                log.warning("%s is not being read, so the last messages are left out", LABEL)
                time.sleep(0.1)  # for that line, as stderr may be stuck too
                os._exit(1 if self._pipeline.failures else 0)

    def _write(self, line: bytes) -> None:
        """While cameras run, a full disk is waited out, and the events wait in the pipeline."""
        pipeline = self._pipeline
        while line:
            try:
                line = line[os.write(sys.stdout.fileno(), line) :]
            except OSError as error:
                live = any(source.live for source in pipeline.health.values())
                if error.errno not in DISK_FULL or not live or pipeline.finished.is_set():
                    raise
                self._report(error)
                pipeline.finished.wait(RETRY_SECONDS)
        pipeline.faults.clear(LABEL)

    def _give_up(self, error: OSError) -> None:
        self._closed, config = True, self._pipeline.config
        has_others = any((config.publishes, config.record, config.view, config.xml, config.crops))
        if has_others or not isinstance(error, BrokenPipeError):
            self._report(error)
        if not has_others:
            self._pipeline.stop()

    def _report(self, error: OSError) -> None:
        self._pipeline.faults.report(LABEL, f"{LABEL}: {cause_of(error)}")
