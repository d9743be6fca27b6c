"""One frame's way from pixels to events: `find`, `read`, `track`.

`Stream` calls the three in turn. `Pipeline` gives each a thread, with queues between them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from streamspot.cores import usable_cores
from streamspot.errors import UsageError
from streamspot.keyframes.video_spotter import FrameReadings, Plans, VideoSpotter
from streamspot.keyframes.zones import Zones
from streamspot.messages import Reason
from streamspot.outputs.output import Report
from streamspot.pipeline.config import Config
from streamspot.pipeline.event_builder import EventBuilder
from streamspot.sources.frame import Picture
from streamspot.spotting.detections import Detections
from streamspot.spotting.devices import spotter_on
from streamspot.spotting.text.likelihood import Likelihood
from streamspot.tracking.watchlist import Entry, Watchlist
from streamspot.tracking.watchlist_file import read_watchlist

MAX_PARALLEL = 8  # groups of sources: more would only wait for the GIL


class Break(NamedTuple):
    """In place of a frame: the source has dropped out, or if `final`, is over."""

    reason: Reason
    final: bool = True


Item = Picture | Break


@dataclass(frozen=True)
class Found:
    """One item each of some sources, after the detector."""

    items: Mapping[str, Item]
    plans: Plans
    detections: Detections


class Spotted(NamedTuple):
    source: str
    item: Item
    readings: FrameReadings | None  # of a frame


class Stages:
    """The stages share no state, so each may be some frames behind the one before.

    Nor do the `groups` of sources, which may be found and read side by side.
    """

    def __init__(self, config: Config, run: str, with_crops: bool = False) -> None:
        """`with_crops` is for a caller that wants them without an output that does."""
        sources = dict(zip(config.names, config.sources, strict=True))
        entries: list[str | Entry] = [*config.watchlist]
        if config.watchlist_file:
            entries += read_watchlist(config.watchlist_file)
        if config.unmatched and not entries:
            raise UsageError("unmatched needs a watchlist")
        self.zones = {name: Zones(source.zones, source.ignore) for name, source in sources.items()}
        parallel = min(len(sources), usable_cores(), MAX_PARALLEL)
        spotter = spotter_on(config.device, config.model, parallel, config.reader)
        self.depth = spotter.engine.depth
        # A CPU does more on a frame for each core than with all cores on one. A GPU wants batches.
        parallel = parallel if spotter.engine.batch_size == 1 else 1
        self.groups = [config.names[first::parallel] for first in range(parallel)]
        wanted = Watchlist(entries, Likelihood(spotter.transcriber.characters)) if entries else None
        self._config, self._run, self._model, self._wanted = config, run, spotter, wanted
        self._with_crops = with_crops or bool(config.crops or config.view)
        self.restart()

    def restart(self) -> None:
        """Forgets every frame so far. The model and the watchlist stay loaded."""
        config, wanted = self._config, self._wanted
        self._spotter = VideoSpotter(self._model, self.zones, config.every_frame, bool(wanted))
        self._builders = {
            name: EventBuilder(
                name,
                self._run,
                wanted,
                source.calibration,
                config.unit,
                config.unmatched,
                config.crops,
                self._with_crops,
            )
            for name, source in zip(config.names, config.sources, strict=True)
        }

    def find(self, items: Mapping[str, Item]) -> Found:
        """Plans each frame, and runs the detector on the keyframes as one batch."""
        plans = {}
        for source, item in items.items():
            if isinstance(item, Break):
                self._spotter.interrupt(source)
            else:
                plans[source] = self._spotter.plan(source, item)
        return Found(items, plans, self._spotter.detect(plans))

    def read(self, found: Found) -> list[Spotted]:
        """Chooses the words that need reading, and reads them."""
        readings = self._spotter.read(found.plans, found.detections)
        return [Spotted(name, item, readings.get(name)) for name, item in found.items.items()]

    def track(self, spotted: Spotted) -> Report:
        source, item, readings = spotted
        if isinstance(item, Break):
            return self._builders[source].close(item.reason, item.final)
        assert readings
        return self._builders[source].update(readings, item)
