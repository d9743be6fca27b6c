"""Saves the clearest picture of each word."""

import threading
import time
from collections import deque
from pathlib import Path

import cv2
import numpy as np

from streamspot.errors import StreamspotError, cause_of
from streamspot.files import write_atomically
from streamspot.geometry import Floats, Pixels, quads_of
from streamspot.messages import Appeared, Lost
from streamspot.outputs.output import RETRY_SECONDS, UNSAVED_BYTES, Output, Report
from streamspot.sources.frame import SourceFrame
from streamspot.spotting.strip import regions_of


def crop_name(source: str, run: str, word: int) -> str:
    """The text stays out of it, since a scene chose that."""
    return f"{source}-{run}-{word}.jpg"


class CropSaver(Output):
    """A file is written when its word appears, so that it is there when `lost` names it. The
    clearest view replaces it then.

    Words are cut out as the frames pass, so it is crops that wait for the disk, not frames.
    """

    def __init__(self, folder: Path) -> None:
        self.label, self._folder = str(folder), folder
        self._best: dict[tuple[str, int], Pixels] = {}
        self._unsaved: deque[tuple[str, Pixels]] = deque()
        self._unsaved_bytes, self._lock = 0, threading.Lock()
        self._left_out = False
        self._retry_at = 0.0
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StreamspotError(f"{folder}: {cause_of(error)}") from error

    @property
    def is_behind(self) -> bool:
        return not self.error and self._unsaved_bytes > UNSAVED_BYTES // 4

    def note(self, report: Report, picture: SourceFrame | None) -> None:
        if picture:
            for word, box in report.clearer.items():
                self._best[report.source, word] = upright_crop(picture.rgb(), box)
        self._best |= {(report.source, word): crop for word, crop in report.late_crops.items()}
        for event in report.events:
            if isinstance(event, Appeared | Lost):
                take = self._best.pop if isinstance(event, Lost) else self._best.__getitem__
                self._keep(
                    crop_name(event.source, event.run, event.id), take((event.source, event.id))
                )

    def accepts(self, report: Report) -> bool:
        return False

    def tick(self) -> None:
        if (self._unsaved or self.error) and time.monotonic() >= self._retry_at:
            self._save()

    def close(self) -> None:
        if self._unsaved:
            self._save()

    def _keep(self, name: str, crop: Pixels) -> None:
        with self._lock:
            if self._unsaved_bytes < UNSAVED_BYTES:
                self._unsaved.append((name, crop))
                self._unsaved_bytes += crop.nbytes
            else:
                self._left_out = True

    def _save(self) -> None:
        try:
            for _ in range(len(self._unsaved)):
                name, crop = self._unsaved[0]
                jpeg = cv2.imencode(".jpg", cv2.cvtColor(crop, cv2.COLOR_RGB2BGR))[1]
                write_atomically(self._folder / name, jpeg.tobytes())
                with self._lock:
                    self._unsaved_bytes -= self._unsaved.popleft()[1].nbytes
        except OSError as error:
            self.error, self._retry_at = error, time.monotonic() + RETRY_SECONDS
        else:
            overflow = OSError("crops came faster than the disk took them, and some were left out")
            self.error = overflow if self._left_out else None
            self._left_out = False


def upright_crop(image: Pixels, box: Floats) -> Pixels:
    """A word and its margin, at the picture's own resolution."""
    region = regions_of(box[None])
    width, height = (max(1, round(side)) for side in region[0, 2:4].tolist())
    corners = np.array([[0, 0], [width, 0], [width, height]], np.float32)
    matrix = cv2.getAffineTransform(quads_of(region)[0, :3] - 0.5, corners - 0.5)
    return np.asarray(
        cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    )
