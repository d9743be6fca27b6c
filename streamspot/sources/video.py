"""One opening of a file, stream or camera, decoded by PyAV."""

import math
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import av
from av.container import InputContainer

from streamspot.cores import usable_cores
from streamspot.errors import NO_ANSWER, StreamspotError, cause_of
from streamspot.sources.address import resembles_url
from streamspot.sources.clock import Backlog, Pacer, Stall
from streamspot.sources.damage import Damage, described
from streamspot.sources.fragments import Bridged, holes_in

MAX_FRAME_PIXELS = 8192 * 4608
# Formats whose header gives a length that can be relied on.
INDEXED_FORMATS = ("mov,", "matroska,", "avi")
TRUNCATION_SECONDS, MAX_THREADS = 0.25, 8
CAMERA_POLL, MAX_READ_ERRORS = 0.003, 100
# A live stream may open with a burst, but does not keep this speed for so much video.
TRIAL_SECONDS, FILE_SECONDS, FILE_SPEED, HIGH_RATE = 0.5, 20.0, 2.0, 60


class Body(Protocol):
    """Bytes that we fetch for FFmpeg. They end early if `error` is set."""

    error: StreamspotError | None

    def read(self, count: int) -> bytes: ...

    def close(self) -> None: ...


class Video:
    def __init__(
        self,
        container: InputContainer,
        stop: threading.Event,
        live: bool | None = False,
        timeout: float = math.inf,
        body: Body | None = None,
    ) -> None:
        """`live` is None where only the pace of the packets can tell."""
        self.container, self._stop, self._timeout, self._body = container, stop, timeout, body
        self._ahead: deque[av.Packet[Any]] = deque()
        self._damage: Damage | None = None
        self.duration = container.duration / av.time_base if container.duration else None
        self.is_snapshot = _is_still(container)
        try:
            self.stream = _video_stream(container, local=live is False and body is None)
            self.live = self.is_snapshot or (self._comes_slowly() if live is None else live)
        except StreamspotError:
            self.close()
            raise
        # FFmpeg shrinks a truncated AVI's duration to fit. A piped one has 2**30 for its length.
        if container.format.name == "avi" and 0 < self.stream.frames < 2**30:
            self.duration = float(self.stream.frames * (self.stream.time_base or 0))
        # Frame threads are faster, and each holds a frame back.
        self.stream.thread_type = "SLICE" if self.live else "AUTO"
        self.stream.thread_count = min(usable_cores(), MAX_THREADS)
        self.frame_rate = float(self.stream.average_rate or self.stream.guessed_rate or 0) or None
        self.skipped = 0
        self.epoch: float | None = None  # the camera's Unix time at timestamp zero
        self.pacer: Pacer | None = None
        self.delay = 0.0  # seconds for which a paced frame has been on the server
        self.blemishes = ""
        # MJPEG has no timestamps, and FFmpeg makes some up at 25 a second.
        jpeg = self.is_snapshot or "jpeg" in container.format.name
        self.has_timestamps = not (self.live and jpeg)

    @property
    def finished(self) -> bool:
        """Whether a live stream has said that it is over, as a playlist can."""
        return self.live and getattr(self._body, "finished", False)

    def pictures(self) -> Iterator[av.VideoFrame]:
        """Every picture that can be decoded. A damaged file raises after its last one."""
        return self._live_pictures() if self.live else self._file_pictures()

    def shown_size(self, picture: av.VideoFrame) -> tuple[int, int]:
        """Width and height with square pixels, before any turn."""
        aspect = self.stream.sample_aspect_ratio or 1
        width, height = max(1, round(picture.width * aspect)), picture.height
        _check_size(width, height)
        return width, height

    def close(self) -> None:
        self.container.close()
        if self._body:
            self._body.close()

    def _live_pictures(self) -> Iterator[av.VideoFrame]:
        backlog, stall, asked = Backlog(), Stall(), time.monotonic()
        for packet in self._packets():
            now = time.monotonic()
            # When a read fails, FFmpeg first hands over the old packet that its parser held.
            self._check_body()
            if now - asked >= self._timeout:
                raise StreamspotError(NO_ANSWER)
            if packet is None or packet.stream is not self.stream:
                continue
            is_old = False
            stamp = packet.pts if packet.dts is None else packet.dts
            if stamp is not None and self.has_timestamps:
                turn = float(stamp * packet.time_base)
                if self.pacer:
                    self._stop.wait(self.pacer.delay(turn, now, now - asked))
                    now = time.monotonic()
                else:
                    is_old = stall.is_old(turn, now - asked)
                if packet.pts is not None:
                    self._read_camera_clock(packet, float(packet.pts * packet.time_base))
                if backlog.should_skip(turn, packet.is_keyframe, now, now - asked):
                    self.skipped, asked = self.skipped + 1, now
                    continue
            pictures = self._decoded(packet)
            if is_old:  # decoded only because the next pictures build on it
                self.skipped += len(pictures)
            else:
                yield from pictures
            asked = time.monotonic()
        self._check_body()
        if self.finished or self.is_snapshot:
            yield from self._decoded(None)

    def _file_pictures(self) -> Iterator[av.VideoFrame]:
        damage = self._damage = Damage(
            self.container.format.name, self.frame_rate, self.container.name == Bridged.NAME
        )
        end, cut_short, errors, faults = 0.0, False, 0, []
        while True:
            try:
                for packet in self._packets():
                    if packet is None:
                        damage.suspect()
                        continue
                    if packet.pts is not None:
                        end = max(
                            end, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                        )
                    cut_short, errors = packet.is_corrupt, 0
                    damage.packet(packet, packet.stream is self.stream)
                    if packet.stream is self.stream:
                        yield from self._decoded(packet)
                break
            except StreamspotError as error:
                # Most demuxers find their place again.
                damage.suspect()
                if (errors := errors + 1) > MAX_READ_ERRORS:
                    faults.append(f"damaged after {end:.1f} s ({error})")
                    break
        yield from self._decoded(None)
        damage.finish()
        if self._body and self._body.error:
            faults.append(str(self._body.error))
        elif self.duration and self.container.format.name.startswith(INDEXED_FORMATS):
            slack = TRUNCATION_SECONDS + 1 / (self.frame_rate or 1)
            if cut_short or end < self.duration - slack:
                faults.append(f"the file is truncated at {end:.1f} s of {self.duration:.1f}")
        if damage.lost:
            faults.insert(0, f"damaged: frames are missing {described(damage.lost)}")
        if faults:
            raise StreamspotError("; ".join(faults))
        if damage.blemished:
            self.blemishes = f"the picture is damaged {described(damage.blemished)}"

    def _packets(self) -> Iterator["av.Packet[Any] | None"]:
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._demuxed()

    def _demuxed(self) -> Iterator["av.Packet[Any] | None"]:
        """None where FFmpeg has no packet yet: between a webcam's frames, or amid junk."""
        while not self._stop.is_set():
            try:
                yield from (packet for packet in self.container.demux() if packet.size)
                return
            except av.BlockingIOError:
                time.sleep(CAMERA_POLL)
                yield None
            except av.FFmpegError as error:
                self._check_body()
                raise StreamspotError(explained(error)) from None

    def _comes_slowly(self) -> bool:
        began = checked = time.monotonic()
        first, count, seconds, seconds_checked = None, 0, 0.0, 0.0
        for packet in self._demuxed():
            if packet is not None:
                self._ahead.append(packet)
            if packet is not None and packet.stream is self.stream:
                start = float((packet.pts or 0) * packet.time_base)
                first, count = start if first is None else first, count + 1
                # A bare H.264 stream has no timestamps, and a jump in them is no video.
                seconds = min(max(start - first, count / HIGH_RATE), count)
            if seconds > FILE_SECONDS:
                return False
            if (elapsed := time.monotonic() - checked) > TRIAL_SECONDS:
                if seconds - seconds_checked < FILE_SPEED * elapsed:
                    return True
                checked, seconds_checked = checked + elapsed, seconds
        self._check_body()
        return seconds < max(TRIAL_SECONDS, FILE_SPEED * (time.monotonic() - began))

    def _check_body(self) -> None:
        if self._body and self._body.error:
            raise self._body.error

    def _decoded(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        try:
            pictures = self.stream.decode(packet)
        except av.FFmpegError:
            self.skipped += 1  # a damaged packet; the next keyframe mends the picture
            if self._damage:
                self._damage.undecodable()
            return []
        for picture in pictures:
            picture.time_base = self.stream.time_base or picture.time_base
            if self._damage:
                self._damage.picture(picture)
        return pictures

    def _read_camera_clock(self, packet: "av.Packet[Any]", start: float) -> None:
        """FFmpeg passes on the latest RTCP sender report as a time in microseconds."""
        if packet.has_sidedata("prft"):
            self.epoch = (
                struct.unpack_from("q", bytes(packet.get_sidedata("prft")))[0] / 1e6 - start
            )


def open_file(path: Path) -> InputContainer:
    if not path.exists():
        hint = "; a URL begins with rtsp:// or http://" if resembles_url(str(path)) else ""
        raise StreamspotError(f"no such file{hint}")
    if path.is_dir():
        raise StreamspotError("a folder, not a video; `streamspot index` reads folders")
    if path.is_file() and not path.stat().st_size:
        raise StreamspotError("the file is empty")
    try:
        # With the prefix, a colon in the name is no protocol, and a playlist reaches no network.
        source = Bridged(path, holes) if path.is_file() and (holes := holes_in(path)) else None
        options = {"fflags": "+sortdts"}  # an AVI is read by its index, so a gap keeps its length
        return av.open(source or f"file:{path}", "r", None, options, metadata_errors="replace")
    except (av.InvalidDataError, av.EOFError) as error:
        with path.open("rb") as file:
            is_mp4 = file.read(8)[4:] == b"ftyp"
        cause = "the file is truncated: its index is missing" if is_mp4 else "not a video file"
        raise StreamspotError(cause) from error
    except (av.FFmpegError, OSError) as error:
        raise StreamspotError(cause_of(error)) from error


def explained(error: Exception) -> str:
    """Raise this unchained: the error's own text holds the URL, password and all."""
    if isinstance(error, av.ExitError | av.TimeoutError):
        return NO_ANSWER
    return cause_of(error) if isinstance(error, av.FFmpegError) else "this FFmpeg cannot open it"


def _is_still(container: InputContainer) -> bool:
    return container.format.name == "image2" or container.format.name.endswith("_pipe")


def _video_stream(container: InputContainer, local: bool) -> av.VideoStream:
    if local and _is_still(container):
        raise StreamspotError("a still image, not a video: use `streamspot spot`")
    cover = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover]
    if not streams or container.format.name == "tty":  # FFmpeg would play a text file as a terminal
        raise StreamspotError("not a video file" if local else "it has no video")
    if streams[0].codec_context is None:
        raise StreamspotError("its video codec is not supported")
    _check_size(streams[0].width, streams[0].height)
    return streams[0]


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise StreamspotError(f"frames of {width}x{height} are over the limit of 8192x4608")
