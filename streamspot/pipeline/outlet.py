"""Runs one output on its own thread, behind a bounded queue."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from streamspot.errors import cause_of
from streamspot.outputs.output import Output, Report
from streamspot.sources.frame import SourceFrame

PICTURE_DEPTH, MESSAGE_DEPTH = 4, 256


class Outlet:
    def __init__(self, output: Output, fail: Callable[[str], None]) -> None:
        self._output, self._fail = output, fail
        self._queue: queue.Queue[tuple[Report, SourceFrame | None] | None] = queue.Queue(
            PICTURE_DEPTH if output.needs_pictures else MESSAGE_DEPTH
        )
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)
        self._thread.start()

    def put(self, report: Report, picture: SourceFrame | None) -> None:
        output = self._output
        if output.accepts(report):
            may_skip = output.may_skip and picture is not None and picture.live
            with suppress(queue.Full):
                self._queue.put((report, picture if output.needs_pictures else None), not may_skip)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        finished = False
        try:
            try:
                while not finished:
                    finished = self._serve_one()
            finally:
                self._output.close()
        except Exception as error:
            self._fail(f"{self._output.label}: {cause_of(error)}")
        # The stages before must never wait for an output that has failed.
        while not finished:
            finished = self._queue.get() is None

    def _serve_one(self) -> bool:
        self._output.tick()
        try:
            item = self._queue.get(timeout=0.05)
        except queue.Empty:
            return False
        if item is not None:
            self._output.write(*item)
        return item is None
