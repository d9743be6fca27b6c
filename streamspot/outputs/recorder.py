"""An annotated recording of one source, in one file or in segments."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from streamspot.geometry import Pixels
from streamspot.messages import TrackedWord
from streamspot.outputs.output import Output, Report
from streamspot.outputs.overlay import draw_words
from streamspot.sources.frame import SourceFrame
from streamspot.sources.video import open_file

TIME_BASE = Fraction(1, 90_000)
# Fragments of half a second, each playable once written, so that a kill loses only the last.
MP4_OPTIONS = {
    "movflags": "frag_keyframe+empty_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
X264_OPTIONS = {"preset": "superfast", "tune": "zerolatency", "crf": "23", "g": "60"}
AUDIO_RATE = 48_000
BT601 = 6  # FFmpeg's number for the matrix that the conversion uses


class Recorder(Output):
    needs_pictures = may_skip = True

    def __init__(
        self, path: Path, source: str, segment_seconds: float | None, audio_from: Path | None
    ) -> None:
        self.label, self._path, self._source = str(path), path, source
        self._segment_seconds = segment_seconds
        self._sound = _Sound(audio_from) if audio_from else None
        self._file: VideoFile | None = None

    def accepts(self, report: Report) -> bool:
        return report.source == self._source and report.frame is not None

    def write(self, report: Report, picture: SourceFrame | None) -> None:
        assert picture and report.frame
        time = report.stamp.time
        if (
            self._file
            and self._segment_seconds
            and time - self._file.start >= self._segment_seconds - 1e-4
        ):
            finished, self._file = self._file, None
            self._finish(finished, time)
        if self._file is None:
            with_sound = bool(self._sound and self._sound.exists)
            size = report.stamp.width, report.stamp.height
            self._file = VideoFile(self._next_path(), size, time, with_sound)
        self._file.add_sound(self._sound.until(time) if self._sound else iter(()))
        self._file.add(_annotated(picture.rgb(), report.frame.words, self._file.size), time)

    def close(self) -> None:
        try:
            if self._file:
                self._finish(self._file, self._file.end)
        finally:
            if self._sound:
                self._sound.close()

    def _finish(self, file: "VideoFile", end: float) -> None:
        try:
            file.add_sound(self._sound.until(end) if self._sound else iter(()))
        finally:
            file.close()

    def _next_path(self) -> Path:
        if not self._segment_seconds:
            return self._path
        stem = f"{self._path.stem}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        paths = (self._path.with_stem(f"{stem}-{number:03}") for number in count())
        return next(path for path in paths if not path.exists())


class VideoFile:
    """H.264 in fragmented MP4, with each frame at its own time."""

    def __init__(
        self, path: Path, size: tuple[int, int], start: float = 0.0, with_sound: bool = False
    ) -> None:
        self.size = size[0] + size[0] % 2, size[1] + size[1] % 2  # 4:2:0 needs even sides
        self.start = self.end = start
        self._container = av.open(f"file:{path}", "w", "mp4", MP4_OPTIONS)
        self._video = self._container.add_stream("libx264", 30, X264_OPTIONS)
        self._video.width, self._video.height = self.size
        self._video.time_base = self._video.codec_context.time_base = TIME_BASE
        self._video.codec_context.colorspace = BT601
        self._audio = self._container.add_stream("aac", AUDIO_RATE) if with_sound else None
        self._reformatter = VideoReformatter()
        self._last_pts, self._step = -1, 3000
        self._samples = 0

    def add(self, image: Pixels, time: float) -> None:
        frame = av.VideoFrame.from_numpy_buffer(image, "rgb24")
        frame = self._reformatter.reformat(
            frame, format="yuv420p", dst_colorspace=Colorspace.ITU601, threads=1
        )
        pts = max(round((time - self.start) / TIME_BASE), self._last_pts + 1)
        self._step = pts - self._last_pts if pts else self._step
        frame.pts, frame.time_base, self._last_pts = pts, TIME_BASE, pts
        self.end = time + float(self._step * TIME_BASE)
        for packet in self._video.encode(frame):
            packet.duration = self._step
            self._container.mux(packet)

    def add_sound(self, sound: Iterator[tuple[float, av.AudioFrame]]) -> None:
        for time, frame in sound:
            assert self._audio
            due = round((time - self.start) * AUDIO_RATE)
            # Samples follow on each other, except across a real gap.
            self._samples = due if due - self._samples > AUDIO_RATE // 20 else self._samples
            frame.pts, frame.time_base = self._samples, Fraction(1, AUDIO_RATE)
            self._samples += frame.samples
            self._container.mux(self._audio.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._video.encode(None))
            if self._audio:
                self._container.mux(self._audio.encode(None))


class _Sound:
    """A file's audio, on the clock of its frames."""

    def __init__(self, path: Path) -> None:
        self._container = open_file(path)
        streams = self._container.streams
        self.exists = bool(streams.audio and streams.video and streams.audio[0].codec_context)
        self._frames = self._decoded() if self.exists else iter(())
        self._next = next(self._frames, None)

    def until(self, time: float) -> Iterator[tuple[float, av.AudioFrame]]:
        while self._next and self._next[0] < time:
            yield self._next
            self._next = next(self._frames, None)

    def close(self) -> None:
        self._container.close()

    def _decoded(self) -> Iterator[tuple[float, av.AudioFrame]]:
        video = self._container.streams.video[0]
        origin = float((video.start_time or 0) * (video.time_base or 0))
        resampler = av.AudioResampler("fltp", "stereo", AUDIO_RATE, 1024)
        # Damaged sound ends the sound, not the recording.
        with suppress(av.FFmpegError, ValueError):
            for decoded in self._container.decode(audio=0):
                for frame in resampler.resample(decoded):
                    if (frame.time or 0) >= origin - 0.01:
                        yield (frame.time or 0) - origin, frame


def _annotated(image: Pixels, words: list[TrackedWord], size: tuple[int, int]) -> Pixels:
    """A copy at the recording's size. A source that changes its shape gets black bars."""
    (width, height), scale = size, 1.0
    if not (0 <= width - image.shape[1] <= 1 and 0 <= height - image.shape[0] <= 1):
        scale = min(width / image.shape[1], height / image.shape[0])
        fitted = max(1, int(image.shape[1] * scale)), max(1, int(image.shape[0] * scale))
        image = np.asarray(cv2.resize(image, fitted, interpolation=cv2.INTER_AREA))
    top, left = (height - image.shape[0]) // 2, (width - image.shape[1]) // 2
    canvas = np.zeros((height, width, 3), np.uint8)
    canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    draw_words(canvas, words, scale, (left, top))
    return canvas
