"""One run at a time writes to an index."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from streamspot.archive.format import LOCK, MANIFEST
from streamspot.errors import UsageError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25


@contextmanager
def locked(folder: Path, stop: threading.Event) -> Iterator[bool]:
    """Waits for another run, and gives False if stopped meanwhile. A kill frees the lock."""
    is_ours = any((folder / name).exists() for name in (MANIFEST, LOCK))
    if folder.exists() and not is_ours and (folder.is_file() or any(folder.glob("[!._]*"))):
        raise UsageError(f"{folder}: this is not an index; name a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock, patience = FileLock(folder / LOCK), 0.0
    while not (lock.is_locked or stop.is_set()):
        try:
            lock.acquire(patience)
        except Timeout:
            if not patience:
                log.info("%s: another run is writing to this index; waiting for it", folder)
            patience = POLL_SECONDS
    try:
        yield lock.is_locked
    finally:
        lock.release()
