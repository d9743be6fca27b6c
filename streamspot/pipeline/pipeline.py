"""The threads of a run: a decoder for each source, the three stages, and the outputs."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from streamspot.errors import StreamspotError, cause_of
from streamspot.messages import AnyMessage
from streamspot.outputs.faults import Faults
from streamspot.outputs.iteration import MessageIterator
from streamspot.outputs.message_queue import MessageQueue
from streamspot.outputs.output import Report
from streamspot.pipeline.config import Config
from streamspot.pipeline.event_builder import new_run
from streamspot.pipeline.frame_queue import FrameQueue
from streamspot.pipeline.opening import open_outputs
from streamspot.pipeline.output_worker import OutputWorker
from streamspot.pipeline.stages import Break, Found, Item, Spotted, Stages
from streamspot.sources.feed import Feed
from streamspot.sources.frame import SourceFrame
from streamspot.sources.health import Health
from streamspot.sources.seam import Seam
from streamspot.sources.settings import SourceConfig

log = logging.getLogger(__name__)

CALLER_DEPTH = 512  # messages that wait for the caller before files do
PAUSE_SECONDS = 0.005
DECODER_GRACE = 0.3

# What may wait in a queue. The detector's results get more room, so that it can be at work on the
# next keyframe while the reader is still on this one.
WAITING_PIXELS, DETECTED_PIXELS, MAX_WAITING = 2_000_000, 4_000_000, 8
LIVE_DEPTH = 2  # frames of a live source: one more than the next, for a jittery network


class _Group:
    """Some sources, and the queues in front of the two threads that find and read their words."""

    def __init__(self, names: list[str], stages: Stages) -> None:
        self.names, self.lane, share = names, names[0], len(stages.groups)
        self.decoded = FrameQueue[Item](WAITING_PIXELS // share, MAX_WAITING, LIVE_DEPTH, names)
        # The stages on either side each hold one more.
        depth = max(1, stages.depth - 2)
        self.found = FrameQueue[Found](DETECTED_PIXELS // share, depth, live_depth=0)


class Pipeline(MessageIterator):
    """Iterating gives the messages. What failed is logged at once, and listed in `failures`.

    No stage waits for an output or for the caller. Only a file's decoder does.
    """

    def __init__(self, config: Config, config_file: str | Path | None = None) -> None:
        super().__init__()
        self.config, self.run = config, new_run()
        self.health = {name: Health() for name in config.names}
        self.faults = Faults()
        self.failures = self.faults.history
        self.finished = threading.Event()  # the outputs are closed; messages may still wait
        self._stopping = threading.Event()
        self._messages = MessageQueue()
        # A caller who publishes may never iterate.
        self._has_reader = not config.publishes
        self._workers: list[OutputWorker] = []
        self._threads: list[threading.Thread] = []
        self._decoders: list[threading.Thread] = []
        try:
            # Outputs come first: a taken port is reported at once, and subscribers can connect.
            for output in open_outputs(config, config_file, self.run, self.health, self.faults):
                self._workers.append(OutputWorker(output, self.faults))
            self._stages = Stages(config, self.run)
        except BaseException:
            self._close_workers()
            raise
        self._groups = [_Group(names, self._stages) for names in self._stages.groups]
        lanes = [group.lane for group in self._groups]
        self._spotted = FrameQueue[Spotted](WAITING_PIXELS, MAX_WAITING, lanes=lanes)
        self._tracking = _started("track", self._run)

    def stop(self) -> None:
        """Ends the sources. The last `lost` events still follow."""
        self._stopping.set()
        for group in self._groups:
            group.decoded.close()

    def _decode(self, name: str, source: SourceConfig, decoded: FrameQueue[Item]) -> None:
        health, end, seam = self.health[name], Break("ended"), Seam()
        try:
            for frame in Feed(source, health, self._stopping):
                if frame:
                    self._check_zones(name, frame)
                    if not frame.live:
                        self._await_readers(name)
                    if source.loop and seam.jumps_to(frame):
                        decoded.put(Break("cut", final=False), [], name)
                item = frame or Break("outage", final=False)
                health.dropped += decoded.put(item, [item], name)
        except Exception as error:
            known = isinstance(error, StreamspotError)
            health.cause = str(error) if known else f"{name}: {cause_of(error)}"
            health.outcome = "failed"
            self.faults.report(f"source {name}", health.cause)
            end = Break("outage" if health.live else "ended")
        finally:
            if not self._stopping.is_set():
                decoded.put(end, [], name)
            decoded.end(name)

    def _check_zones(self, name: str, frame: SourceFrame) -> None:
        """Before the stages that all sources share, so that a misfit ends only its own."""
        try:
            self._stages.zones[name].check(frame.stamp.width, frame.stamp.height)
        except StreamspotError as error:
            raise StreamspotError(f"{name}: {error}") from None

    def _await_readers(self, name: str) -> None:
        while (self._has_reader and len(self._messages) >= CALLER_DEPTH) or any(
            worker.is_behind(name) for worker in self._workers
        ):
            if self._stopping.wait(PAUSE_SECONDS):
                return

    def _find(self, group: _Group) -> None:
        try:
            while items := group.decoded.take():
                group.found.put(self._stages.find(items), items.values())
        except Exception as error:
            self._abort("the spotter", error)
        finally:
            group.found.end()

    def _read(self, group: _Group) -> None:
        try:
            while taken := group.found.take():
                for spotted in self._stages.read(*taken.values()):
                    self._spotted.put(spotted, [spotted.item], group.lane)
        except Exception as error:
            self._abort("the spotter", error)
        finally:
            group.found.close()
            self._spotted.end(group.lane)

    def _track(self) -> None:
        try:
            while taken := self._spotted.take():
                for spotted in taken.values():
                    report = self._stages.track(spotted)
                    frame = spotted.item if isinstance(spotted.item, SourceFrame) else None
                    if frame:
                        self.health[spotted.source].finished(frame.stamp.time, frame.arrived)
                    self._deliver(report, frame)
        except Exception as error:
            self._abort("the tracker", error)

    def _run(self) -> None:
        """Whatever fails, the caller's loop comes to an end."""
        try:
            try:
                self._start_stages()
                self._track()
            finally:
                self._wind_down()
        except Exception as error:
            self._abort("the pipeline", error)
        finally:
            self.finished.set()
            self._messages.close()

    def _start_stages(self) -> None:
        for health in self.health.values():
            health.cause = "waiting for subscribers"
        for worker in self._workers:
            while not (worker.ready.wait(PAUSE_SECONDS) or self._stopping.is_set()):
                pass
        # From the last to the first, so that none that runs lacks the one after it.
        sources = dict(zip(self.config.names, self.config.sources, strict=True))
        for group in self._groups:
            self._threads.append(_started("read", self._read, group))
            try:
                self._threads.append(_started("find", self._find, group))
            except Exception:
                group.found.end()
                raise
            for name in group.names:
                arguments = name, sources[name], group.decoded
                self._decoders.append(_started(f"decode {name}", self._decode, *arguments))

    def _wind_down(self) -> None:
        self.stop()
        self._spotted.close()
        try:
            for name, health in self.health.items():
                if health.state != "ended":
                    health.outcome = "stopped"
                    self._deliver(self._stages.track(Spotted(name, Break("stopped"), None)), None)
        finally:
            self._close_workers()
            # A thread that is inside a library when Python exits can abort the process. Only a
            # decoder that waits for a silent camera is left behind.
            for thread in self._threads:
                thread.join()
            deadline = time.monotonic() + DECODER_GRACE
            for decoder in self._decoders:
                decoder.join(deadline - time.monotonic())

    def _close_workers(self) -> None:
        for worker in self._workers:
            worker.finish()
        for worker in self._workers:
            worker.join()

    def _deliver(self, report: Report, picture: SourceFrame | None) -> None:
        if report.ended:
            self.health[report.source].ended()
        frames = [report.frame] if report.frame and self.config.frames else []
        if report.events or frames:
            self._messages.put([*report.events, *frames])
        for worker in self._workers:
            worker.put(report, picture)

    def _abort(self, stage: str, error: Exception) -> None:
        log.debug("%s failed", stage, exc_info=error)
        known = isinstance(error, StreamspotError)
        self.faults.report(stage, str(error) if known else f"{stage} failed: {cause_of(error)}")
        self.stop()

    def _take(self, seconds: float, limit: int | None) -> list[AnyMessage] | None:
        self._has_reader = True
        return self._messages.take(seconds, limit)

    def _release(self) -> None:
        self.stop()
        self._tracking.join()


def _started(name: str, work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name=name, daemon=True)
    thread.start()
    return thread
