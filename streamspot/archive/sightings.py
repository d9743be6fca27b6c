"""Turns a file's reports into rows: one for each sign, and another when its text is replaced."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from streamspot.archive.format import Row
from streamspot.archive.keys import search_bits, search_key
from streamspot.geometry import Pixels
from streamspot.messages import Event, Lost, Quad
from streamspot.outputs.files.crops import upright_crop
from streamspot.outputs.output import Report
from streamspot.sources.frame import Picture
from streamspot.text import plain

CROP_WIDTH, CROP_HEIGHT, CROP_QUALITY = 256, 96, 70  # the sides are upper limits


@dataclass
class _Sighting:
    event: Event  # that gave the text
    first_time: float
    last_time: float
    confidence: float
    quad: Quad
    crop: Pixels | None = None


class Sightings:
    """Holds only the signs in view."""

    def __init__(self, path: str, recorded_at: int | None) -> None:
        self._path, self._recorded_at = path, recorded_at
        self._current: dict[int, _Sighting] = {}
        # A sign's first text waits for its `lost`, which tells when the sign came into view.
        self._first: dict[int, _Sighting] = {}

    def update(self, report: Report, picture: Picture | None) -> Iterator[Row]:
        for event in report.events:
            if isinstance(event, Lost):
                yield from self._lose(event)
            else:
                yield from self._tell(event)
                if event.id in report.late_crops:
                    self._current[event.id].crop = _shrunk(report.late_crops[event.id])
        for word in report.frame.words if report.frame else ():
            sighting = self._current[word.id]
            sighting.last_time = report.stamp.time
            sighting.confidence, sighting.quad = word.confidence, word.quad
        if picture:
            for number, box in report.clearer.items():
                self._current[number].crop = _shrunk(upright_crop(picture.rgb(), box))

    def _tell(self, event: Event) -> Iterator[Row]:
        before = self._current.get(event.id)
        if before and _completes(event.text, before.event.text):
            before.event, before.confidence, before.quad = event, event.confidence, event.quad
            return
        if before and before is not self._first[event.id]:
            yield self._row(before)
        sighting = _Sighting(event, event.time, event.time, event.confidence, event.quad)
        self._current[event.id] = sighting
        self._first.setdefault(event.id, sighting)

    def _lose(self, event: Lost) -> Iterator[Row]:
        first, last = self._first.pop(event.id), self._current.pop(event.id)
        last.event, last.confidence, last.quad = event, event.confidence, event.quad
        first.first_time, last.last_time = event.first_time, event.last_time
        last.first_time = min(last.first_time, last.last_time)
        yield from map(self._row, [last] if first is last else [first, last])

    def _row(self, sighting: _Sighting) -> Row:
        event, key, jpeg = sighting.event, search_key(sighting.event.text), b""
        if sighting.crop is not None:
            pixels = cv2.cvtColor(sighting.crop, cv2.COLOR_RGB2BGR)
            quality = [cv2.IMWRITE_JPEG_QUALITY, CROP_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
            jpeg = cv2.imencode(".jpg", pixels, quality)[1].tobytes()
        return Row(
            path=self._path,
            id=event.id,
            text=event.text,
            lines=event.lines or (event.text,),
            confidence=sighting.confidence,
            first_time=sighting.first_time,
            last_time=sighting.last_time,
            quad=sighting.quad,
            recorded_at=self._recorded_at,
            match=event.match.entry if event.match else None,
            label=event.match.label if event.match else None,
            bearing=event.bearing,
            crop=jpeg,
            search_key=key,
            search_bits=search_bits(key),
        )


def _completes(text: str, earlier: str) -> bool:
    """Whether it has all the earlier words in order, as when more of a sign comes into view."""
    words = map(plain, text.split())
    return all(plain(word) in words for word in earlier.split())


def _shrunk(crop: Pixels) -> Pixels:
    height, width = crop.shape[:2]
    scale = min(1, CROP_WIDTH / width, CROP_HEIGHT / height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(crop, size, interpolation=cv2.INTER_AREA))
