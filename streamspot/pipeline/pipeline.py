"""The stages of a run, each on its own thread: decode, find, read, track and the outputs."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from streamspot.errors import StreamspotError, cause_of
from streamspot.files import read_entries
from streamspot.messages import AnyMessage
from streamspot.outputs.iteration import MessageIterator
from streamspot.outputs.output import Output, Report
from streamspot.pipeline.config import Config
from streamspot.pipeline.inbox import Break, Inbox, Item, room_for
from streamspot.pipeline.opening import open_outputs
from streamspot.pipeline.outlet import Outlet
from streamspot.pipeline.reporter import Reporter, new_run
from streamspot.pipeline.scout import Scout, Sighting, start_sightings
from streamspot.pipeline.zones import Zones
from streamspot.sources.feed import Feed
from streamspot.sources.frame import SourceFrame
from streamspot.sources.health import Health
from streamspot.sources.settings import SourceConfig
from streamspot.spotting.devices import search_on
from streamspot.spotting.likelihood import Likelihood
from streamspot.tracking.watchlist import Watchlist

log = logging.getLogger(__name__)

CALLER_DEPTH = 1024
DECODER_GRACE = 0.3

Batch = tuple[list[tuple[str, Item]], Callable[[], list[Sighting]]]
Spotted = tuple[str, Item, Sighting | None]


class Pipeline(MessageIterator):
    """Iterating gives the messages. What failed is logged at once, and listed in `failures`."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.run = config, new_run()
        self.health = {name: Health() for name in config.names}
        self.failures: list[str] = []
        self._stopping, self._abandoned = threading.Event(), threading.Event()
        self._inbox = Inbox(config.names)
        self._found: queue.Queue[Batch | None] = queue.Queue(1)
        self._spotted: queue.Queue[Spotted | None] = queue.Queue(1)
        self._messages: queue.Queue[Sequence[AnyMessage] | None] = queue.Queue(CALLER_DEPTH)
        self._finished = False
        entries = config.watchlist + (
            read_entries(Path(config.watchlist_file)) if config.watchlist_file else []
        )
        with ExitStack() as on_failure:
            # Outputs come first: a taken port is reported at once, and subscribers can connect.
            outputs: list[Output] = []
            for output in open_outputs(config, self.run, self.health):
                on_failure.callback(output.close)
                outputs.append(output)
            self._prepare_stages(entries)
            on_failure.pop_all()
        self._tracking = _started("track", self._track, outputs)

    def stop(self) -> None:
        """Ends the sources. The last `lost` events still follow."""
        self._stopping.set()
        self._inbox.close()

    def _prepare_stages(self, entries: list[str]) -> None:
        config = self.config
        sources = dict(zip(config.names, config.sources, strict=True))
        zones = {name: Zones(source.zones, source.ignore) for name, source in sources.items()}
        self._search = search_on(
            config.device, config.model, logits=bool(entries), reader=config.reader
        )
        wanted = Watchlist(entries, Likelihood(self._search.characters)) if entries else None
        self._scouts = {
            name: Scout(self._search, zones[name], config.every_frame) for name in sources
        }
        self._reporters = {
            name: Reporter(name, self.run, wanted, source.calibration)
            for name, source in sources.items()
        }

    def _decode(self, name: str, source: SourceConfig) -> None:
        health = self.health[name]
        try:
            for frame in Feed(source, health, self._stopping):
                health.dropped += self._inbox.put(name, frame or Break.OUTAGE)
        except StreamspotError as error:
            self.fail(str(error))
        except Exception as error:
            self.fail(f"{name}: {cause_of(error)}")
        finally:
            self._inbox.put(name, Break.END)

    def _find(self) -> None:
        try:
            while (items := self._inbox.take()) is not None:
                frames = []
                for name, item in items:
                    scout = self._scouts[name]
                    if isinstance(item, SourceFrame):
                        frames.append((scout, scout.surveyor.survey(item)))
                    else:
                        scout.surveyor.reset()
                self._spotted.maxsize = room = room_for(item for _, item in items)
                # Each of the two stages holds one more.
                self._found.maxsize = max(1, min(room + 1, self._search.engine.depth - 2))
                self._found.put((items, start_sightings(self._search, frames)))
                # A live frame that waited here would go stale, where the inbox would replace it.
                if any(isinstance(item, SourceFrame) and item.live for _, item in items):
                    self._found.join()
        except Exception as error:
            self._abort("the spotter", error)
        finally:
            self._found.put(None)

    def _read(self) -> None:
        batches = iter(self._next_batch, None)
        try:
            for items, finish in batches:
                sightings = iter(finish())
                for name, item in items:
                    sighting = next(sightings) if isinstance(item, SourceFrame) else None
                    self._spotted.put((name, item, sighting))
        except Exception as error:
            self._abort("the spotter", error)
            deque(batches, maxlen=0)
        finally:
            self._spotted.put(None)

    def _next_batch(self) -> Batch | None:
        batch = self._found.get()
        self._found.task_done()
        return batch

    def _track(self, outputs: list[Output]) -> None:
        for output in outputs:
            output.await_audience(self._stopping)
        self._outlets = [Outlet(output, self.fail) for output in outputs]
        sources = zip(self.config.names, self.config.sources, strict=True)
        decoders = [_started(f"decode {name}", self._decode, name, each) for name, each in sources]
        stages = _started("find", self._find), _started("read", self._read)
        spotted = iter(self._spotted.get, None)
        try:
            for name, item, sighting in spotted:
                if isinstance(item, SourceFrame) and sighting:
                    self._deliver(self._reporters[name].update(sighting, item.stamp), item)
                    self.health[name].finished(item.stamp.time, item.arrived)
                else:
                    self._deliver(self._reporters[name].close(ended=item is Break.END), None)
        except Exception as error:
            self._abort("the tracker", error)
            deque(spotted, maxlen=0)
        try:
            for name in [name for name, health in self.health.items() if health.state != "ended"]:
                self._deliver(self._reporters[name].close(), None)
        finally:
            for outlet in self._outlets:
                outlet.close()
            # A thread that is inside a library when Python exits can abort the process. Only a
            # decoder that waits for a silent camera is left behind.
            for stage in stages:
                stage.join()
            deadline = time.monotonic() + DECODER_GRACE
            for decoder in decoders:
                decoder.join(deadline - time.monotonic())
            self._hand_over(None)

    def _deliver(self, report: Report, picture: SourceFrame | None) -> None:
        if report.ended:
            self.health[report.source].ended()
        for outlet in self._outlets:
            outlet.put(report, picture)
        frames = [report.frame] if report.frame and self.config.frames else []
        if report.events or frames:
            self._hand_over([*report.events, *frames])

    def _hand_over(self, messages: Sequence[AnyMessage] | None) -> None:
        while not self._abandoned.is_set():
            try:
                return self._messages.put(messages, timeout=0.1)
            except queue.Full:
                continue

    def fail(self, cause: str) -> None:
        self.failures.append(cause)
        log.error("%s", cause)

    def _abort(self, stage: str, error: Exception) -> None:
        log.debug("%s failed", stage, exc_info=error)
        known = isinstance(error, StreamspotError)
        self.fail(str(error) if known else f"{stage} failed: {cause_of(error)}")
        self.stop()

    def _fill(self, ready: deque[AnyMessage], seconds: float) -> bool:
        try:
            batch = None if self._finished else self._messages.get(timeout=seconds)
        except queue.Empty:
            return True
        self._finished = batch is None
        ready.extend(batch or ())
        return not self._finished

    def _release(self) -> None:
        self._abandoned.set()
        self.stop()
        self._tracking.join()


def _started(name: str, work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name=name, daemon=True)
    thread.start()
    return thread
