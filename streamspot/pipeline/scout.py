"""Gets the words of each frame of a source, without reading again what is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from streamspot.geometry import Pixels
from streamspot.pipeline.surveyor import Survey, Surveyor
from streamspot.pipeline.zones import Zones
from streamspot.sources.frame import Picture
from streamspot.spotting.readings import Reading
from streamspot.spotting.search import Recall, Search
from streamspot.tracking.camera import CameraMotion
from streamspot.tracking.carrier import Carrier


@dataclass(frozen=True)
class Sighting:
    readings: list[Reading]
    camera: CameraMotion


@dataclass(frozen=True)
class Plan:
    windows: list[Pixels]  # to search
    recalls: list[Recall | None]  # for each of them
    conclude: Callable[[list[list[Reading]]], Sighting]  # takes the windows' readings


class Scout:
    """Its `surveyor` may run some frames ahead, on another thread."""

    def __init__(self, search: Search, zones: Zones, every_frame: bool = False) -> None:
        self._search, self._zones = search, zones
        # With frames in flight, the last frame's words are not known in time to carry them.
        every_frame = every_frame or search.engine.depth > 1
        self._carrier = None if every_frame else Carrier(search)
        self.surveyor = Surveyor(zones, every_frame)

    def plan(self, survey: Survey) -> Plan:
        carrier, picture, camera = self._carrier, survey.picture, survey.camera
        if carrier and survey.changed:
            carrier.follow(survey.pyramid, None if survey.first else camera)
        if carrier and survey.windows is None:
            return Plan([], [], lambda _: Sighting(carrier.carry(picture), camera))

        def conclude(found: list[list[Reading]]) -> Sighting:
            readings = self._zones.gather(found, picture.stamp.width, picture.stamp.height)
            return Sighting(carrier.adopt(readings, picture) if carrier else readings, camera)

        windows = survey.windows or []
        recalls: list[Recall | None] = [
            partial(carrier.recall, picture.stamp.time, window.origin) if carrier else None
            for window in windows
        ]
        return Plan([window.pixels for window in windows], recalls, conclude)

    def sight(self, picture: Picture) -> Sighting:
        """A frame on its own, where no other source shares the batch."""
        plan = self.plan(self.surveyor.survey(picture))
        return plan.conclude(self._search.start(plan.windows, plan.recalls)())
