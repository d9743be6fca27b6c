"""Ctrl-C and SIGTERM as a request for a clean stop."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)
IMPATIENT = 3  # `timeout` and some shells send one signal twice


@contextmanager
def on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `stop`. Several more end the process at once."""
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        if len(received) >= IMPATIENT:
            os._exit(1)
        # On a thread, since the interrupted code may hold a lock that `stop` needs.
        threading.Thread(target=stop, daemon=True).start()

    previous = [signal.signal(number, handle) for number in SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(SIGNALS, previous, strict=True):
            signal.signal(number, signal.SIG_IGN if received else handler)
