"""`streamspot index`."""

import logging
import sys
import threading
import time
from argparse import Namespace
from contextlib import closing, redirect_stdout, suppress
from functools import partial
from typing import TextIO

from tqdm import tqdm

from streamspot.archive import indexing
from streamspot.archive.format import IndexedFile
from streamspot.archive.hits import clock
from streamspot.archive.job import OPTIONS
from streamspot.archive.progress import Progress
from streamspot.cli.signals import on_interrupt
from streamspot.messages import encode

log = logging.getLogger(__name__)

INTERRUPTED = 130
LOG_SECONDS = 30


def index(arguments: Namespace) -> int:
    names = (*OPTIONS, "out", "cluster", "workers", "config")
    options = {name: getattr(arguments, name) for name in names}
    stop, options["on_file"] = threading.Event(), partial(_write, sys.stdout)
    # Ray prints its news to stdout.
    with on_interrupt(stop.set), closing(_Display()) as display, redirect_stdout(sys.stderr):
        summary = indexing.index(*arguments.paths, **options, on_progress=display.update, stop=stop)
    log.info(
        "files read: %d (%s), rows: %d, already indexed: %d, failed: %d",
        *(summary.files, _length(summary.video_seconds), summary.rows),
        *(summary.unchanged, len(summary.failures)),
    )
    if not summary.finished:
        log.error("stopped before the end; the same command does what is left")
        return INTERRUPTED
    return int(bool(summary.failures))


def _write(stdout: TextIO, file: IndexedFile) -> None:
    if not stdout.isatty():
        with suppress(BrokenPipeError):  # the index is the result, so the run goes on
            stdout.buffer.write(encode(file) + b"\n")
            stdout.flush()


class _Display:
    """A bar on a terminal, and elsewhere a line now and then."""

    def __init__(self) -> None:
        layout = "{desc} |{bar}| {percentage:.0f}%"
        self._bar = tqdm(total=1, bar_format=layout, disable=None, leave=False, delay=0.3)
        self._logged_at = time.monotonic()

    def update(self, progress: Progress) -> None:
        left = "?" if progress.seconds_left is None else clock(progress.seconds_left)
        files = f"{progress.files:,}/{progress.total_files:,} files"
        line = f"{files}, {_length(progress.video_seconds)}, {left} left"
        if not self._bar.disable:
            self._bar.set_description_str(line, refresh=False)
            self._bar.miniters = 0  # the time left moves even if the bar does not
            self._bar.update(progress.share - self._bar.n)
        elif time.monotonic() - self._logged_at >= LOG_SECONDS:
            self._logged_at = time.monotonic()
            log.info("%s", line)

    def close(self) -> None:
        self._bar.close()


def _length(seconds: float) -> str:
    return f"{seconds / 3600:,.{2 if seconds >= 360 else 4}f} hours of video"
