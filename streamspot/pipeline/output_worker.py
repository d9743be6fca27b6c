"""Runs one output on its own thread, so that the stages before never wait for it."""

import queue
import threading
import time
from collections import Counter

from streamspot.errors import cause_of
from streamspot.outputs.faults import Faults, Outage
from streamspot.outputs.output import Output, Report
from streamspot.sources.frame import SourceFrame

PICTURE_DEPTH, MESSAGE_DEPTH = 4, 256
TICK_SECONDS, STUCK_SECONDS = 0.05, 10.0


class OutputWorker:
    """An output that is behind misses a live source's frames. A file is paused at its decoder."""

    def __init__(self, output: Output, faults: Faults) -> None:
        self.output, self._faults = output, faults
        self.ready = threading.Event()  # the sources may start
        self._depth = PICTURE_DEPTH if output.needs_pictures else MESSAGE_DEPTH
        self._queue: queue.SimpleQueue[tuple[Report, SourceFrame | None] | None]
        self._queue = queue.SimpleQueue()
        # By source. Each has one thread that writes it.
        self._given: Counter[str] = Counter()
        self._done: Counter[str] = Counter()
        self._broken, self._served_at = False, time.monotonic()
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)
        self._thread.start()

    def is_behind(self, source: str) -> bool:
        waiting = self._given[source] - self._done[source]
        return not self._broken and (waiting >= self._depth or self.output.is_behind)

    def put(self, report: Report, picture: SourceFrame | None) -> None:
        output = self.output
        if self._broken:
            return
        try:
            output.note(report, picture)
        except Exception as error:
            return self._give_up(error)
        if not output.accepts(report):
            return
        if report.live and self.is_behind(report.source):
            if time.monotonic() - self._served_at > STUCK_SECONDS:
                self._report(TimeoutError("writing hangs, and frames are left out"))
            if report.frame and not (report.events and output.needs_events):
                return
            picture = None
        self._given[report.source] += 1
        self._queue.put((report, picture if output.needs_pictures else None))

    def finish(self) -> None:
        """Closes the output after what it has been given."""
        self._queue.put(None)

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        try:
            try:
                while not self._broken and self._serve_one():
                    self._report(self.output.error)
            finally:
                self.output.close()
            self._report(self.output.error)
        except Exception as error:
            self._give_up(error)
        self.ready.set()

    def _serve_one(self) -> bool:
        self._served_at = time.monotonic()
        self.output.tick()
        if not self.ready.is_set() and self.output.is_ready():
            self.ready.set()
        try:
            item = self._queue.get(timeout=TICK_SECONDS)
        except queue.Empty:
            return True
        if item is not None:
            self.output.write(*item)
            self._done[item[0].source] += 1
        return item is not None

    def _give_up(self, error: Exception) -> None:
        self._broken = True
        self._report(error)

    def _report(self, error: Exception | None) -> None:
        label = self.output.label
        if isinstance(error, Outage):
            self._faults.warn(label, f"{label}: {cause_of(error)}; events wait for it")
        elif error:
            self._faults.report(label, f"{label}: {cause_of(error)}")
        elif not self._broken:
            self._faults.clear(label)
