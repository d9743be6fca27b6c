"""Turns one source's readings into its numbered messages."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from streamspot import messages
from streamspot.geometry import Floats, Pixels, quad_points, quads_of
from streamspot.keyframes.video_spotter import FrameReadings
from streamspot.outputs.files.crops import crop_name, upright_crop
from streamspot.outputs.output import Report
from streamspot.sources.frame import Picture, Stamp
from streamspot.tracking.signs import SignTrack, SignTracker
from streamspot.tracking.track import Track
from streamspot.tracking.tracker import Tracker, TrackEvent
from streamspot.tracking.tuning import IN_VIEW_SECONDS
from streamspot.tracking.watchlist import Watchlist

Subject = Track | SignTrack  # what an event is about
Changes = Sequence[TrackEvent[Subject]]


def new_run() -> str:
    return uuid.uuid4().hex[:12]


class EventBuilder:
    def __init__(
        self,
        source: str,
        run: str,
        watchlist: Watchlist | None = None,
        calibration: str | Path | None = None,
        unit: messages.Unit = "word",
        unmatched: bool = False,
        crops: str | None = None,
        with_crops: bool = False,
    ) -> None:
        """With `unmatched`, what fits no entry of the watchlist is reported too. `crops` is the
        folder that `lost` names, and `with_crops` says whether anything cuts them."""
        self._report = Report(source, run, Stamp())
        self._tracker, self._watchlist, self._unmatched = Tracker(), watchlist, unmatched
        self._signs = SignTracker(self._tracker) if unit == "sign" else None
        self._events = self._frames = 0
        self._pictures: dict[float, Picture] = {}  # in which words were last seen, by time
        self._with_crops = with_crops
        self._crops = Path(crops).absolute() if crops else None
        self._matches: dict[Subject, tuple[messages.Match, ...]] = {}  # of those told so far
        self._tried: dict[Subject, tuple[object, ...]] = {}
        self._calibration = None
        if calibration:
            from streamspot.sources.calibration import Calibration

            self._calibration = Calibration(Path(calibration))

    def update(self, spotted: FrameReadings, picture: Picture) -> Report:
        stamp = picture.stamp
        self._report = report = replace(self._report, stamp=stamp)
        of_words = self._tracker.update(spotted, picture)
        changes: Changes = (
            self._signs.update(of_words, spotted, picture) if self._signs else of_words
        )
        tracks: Sequence[Subject]
        tracks, boxes = (self._signs or self._tracker).announced()
        if self._watchlist:
            changes = self._watched(self._watchlist, changes, tracks)
            told = [index for index, track in enumerate(tracks) if track in self._matches]
            tracks, boxes = [tracks[index] for index in told], boxes[told]
        words = self._words(tracks, boxes)
        recent = stamp.time - IN_VIEW_SECONDS
        in_view = [word for word, t in zip(words, tracks, strict=True) if t.last_time >= recent]
        frame = messages.Frame(**report.header(self._frames), words=in_view)
        self._frames += 1
        events = list(map(self._event, changes))
        fresh = {item.track for item in changes if item.kind != "lost"}
        late = self._late_crops(track for track in fresh if track.last_time < stamp.time)
        clearer = {
            track.id or 0: track.last_box
            for track in tracks
            if track.is_at_its_clearest(stamp.time) or (track in fresh and track.id not in late)
        }
        if self._with_crops:
            self._keep(picture)
        return Report(
            report.source,
            report.run,
            stamp,
            events,
            frame,
            words,
            clearer,
            self._events,
            late_crops=late,
        )

    def close(self, reason: messages.Reason = "ended", ended: bool = True) -> Report:
        """Loses every word. More frames may follow, as when a camera returns."""
        of_words = self._tracker.close()
        changes: Changes = self._signs.lose(of_words) if self._signs else of_words
        if self._watchlist:
            changes = self._watched(self._watchlist, changes, [])
        events = [self._event(item, reason) for item in changes]
        late = self._late_crops(item.track for item in changes if item.kind != "lost")
        self._pictures = {}
        return replace(
            self._report, events=events, events_so_far=self._events, ended=ended, late_crops=late
        )

    def _late_crops(self, gone: Iterable[Subject]) -> dict[int, Pixels]:
        """Of those that are told only when they are no longer seen, from their last frames."""
        crops = {}
        for track in gone if self._with_crops else ():
            time = min(self._pictures, key=lambda time: abs(time - track.last_time))
            crops[track.id or 0] = upright_crop(self._pictures[time].rgb(), track.last_box)
        return crops

    def _keep(self, picture: Picture) -> None:
        """For as long as a word that may yet be told was last seen in it."""
        words = [word for word in self._tracker.tracks if word.may_be_told()]
        times = {word.last_time for word in words + (self._signs.news() if self._signs else [])}
        self._pictures = {time: each for time, each in self._pictures.items() if time in times}
        self._pictures[picture.stamp.time] = picture

    def _watched(
        self, watchlist: Watchlist, changes: Changes, tracks: Sequence[Subject]
    ) -> Changes:
        """A word appears once it is on the watchlist, and is then followed until it is lost."""
        told = [item for item in changes if item.track in self._matches]
        endings = _brief_losses(changes)
        tracks = [*(item.track for item in endings), *tracks]
        tried, self._tried = self._tried, {}
        for track in tracks:
            words, places = track.context()
            clarity = [round(words[place].best.confidence, 1) for place in places]
            self._tried[track] = track.text, track.line, clarity
            if self._tried[track] != tried.get(track):
                matches = watchlist.matches(words, places)
                if (matches or self._unmatched) and track not in self._matches:
                    told.append(TrackEvent("appeared", track))
                # A phrase that has lost a word still explains why the others were reported.
                if matches or any(item.track is track for item in told):
                    self._matches[track] = matches
        return told + [item for item in endings if item.track in self._matches]

    def _words(self, tracks: Sequence[Subject], boxes: Floats) -> list[messages.TrackedWord]:
        stamp = self._report.stamp
        bearings: list[messages.Bearing | None] = [None] * len(tracks)
        if self._calibration:
            bearings = [*self._calibration.bearings(boxes[:, :2], stamp.width, stamp.height)]
        return [
            messages.TrackedWord(
                t.text,
                round(t.confidence, 3),
                quad,
                t.id or 0,
                t.line,
                next(iter(self._matches.get(t, ())), None),
                bearing,
                self._matches.get(t, ()),
                t.lines if isinstance(t, SignTrack) else (),
            )
            for t, quad, bearing in zip(tracks, quad_points(quads_of(boxes)), bearings, strict=True)
        ]

    def _event(
        self, change: TrackEvent[Subject], reason: messages.Reason | None = None
    ) -> messages.AnyEvent:
        track = change.track
        (word,) = self._words([track], np.array([track.last_box]))
        fields = self._report.header(self._events) | asdict(word)
        self._events += 1
        if change.kind == "appeared":
            return messages.Appeared(**fields)
        if change.kind == "changed":
            return messages.Changed(**fields, previous=change.previous)
        self._matches.pop(track, None)
        name = crop_name(self._report.source, self._report.run, word.id)
        return messages.Lost(
            **fields,
            first_time=track.first_time,
            last_time=track.last_time,
            reason=change.reason or reason,
            crop=str(self._crops / name) if self._crops else None,
        )


def _brief_losses(changes: Changes) -> list[TrackEvent[Subject]]:
    """A sign that has waited until a cut or the end appears and is lost at once."""
    new = {item.track for item in changes if item.kind == "appeared"}
    return [item for item in changes if item.kind == "lost" and item.track in new]
