"""Cuts a short clip around each hit."""

import hashlib
import logging
import math
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from streamspot.archive.format import path_on_disk, stored_path
from streamspot.archive.hits import Hit
from streamspot.errors import StreamspotError, cause_of
from streamspot.outputs.files.video_file import VideoFile
from streamspot.sources.clock import Clock
from streamspot.sources.frame import Converter, SourceFrame, Stamp
from streamspot.sources.orientation import Orientation
from streamspot.sources.settings import Flip
from streamspot.sources.video import INDEXED_FORMATS, Video, open_file

log = logging.getLogger(__name__)

MARGIN, LONGEST_VIEW = 2.0, 10.0  # seconds


def cut_clips(hits: list[Hit], folder: Path, flip: Flip | None) -> None:
    """Sets each hit's `clip`. A name stands for its content, so one that exists is kept."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StreamspotError(f"{folder}: {cause_of(error)}") from None
    for hit in hits:
        source = Path(path_on_disk(hit.path))
        # In whole seconds, so that signs which are in view together share a clip.
        start = max(0, math.floor(hit.first_time - MARGIN))
        end = math.ceil(min(hit.last_time, hit.first_time + LONGEST_VIEW) + MARGIN)
        try:
            content = repr((hit.path, source.stat().st_mtime_ns, start, end, flip))
            digest = hashlib.sha256(content.encode()).hexdigest()[:8]
            # The text stays out of the name, since a scene chose it.
            clip = folder / f"{source.stem[:50]}-{start}s-{digest}.mp4"
            if not clip.exists():
                _cut(source, clip, start, end, flip)
            hit.clip = stored_path(clip)
        except (StreamspotError, OSError, av.FFmpegError) as error:
            log.error("%s: no clip at %.1f s: %s", hit.path, hit.first_time, cause_of(error))


def _cut(source: Path, clip: Path, start: float, end: float, flip: Flip | None) -> None:
    partial, converter = clip.with_name(f".{uuid.uuid4().hex}"), Converter(VideoReformatter())
    output = None
    try:
        with ExitStack() as opened:
            video = opened.enter_context(closing(Video(open_file(source), threading.Event())))
            for seconds, picture in _pictures(video, start, end):
                orientation = Orientation.of(picture, flip)
                size = orientation.size(*video.shown_size(picture))
                if output is None:
                    output = opened.enter_context(closing(VideoFile(partial, size, seconds)))
                stamp = Stamp(0, seconds, None, *size)
                frame = SourceFrame(stamp, picture, converter, 0, False, orientation)
                output.add(frame.rgb(), seconds)
        if output is None:
            raise StreamspotError("the file has no frames there")
        partial.replace(clip)
    finally:
        partial.unlink(missing_ok=True)


def _pictures(video: Video, start: float, end: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """With the times that `Feed` gave them. A format without an index is read from its start."""
    clock, origin = Clock(), None
    clock.restart(video.frame_rate)
    may_seek = start > 0 and video.container.format.name.startswith(INDEXED_FORMATS)
    with suppress(StreamspotError):  # damage is told after the last picture, and is known
        for picture in video.pictures():
            if may_seek and picture.time is not None and picture.time_base:
                may_seek, origin = False, picture.time
                with suppress(av.FFmpegError):
                    target = int((origin + start) / picture.time_base)
                    video.container.seek(target, stream=video.stream)
            seconds = clock.tick(picture.time)
            if origin is not None and picture.time is not None:
                seconds = picture.time - origin
            if seconds > end:
                return
            if seconds >= start:
                yield seconds, picture
