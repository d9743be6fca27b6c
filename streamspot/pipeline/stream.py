"""`streamspot.Stream`: events from frames that the caller already has."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from numpy.typing import ArrayLike

from streamspot.errors import UsageError
from streamspot.messages import AnyEvent, Reason, TrackedWord, Unit
from streamspot.pipeline.config import Config
from streamspot.pipeline.event_builder import new_run
from streamspot.pipeline.stages import Break, Item, Stages
from streamspot.pixels import Color, checked_color, rgb_of
from streamspot.sources.frame import ArrayPicture, Stamp
from streamspot.sources.settings import Rectangle, SourceConfig
from streamspot.spotting.devices import Device


class Stream:
    """One camera's frames in, its events out. The options are those of `streamspot run`."""

    def __init__(
        self,
        model: str | Path | None = None,
        device: Device = "auto",
        color: Color = "rgb",
        *,
        source: str = "stream",
        zones: Sequence[Rectangle] = (),
        ignore: Sequence[Rectangle] = (),
        watchlist: Sequence[str] = (),
        calibration: str | Path | None = None,
        every_frame: bool = False,
        reader: str | Path | None = None,
        unit: Unit = "word",
        unmatched: bool = False,
        watchlist_file: str | Path | None = None,
    ) -> None:
        if unit not in get_args(Unit):
            raise UsageError(f"unit must be word or sign, not {unit!r}")
        self.color = checked_color(color)
        self.words: list[TrackedWord] = []  # those in view in the last frame
        entries = [watchlist] if isinstance(watchlist, str) else list(watchlist)
        own = SourceConfig(
            "", source, zones=list(zones), ignore=list(ignore), calibration=_text(calibration)
        )
        config = Config(
            [own],
            _text(model),
            _text(reader),
            device,
            every_frame,
            watchlist=entries,
            watchlist_file=_text(watchlist_file),
            unmatched=unmatched,
            unit=unit,
        )
        self._source, self._stages = source, Stages(config, new_run())
        self._count, self._time = 0, -math.inf

    def update(
        self,
        image: ArrayLike,
        time: float,
        color: Color | None = None,
        captured_at: float | None = None,
    ) -> list[AnyEvent]:
        """The events of one frame. `time` is in seconds, and rises with each call."""
        if not self._time < time < math.inf:
            raise UsageError(
                f"time must be finite and rise with each frame: {time} after {self._time}"
            )
        pixels = rgb_of(image, checked_color(color or self.color))
        stamp = Stamp(self._count, float(time), captured_at, pixels.shape[1], pixels.shape[0])
        self._count, self._time = self._count + 1, time
        return self._events_of(ArrayPicture(stamp, pixels))

    def close(self, reason: Reason = "ended") -> list[AnyEvent]:
        """The `lost` events of the words still in view. Time may start again afterwards."""
        self._time = -math.inf
        return self._events_of(Break(reason))

    def _events_of(self, item: Item) -> list[AnyEvent]:
        found = self._stages.find({self._source: item})
        (spotted,) = self._stages.read(found)
        report = self._stages.track(spotted)
        self.words = report.frame.words if report.frame else []
        return report.events


def _text(path: str | Path | None) -> str | None:
    return None if path is None else str(path)
