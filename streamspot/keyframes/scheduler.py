"""Decides from the pictures alone, never from the clock, which frames and parts are searched."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamspot.geometry import Floats, Pixels
from streamspot.keyframes.camera import CameraMotion, MotionEstimator
from streamspot.keyframes.changes import are_within, cell_changes, with_whole_words
from streamspot.keyframes.pyramid import Pyramid
from streamspot.keyframes.tuning import (
    CHANGE,
    DISTINCT_CHANGE,
    EARLY_SECONDS,
    FULL_SECONDS,
    FULL_ZOOM,
    MAX_CHANGED_SHARE,
    MAX_EARLY_PIXELS,
    STILL_SECONDS,
    TIMESTAMP_SLACK,
    USUAL_SECONDS,
)
from streamspot.keyframes.zones import Window, Zones
from streamspot.sources.frame import Picture
from streamspot.spotting.regions import Marks
from streamspot.spotting.tuning import CELL


@dataclass(frozen=True)
class FramePlan:
    picture: Picture
    pyramid: Pyramid
    camera: CameraMotion
    first: bool  # it does not follow on another frame
    changed: bool
    windows: list[Window] | None = None  # None unless it is a keyframe
    marks: Marks | None = None  # the part of the frame to search, if not all of it


class KeyframeScheduler:
    def __init__(self, zones: Zones, every_frame: bool) -> None:
        self._zones, self._every_frame = zones, every_frame
        self.reset()

    def reset(self) -> None:
        """The next frame does not follow on the last."""
        self._camera = MotionEstimator()
        self._reference: Pixels | None = None  # the picture when it last changed
        self._searched = np.zeros((1, 1), np.uint8)  # and at the last keyframe
        self._searched_at = self._full_at = self._due = -math.inf
        self._moved = np.eye(3, dtype=np.float32)  # the camera since the last keyframe
        self._zoom = 1.0  # and since the last full search
        self._words = np.zeros((0, 5), np.float32)  # the detector's boxes at the last keyframe
        self._cut = self._words  # those that went on beyond what was searched

    def plan(self, picture: Picture) -> FramePlan:
        stamp, pyramid, before = picture.stamp, Pyramid(*picture.grey()), self._reference
        self._zones.check(stamp.width, stamp.height)
        small = self._zones.blank_ignored(pyramid.level(2), stamp.width, stamp.height)
        resized = before is None or before.shape != small.shape
        changed = resized or cv2.norm(small, np.asarray(before), cv2.NORM_INF) >= CHANGE
        camera = self._camera.motion(pyramid) if changed else CameraMotion()
        if changed:
            self._reference = small
            self._due = min(self._due, self._searched_at + TIMESTAMP_SLACK * EARLY_SECONDS)
        if camera.matrix is not None:
            self._moved[:2] = camera.matrix[:, :2] @ self._moved[:2]
            self._moved[:2, 2] += camera.matrix[:, 2]
            self._zoom *= math.hypot(*camera.matrix[0, :2])
        plan = FramePlan(picture, pyramid, camera, before is None, changed)
        if self._every_frame or resized or camera.cut:
            return self._keyframe(plan, small, None)
        return self._when_due(plan, small) if stamp.time >= self._due else plan

    def note(self, boxes: Floats, marks: Marks | None) -> None:
        """Takes what the detector found in the last keyframe."""
        if marks is None:
            self._words, self._cut = boxes, boxes[:0]
            return
        self._words = np.concatenate([self._words[~are_within(self._words, marks)], boxes])
        self._cut = boxes[~are_within(boxes, marks)]
        if len(self._cut):
            self._due = min(self._due, self._searched_at + TIMESTAMP_SLACK * EARLY_SECONDS)

    def _when_due(self, plan: FramePlan, small: Pixels) -> FramePlan:
        time = plan.picture.stamp.time
        usual = self._searched_at + TIMESTAMP_SLACK * USUAL_SECONDS
        wait = USUAL_SECONDS if self._zoom > FULL_ZOOM else FULL_SECONDS
        if time >= self._full_at + TIMESTAMP_SLACK * wait:
            return self._keyframe(plan, small, None)
        words, cut = map(CameraMotion(self._moved[:2]).moved, (self._words, self._cut))
        changes = cell_changes(self._searched, small, self._moved[:2], plan.pyramid.size)
        marks = with_whole_words(changes >= CHANGE, words, cut)
        cells = np.count_nonzero(marks)
        # What is distinct and small may be brief, and costs little to search early.
        if time < usual and (cells * CELL**2 > MAX_EARLY_PIXELS or changes.max() < DISTINCT_CHANGE):
            self._due = usual
            return plan
        self._words = words
        return self._keyframe(
            plan, small, marks if cells <= MAX_CHANGED_SHARE * marks.size else None
        )

    def _keyframe(self, plan: FramePlan, small: Pixels, marks: Marks | None) -> FramePlan:
        time = plan.picture.stamp.time
        self._searched, self._searched_at, self._moved = small, time, np.eye(3, dtype=np.float32)
        if marks is None:
            self._full_at, self._zoom = time, 1.0
        wait = STILL_SECONDS if marks is None else FULL_SECONDS
        self._due = max(self._full_at + TIMESTAMP_SLACK * wait, time + EARLY_SECONDS)
        return replace(plan, windows=self._zones.windows(plan.picture.rgb()), marks=marks)
