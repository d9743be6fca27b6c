"""Follows the words of one source, and says when each appears, changes and is lost."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import is_
from statistics import median_low
from typing import Generic, Literal, TypeVar

import numpy as np

from streamspot.geometry import Floats, overlaps
from streamspot.keyframes.frame_edge import is_cut_off
from streamspot.keyframes.tuning import MIN_READINGS
from streamspot.keyframes.video_spotter import FrameReadings
from streamspot.sources.frame import Picture
from streamspot.spotting.readings import Reading, boxes_in
from streamspot.spotting.text.lines import chains_of
from streamspot.text import reading_order
from streamspot.tracking.kalman import BoxFilters
from streamspot.tracking.matching import Expected, Indices, match
from streamspot.tracking.spellings import is_double, is_piece, key_of
from streamspot.tracking.splits import split_as_tracked
from streamspot.tracking.track import Track
from streamspot.tracking.tuning import (
    DOUBLE_OVERLAP,
    MAX_STEP_SECONDS,
    MIN_REACH,
    NEIGHBOUR_CONFIDENCE,
    READING_SECONDS,
    START_CONFIDENCE,
    SURE_AFTER_WAIT,
    SURE_AT_ONCE,
    UNSEEN_SECONDS,
)
from streamspot.tracking.visibility import are_covered, surroundings_of, whole_boxes

Reason = Literal["unseen", "cut"]
T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class TrackEvent(Generic[T]):
    kind: Literal["appeared", "changed", "lost"]
    track: T
    previous: str = ""
    reason: Reason | None = None  # of a loss, unless `close` caused it: then its caller knows why


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.unclaimed: list[Reading] = []  # the last frame's, too weak to start a track
        self._filters = BoxFilters()
        self._ids = count(1)
        self._time = -math.inf
        self._steps: deque[float] = deque(maxlen=3)  # between the last frames
        self._readings: Sequence[Reading] = ()  # of the last frame
        self._same_since = 0.0

    def update(self, spotted: FrameReadings, picture: Picture) -> list[TrackEvent[Track]]:
        """Takes one frame. Its time is later than the last one's."""
        time, size = picture.stamp.time, picture.stamp[-2:]
        if self._is_quiet(spotted, time):
            self._time = time
            for track in self.tracks:
                track.last_time = track.confirmed_time = time
            return []
        if self._time > -math.inf:
            self._steps.append(time - self._time)
        step = max(median_low(self._steps or [0.0]), 1e-3)
        needed = min(MIN_READINGS, math.ceil(READING_SECONDS / step))
        events = self.close("cut") if spotted.camera.cut else []
        self._filters.predict(min(time - self._time, MAX_STEP_SECONDS), spotted.camera.matrix)
        self._time = time
        self._see(spotted, picture)
        for track, at_edge in zip(
            self.tracks, is_cut_off(self.boxes(), *size).tolist(), strict=True
        ):
            track.is_at_edge = at_edge
        news = self._changes(self.tracks, needed) + self._announce(needed)
        told = {event.track for event in news}
        displaced = [other for event in news for other in self._displaced_by(event.track)]
        news += self._changes([t for t in dict.fromkeys(displaced) if t not in told], needed)
        told = {event.track for event in news}
        events += self._end([track for track in self._gone() if track not in told], "unseen")
        if news:
            self._join_lines()
        return events + news

    def close(self, reason: Reason | None = None) -> list[TrackEvent[Track]]:
        self._time = -math.inf
        return self._end(self.tracks, reason)

    def boxes(self) -> Floats:
        """Where each of `tracks` is now."""
        return self._filters.boxes()

    def announced(self) -> tuple[list[Track], Floats]:
        """The words that have appeared and are not lost, and their boxes now."""
        rows = [row for row, track in enumerate(self.tracks) if track.id is not None]
        return [self.tracks[row] for row in rows], self.boxes()[rows]

    def _is_quiet(self, spotted: FrameReadings, time: float) -> bool:
        """Whether a still scene has carried the same readings for so long that all is decided."""
        readings, before = spotted.readings, self._readings
        self._readings = tuple(readings)
        same = len(readings) == len(before) and all(map(is_, readings, before))
        if not same or spotted.camera.matrix is not None or self._time == -math.inf:
            self._same_since = time
        return (
            time - self._same_since > UNSEEN_SECONDS
            and not spotted.camera.cut
            and all((t.confirmed_time if t.id else t.last_time) == self._time for t in self.tracks)
            and all(reading.carried for reading in readings)
        )

    def _see(self, spotted: FrameReadings, picture: Picture) -> None:
        """Gives each reading to a track, or to a new one."""
        expected = self.boxes()
        readings = split_as_tracked(spotted.readings, self.tracks, expected)
        boxes, size = boxes_in(readings), picture.stamp[-2:]
        rows, columns = self._match(readings, boxes, expected, max(size))
        known = len(rows)
        fresh = self._left_over(readings, boxes, expected, rows, columns)
        if fresh:
            self.tracks += [Track(readings[index], self._time) for index in fresh]
            self._filters.add(boxes[fresh])
            rows = np.append(rows, np.arange(len(expected), len(self.tracks)))
            columns, expected = np.append(columns, fresh), self.boxes()
        tracks = [self.tracks[row] for row in rows.tolist()]
        readings, boxes = [readings[index] for index in columns.tolist()], boxes[columns]
        places, weights = expected.copy(), np.ones(len(rows), np.float32)
        places[rows] = boxes
        partial = [i for i, track in enumerate(tracks) if not track.takes_shape_of(readings[i])]
        if partial:
            places[rows[partial]] = whole_boxes(boxes[partial], expected[rows[partial]])
            lengths = np.sort([boxes[partial, 2], expected[rows[partial], 2]], axis=0)
            told = np.array([tracks[index].id is not None for index in partial])
            stays = told & self._filters.are_standing()[rows[partial]]
            weights[partial] = ~stays * lengths[0] / lengths[1]
        self._look(spotted, picture, dict(zip(rows.tolist(), readings, strict=True)), places)
        cut_off = is_cut_off(boxes, *size).tolist()
        for track, reading, cut in zip(tracks, readings, cut_off, strict=True):
            track.see(reading, self._time, cut)
        self._filters.update(rows[:known], places[rows[:known]], weights[:known])

    def _match(
        self, readings: Sequence[Reading], boxes: Floats, places: Floats, side: int
    ) -> tuple[Indices, Indices]:
        expected = Expected(
            places,
            self._filters.spreads(),
            [track.text for track in self.tracks],
            np.array([track.sightings == 1 for track in self.tracks], bool),
            [track.id is not None for track in self.tracks],
        )
        return match(expected, readings, boxes, side)

    def _left_over(
        self,
        readings: Sequence[Reading],
        boxes: Floats,
        places: Floats,
        rows: Indices,
        columns: Indices,
    ) -> list[int]:
        """The readings that start a track. A word that is read in pieces, or run together with its
        neighbour, is borne out by that, and its pieces start none."""
        self.unclaimed = []
        if len(rows) == len(readings) == len(places):
            return []
        owners = dict(zip(columns.tolist(), rows.tolist(), strict=True))
        taken = set(owners)
        for row, column in np.argwhere(overlaps(places, boxes) > DOUBLE_OVERLAP).tolist():
            track, key = self.tracks[row], key_of(readings[column].text)
            if column in owners:
                owner = self.tracks[owners[column]]
                fits = track is not owner and key != owner.key and is_piece(track.key, key)
            else:
                fits = is_piece(key, track.key)
            if fits and track.has_pieces():
                track.last_time = track.confirmed_time = self._time
                taken.add(column)
        left = {index: reading for index, reading in enumerate(readings) if index not in taken}
        self.unclaimed = [r for r in left.values() if r.confidence < START_CONFIDENCE]
        return [index for index, r in left.items() if r.confidence >= START_CONFIDENCE]

    def _look(
        self, spotted: FrameReadings, picture: Picture, read: dict[int, Reading], places: Floats
    ) -> None:
        """Finds out which words are covered, of those that were read or searched for just now."""
        rows = [
            row
            for row in range(len(places))
            if (not read[row].carried if row in read else spotted.searched)
        ]
        if not rows:
            return
        doubted: list[tuple[Track, Floats, Floats]] = []
        for row, now in zip(rows, surroundings_of(picture.rgb(), places[rows]), strict=True):
            track, reading = self.tracks[row], read.get(row)
            if (
                reading
                and len(key_of(reading.text)) >= len(track.key)
                and reading.confidence >= SURE_AFTER_WAIT
            ):
                track.surroundings, track.is_covered = now, False
            elif track.surroundings is not None:
                doubted.append((track, track.surroundings, now))
        if doubted:
            tracks, before, after = zip(*doubted, strict=True)
            covered = are_covered(np.array(before), np.array(after)).tolist()
            for track, is_covered in zip(tracks, covered, strict=True):
                track.is_covered = is_covered

    def _gone(self) -> list[Track]:
        if all(
            track.confirmed_time == self._time and not track.is_covered for track in self.tracks
        ):
            return []
        gone, standing = [], self._filters.are_standing().tolist()
        for row, track in enumerate(self.tracks):
            stays = standing[row] and not track.is_at_edge
            if track.is_gone(self._time, stays):
                gone.append(track)
            elif stays and track.is_covered:
                self._filters.hold(row)
        return gone

    def _end(self, ended: list[Track], reason: Reason | None = None) -> list[TrackEvent[Track]]:
        events = [
            TrackEvent("lost", track, reason=reason) for track in ended if track.id is not None
        ]
        if ended:
            gone = set(ended)
            for track in gone:
                track.neighbours = ()  # or the dead would keep each other in memory
            rows = [row for row, track in enumerate(self.tracks) if track not in gone]
            self.tracks = [self.tracks[row] for row in rows]
            self._filters.keep(rows)
        return events

    def _changes(self, tracks: list[Track], needed: int) -> list[TrackEvent[Track]]:
        events = []
        for track in tracks:
            if (previous := track.settle(self._time, needed)) is not None:
                self._filters.reset(self.tracks.index(track), track.last_box)
                events += [TrackEvent("changed", track, previous)] if track.id else []
        return events

    def _announce(self, needed: int) -> list[TrackEvent[Track]]:
        events, doubles = [], []
        for track in self.tracks:
            if track.id or not track.is_trustworthy(self._time, needed):
                continue
            others = self._sharing(track)
            if any((is_double if o.id else is_piece)(track.key, o.key) for o in others):
                doubles.append(track)
            elif (row := self._hidden_as(track)) is not None:
                self._filters.reset(row, track.last_box)
                doubles.append(track)
            elif track.confidence >= SURE_AT_ONCE or not any(o.id and o.is_covered for o in others):
                track.id = next(self._ids)
                events.append(TrackEvent("appeared", track))
        self._end(doubles)  # or they would take their word's readings
        return events

    def _hidden_as(self, track: Track) -> int | None:
        """The row of a covered word that has come out again away from where it was expected."""
        for row, other in enumerate(self.tracks):
            is_hidden = other.id and other.last_time < track.first_time and other.was_covered_over()
            if is_hidden and other.key == track.key:
                x, y, length, height, _ = self.boxes()[row].tolist()
                if math.dist((x, y), track.last_box[:2]) < length + MIN_REACH * height:
                    return row
        return None

    def _sharing(self, track: Track) -> list[Track]:
        """The words in the same place that are announced, or soon will be."""
        boxes = self.boxes()
        shares = overlaps(boxes[[self.tracks.index(track)]], boxes)[0] > DOUBLE_OVERLAP
        return [
            other
            for other in compress(self.tracks, shares)
            if other.has_pieces() and other is not track
        ]

    def _displaced_by(self, track: Track) -> list[Track]:
        """A new text ends its own pieces and the words that it has overwritten. Returns the
        latter, since one may have a new text of its own."""
        overwritten = []
        for other in (each for each in self._sharing(track) if each.id):
            if is_piece(other.key, track.key):
                other.give_up()
            elif other.is_in_doubt(self._time):
                other.give_up()
                overwritten.append(other)
        return overwritten

    def _join_lines(self) -> None:
        """Gives each word its line. Neighbours count even if a frame short of being announced."""
        rows = [
            row
            for row, track in enumerate(self.tracks)
            if track.id is not None
            or (track.last_time == self._time and track.confidence >= NEIGHBOUR_CONFIDENCE)
        ]
        for chain in chains_of(self._filters.boxes()[rows]):
            tracks = [self.tracks[rows[index]] for index in chain]
            tracks = [tracks[index] for index in reading_order([track.text for track in tracks])]
            line = " ".join(track.text for track in tracks)
            for track in tracks:
                track.line, track.neighbours = line, tracks
