"""A source's frames for as long as it is wanted: paced, looped and reconnected."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing

from av.video.reformatter import VideoReformatter

from streamspot.errors import Refused, StreamspotError
from streamspot.sources.address import Address
from streamspot.sources.clock import Clock, capture_time
from streamspot.sources.frame import Converter, SourceFrame, Stamp
from streamspot.sources.health import Health
from streamspot.sources.opener import Opener
from streamspot.sources.orientation import Orientation
from streamspot.sources.settings import SourceConfig
from streamspot.sources.video import Video

log = logging.getLogger(__name__)

FIRST_RETRY, LONGEST_RETRY, REFUSED_RETRY = 0.2, 1.0, 30.0
SNAPSHOT_RATE = 2.0


class Feed:
    def __init__(self, config: SourceConfig, health: Health, stop: threading.Event) -> None:
        self.config, self.health, self.stop = config, health, stop
        self.address = Address.of(config.url)
        self._clock, self._converter = Clock(), Converter(VideoReformatter())
        self._count = 0
        self._live = self.address.kind != "file"
        self._began: float | None = None
        self._complaint = ""

    def __iter__(self) -> Iterator[SourceFrame | None]:
        """Frames, and None where they break off. A failure for good raises StreamspotError."""
        opener = Opener(self.address, self.config, self.stop)
        wait, at_last_break = FIRST_RETRY, 0
        self.health.cause = f"connecting to {self.address.label}"
        while not self.stop.is_set():
            before, began = self._count, time.monotonic()
            try:
                with closing(opener.open()) as video:
                    yield from self._frames(video)
                if self.stop.is_set():
                    return
                if self._count == before and not video.finished:
                    raise StreamspotError("no frame could be decoded")
                if video.is_snapshot:
                    period = 1 / (self.config.rate or SNAPSHOT_RATE)
                    self.stop.wait(began + period - time.monotonic())
                elif video.finished or not (video.live or self.config.loop):
                    return
                elif video.live:
                    raise StreamspotError("the stream ended")
            except StreamspotError as error:
                if self.stop.is_set():
                    return
                refused = isinstance(error, Refused)
                # Trying a wrong password for ever would get the account locked.
                if not self._live or (refused and not self._count):
                    raise type(error)(f"{self.address.label}: {error}") from None
                self._complain(str(error))
                if self._count > at_last_break:
                    wait, at_last_break = FIRST_RETRY, self._count
                    yield None
                self.stop.wait(REFUSED_RETRY if refused else wait)
                wait = min(2 * wait, LONGEST_RETRY)

    def _frames(self, video: Video) -> Iterator[SourceFrame]:
        self._live, config = video.live, self.config
        is_first = not self._count
        is_rewound = not (is_first or video.live)
        rate = config.rate or video.frame_rate
        first_patience = max(config.timeout, 2 / rate if rate else 0)
        self._clock.restart(video.frame_rate)
        if not (video.live or config.loop):
            self.health.duration = video.duration
        orientation = None
        for picture in video.pictures():
            timestamp = picture.time if video.has_timestamps else None
            seconds = self._clock.tick(timestamp, time.monotonic() if video.live else None)
            if config.realtime and not video.live:
                self._began = self._began or time.monotonic()
                self.stop.wait(self._began + seconds - time.monotonic())
            if self.stop.is_set():
                return
            live, captured_at = video.live or config.realtime, None
            if live:
                by_camera = (
                    None if video.epoch is None or timestamp is None else video.epoch + timestamp
                )
                captured_at = capture_time(by_camera, time.time() - video.delay, config.time_offset)
            if self._complaint:
                log.info("%s: connected", self.address.label)
                self._complaint = ""
            if orientation is None or picture.key_frame:  # asking is too slow for every frame
                orientation = Orientation.of(picture, config.flip)
            size = orientation.size(*video.shown_size(picture))
            stamp = Stamp(self._count, seconds, captured_at, *size)
            self._count += 1
            self.health.received(live, video.skipped, first_patience)
            video.skipped = 0
            yield SourceFrame(
                stamp, picture, self._converter, time.monotonic(), live, orientation, is_rewound
            )
            is_rewound = False
        if video.blemishes and is_first:
            log.warning("%s: %s", self.address.label, video.blemishes)

    def _complain(self, cause: str) -> None:
        self.health.failed(f"{self.address.label}: {cause}; trying again until it is there")
        if cause != self._complaint:
            log.warning("%s", self.health.cause)
        self._complaint = cause
