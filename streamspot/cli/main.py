"""Parses the command line, runs the command, and turns errors into one line and an exit code."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from streamspot.cli.arguments import make_parser
from streamspot.cli.console import LogHandler
from streamspot.errors import StreamspotError, UsageError, cause_of

log = logging.getLogger("streamspot")


def main(argv: Sequence[str] | None = None) -> int:
    # One thread budget: the network's runtime has the cores, and other pools would only spin.
    for pool in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(pool, "1")
    # The libraries load many lasting objects, and each full collection would walk them all.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    arguments = make_parser().parse_args(argv)
    log.handlers, log.propagate = [LogHandler()], False
    log.setLevel(logging.DEBUG if arguments.verbose else logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Each command imports only what it needs.
        module, _, function = arguments.handler.partition(":")
        return int(getattr(import_module(f"streamspot.cli.{module}"), function)(arguments))
    except KeyboardInterrupt:
        return 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except StreamspotError as error:
        log.error("%s", error)
        return 2 if isinstance(error, UsageError) else 1
    except (OSError, MemoryError) as error:
        place = getattr(error, "filename", None)
        log.error("%s%s", f"{place}: " if place else "", cause_of(error))
        return 1
