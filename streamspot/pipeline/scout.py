"""Decides what work each frame of a source needs, so that known words are not read again.

The choices depend only on the pictures and their times, never on the clock.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from streamspot.geometry import Pixels
from streamspot.pipeline.zones import Zones
from streamspot.sources.frame import Picture
from streamspot.spotting.readings import Reading
from streamspot.spotting.search import Recall, Search
from streamspot.tracking.camera import CameraMotion, CameraWatcher
from streamspot.tracking.carrier import Carrier
from streamspot.tracking.pyramid import Pyramid

# The detector runs this often while the picture changes, and while it does not.
MOVING_SECONDS, STILL_SECONDS = 0.1, 2.0
CHANGE = 14  # grey levels, in a picture a quarter as wide: above noise, below a changed letter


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
    def __init__(self, search: Search, zones: Zones, every_frame: bool = False) -> None:
        self._search, self._zones = search, zones
        # With frames in flight, the last frame's words are not known in time to carry them.
        self._every_frame = every_frame or search.engine.depth > 1
        self.reset()

    def reset(self) -> None:
        """The next frame does not follow on the last."""
        self._camera, self._carrier = CameraWatcher(), Carrier(self._search)
        self._searched_at = -math.inf
        self._changed_since_search = True
        self._reference: Pixels | None = None  # the picture when it last changed

    def plan(self, picture: Picture) -> Plan:
        width, height, time = picture.stamp.width, picture.stamp.height, picture.stamp.time
        pyramid = Pyramid(picture.grey())
        resized = self._reference is None or self._reference.shape != pyramid.level(2).shape
        changed = self._has_changed(self._zones.blank_ignored(pyramid.level(2), width, height))
        camera = self._camera.motion(pyramid) if changed else CameraMotion()
        self._changed_since_search |= changed
        interval = MOVING_SECONDS if self._changed_since_search else STILL_SECONDS
        due = time - self._searched_at >= 0.95 * interval

        searched = self._every_frame or due or resized or camera.cut
        if searched:
            self._searched_at, self._changed_since_search = time, False
        carrier = self._carrier
        if changed and not self._every_frame:
            carrier.follow(pyramid, camera)
        if not searched:
            return Plan([], [], lambda _: Sighting(carrier.carry(picture), camera))

        def conclude(found: list[list[Reading]]) -> Sighting:
            readings = self._zones.gather(found, width, height)
            return Sighting(
                readings if self._every_frame else carrier.adopt(readings, picture), camera
            )

        windows = self._zones.windows(picture.rgb())
        recalls: list[Recall | None] = [
            None if self._every_frame else partial(carrier.recall, time, origin)
            for origin, _ in windows
        ]
        return Plan([pixels for _, pixels in windows], recalls, conclude)

    def sight(self, picture: Picture) -> Sighting:
        """A frame on its own, where no other source shares the batch."""
        plan = self.plan(picture)
        return plan.conclude(self._search.start(plan.windows, plan.recalls)())

    def _has_changed(self, small: Pixels) -> bool:
        same_size = self._reference is not None and self._reference.shape == small.shape
        if same_size and cv2.norm(small, np.asarray(self._reference), cv2.NORM_INF) < CHANGE:
            return False
        self._reference = small
        return True
