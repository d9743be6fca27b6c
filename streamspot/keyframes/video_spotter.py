"""Gets the words of each frame of some sources, without reading again what is known.

A frame is planned, detected and read. The first two may run some frames ahead, on another thread.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from streamspot.geometry import Floats
from streamspot.keyframes.camera import CameraMotion
from streamspot.keyframes.open_ends import OpenEnds
from streamspot.keyframes.propagator import BoxPropagator
from streamspot.keyframes.scheduler import FramePlan, KeyframeScheduler
from streamspot.keyframes.zones import Zones
from streamspot.sources.frame import Picture
from streamspot.spotting.detections import Detections
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.readings import Reading
from streamspot.spotting.regions import Search

Plans = Mapping[str, FramePlan]  # one frame each of some sources, by name


@dataclass(frozen=True)
class FrameReadings:
    readings: list[Reading]
    camera: CameraMotion
    searched: bool = True


class VideoSpotter:
    def __init__(
        self,
        spotter: ImageSpotter,
        zones: Mapping[str, Zones],
        every_frame: bool = False,
        logits: bool = False,
    ) -> None:
        """`zones` has an entry for each source. With `logits`, readings keep theirs."""
        self._spotter, self._zones, self._logits = spotter, zones, logits
        self._skips_frames = not (every_frame or spotter.engine.every_frame)
        self._schedulers = {
            name: KeyframeScheduler(own, not self._skips_frames) for name, own in zones.items()
        }
        self._propagators = {name: BoxPropagator(spotter, logits) for name in zones}
        self._ends = {name: OpenEnds() for name in zones}

    def plan(self, source: str, picture: Picture) -> FramePlan:
        return self._schedulers[source].plan(picture)

    def interrupt(self, source: str) -> None:
        """The source's next frame does not follow on its last."""
        self._schedulers[source].reset()

    def detect(self, plans: Plans) -> Detections:
        """In the windows of the keyframes among them."""
        detections = self._detect(plans)
        if self._skips_frames:
            boxes = iter(detections.boxes)
            for source, plan in plans.items():
                if found := [next(boxes) + window.shift for window in plan.windows or []]:
                    self._schedulers[source].note(np.concatenate(found), plan.marks)
        return detections

    def read(self, plans: Plans, detections: Detections) -> dict[str, FrameReadings]:
        frames = self._read(plans, detections)
        for source, plan in plans.items():
            self._ends[source].follow(plan.pyramid, None if plan.first else plan.camera)
            self._ends[source].mark(frames[source].readings)
        return frames

    def _detect(self, plans: Plans) -> Detections:
        windows = [(w, plan.marks) for plan in plans.values() for w in plan.windows or []]
        searches = [Search(None if m is None else w.part_of(m)) for w, m in windows]
        return self._spotter.detect([window.pixels for window, _ in windows], searches)

    def _read(self, plans: Plans, detections: Detections) -> dict[str, FrameReadings]:
        known: list[dict[int, Reading]] = []
        if self._skips_frames:
            boxes = iter(detections.boxes)
            for source, plan in plans.items():
                self._propagate(source, plan)
                known += self._choose(source, plan, [next(boxes) for _ in plan.windows or []])
        found = iter(self._spotter.read(detections, known, self._skips_frames, self._logits))
        return {
            source: self._conclude(source, plan, list(islice(found, len(plan.windows or []))))
            for source, plan in plans.items()
        }

    def _propagate(self, source: str, plan: FramePlan) -> None:
        """Moves the cached words into the frame."""
        propagator, stamp = self._propagators[source], plan.picture.stamp
        if plan.changed:
            propagator.follow(stamp.time, plan.pyramid, None if plan.first else plan.camera)
            if not self._zones[source].is_everywhere:
                propagator.keep(self._zones[source].admits(propagator.boxes(), *stamp[-2:]))

    def _choose(
        self, source: str, plan: FramePlan, boxes: Sequence[Floats]
    ) -> list[dict[int, Reading]]:
        """For each window, the cached readings of the boxes that need no new one."""
        propagator, time = self._propagators[source], plan.picture.stamp.time
        windows = zip(plan.windows or [], boxes, strict=True)
        return [propagator.cached(time, window.shift, own) for window, own in windows]

    def _conclude(self, source: str, plan: FramePlan, found: list[list[Reading]]) -> FrameReadings:
        """`found` has the readings of each window."""
        propagator, picture = self._propagators[source], plan.picture
        if plan.windows is None and not plan.changed and propagator.look_changed(plan.pyramid):
            again = replace(plan, windows=self._zones[source].windows(picture.rgb()))
            return self._read({source: again}, self._detect({source: again}))[source]
        if plan.windows is None:
            readings = propagator.carry(picture, still=not plan.changed)
            return FrameReadings(readings, plan.camera, searched=False)
        readings = self._zones[source].gather(found, picture.stamp.width, picture.stamp.height)
        if self._skips_frames:
            readings = propagator.adopt(readings, picture, plan.marks)
        return FrameReadings(readings, plan.camera)
