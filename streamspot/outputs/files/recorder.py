"""An annotated recording of one source, in one file or in segments."""

import logging
import math
from collections import deque
from pathlib import Path

import cv2
import numpy as np

from streamspot.geometry import Pixels
from streamspot.messages import TrackedWord
from streamspot.outputs.files.labels import LabelLayout
from streamspot.outputs.files.overlay import draw_words
from streamspot.outputs.files.paths import first_path, new_path_beside
from streamspot.outputs.files.sound import Sound
from streamspot.outputs.files.video_file import VideoFile
from streamspot.outputs.output import RETRY_SECONDS, Output, Report
from streamspot.sources.frame import SourceFrame

log = logging.getLogger(__name__)

LONGEST_GAP = 6 * 3600  # seconds; MP4 cannot show one frame for over 2**31 ticks
PROOF_SECONDS = 1.0  # by then a fragment has reached the disk


class Recorder(Output):
    """After a failed write, or a gap that MP4 cannot hold, it goes on in a new file."""

    needs_pictures, needs_events = True, False

    def __init__(
        self,
        path: Path,
        source: str,
        segment_seconds: float | None = None,
        audio_from: Path | None = None,
        overwrite: bool = False,
    ) -> None:
        self.label, self._path, self._source = str(path), path, source
        self._segment_seconds = segment_seconds or math.inf
        self._overwrite = overwrite
        self._sound, self._layout = Sound(audio_from), LabelLayout()
        self._file: VideoFile | None = None
        self._retry_at = -math.inf

    def accepts(self, report: Report) -> bool:
        return report.source == self._source and report.frame is not None

    def write(self, report: Report, picture: SourceFrame | None) -> None:
        assert picture and report.frame
        time = report.stamp.time
        if time < self._retry_at:
            return
        try:
            if self._file and (
                time - self._file.start >= self._segment_seconds - 1e-4
                or time - self._file.end > LONGEST_GAP
            ):
                self._finish(self._file, time)
            file = self._file = self._file or self._new_file(report)
            file.add_sound(self._sound.until(time))
            file.add(_annotated(picture.rgb(), report.frame.words, file.size, self._layout), time)
        except OSError as error:
            self._abandon(error)
            self._retry_at = time + RETRY_SECONDS
        else:
            if time - file.start > PROOF_SECONDS:
                self.error = None

    def close(self) -> None:
        try:
            if self._file:
                self._finish(self._file, self._file.end)
        except OSError as error:
            self._abandon(error)
        finally:
            self._sound.close()

    def _new_file(self, report: Report) -> VideoFile:
        stamp = report.stamp
        if self._segment_seconds < math.inf:
            path = new_path_beside(self._path)
        else:
            path = first_path(self._path, self._overwrite, report.live)
            self._overwrite = False
            if path != self._path and not self.error:
                log.info("%s is kept; recording to %s", self._path, path)
        if self.error:
            deque(self._sound.until(stamp.time), maxlen=0)
        return VideoFile(path, (stamp.width, stamp.height), stamp.time, self._sound.exists)

    def _finish(self, file: VideoFile, end: float) -> None:
        file.add_sound(self._sound.until(end))
        file.close()
        self._file = self.error = None

    def _abandon(self, error: OSError) -> None:
        file, self._file, self.error = self._file, None, error
        if file:
            file.abandon()


def _annotated(
    image: Pixels, words: list[TrackedWord], size: tuple[int, int], layout: LabelLayout
) -> Pixels:
    """A copy at the recording's size. A source that changes its shape gets black bars."""
    (width, height), scale = size, 1.0
    if not (0 <= width - image.shape[1] <= 1 and 0 <= height - image.shape[0] <= 1):
        scale = min(width / image.shape[1], height / image.shape[0])
        fitted = max(1, int(image.shape[1] * scale)), max(1, int(image.shape[0] * scale))
        image = np.asarray(cv2.resize(image, fitted, interpolation=cv2.INTER_AREA))
    top, left = (height - image.shape[0]) // 2, (width - image.shape[1]) // 2
    canvas = np.zeros((height, width, 3), np.uint8)
    canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    draw_words(canvas, words, scale, (left, top), layout)
    return canvas
