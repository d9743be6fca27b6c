"""The workers of a Ray cluster. Ray places the files, and retries those of a lost worker."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from streamspot.archive.job import ATTEMPTS, WORKERS_PER_GPU, Job, Result
from streamspot.archive.walk import VideoOnDisk
from streamspot.errors import StreamspotError, UsageError, cause_of
from streamspot.extras import needing

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
with needing("cluster", "a cluster"):
    import ray
    from ray.exceptions import NodeDiedError, OutOfMemoryError, RayError, WorkerCrashedError

log = logging.getLogger(__name__)

CONNECT_SECONDS, RESIZE_SECONDS = 5.0, 10.0
# Files that Ray holds at a time. More than it can run, so that an autoscaler sees the demand.
FILES_PER_CORE, MIN_FILES = 4, 64


class ClusterWorkers:
    def __init__(self, job: Job, address: str) -> None:
        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            _connect(address)
        on_gpu = job.config.device == "cuda"
        config = replace(job.config, device="cuda" if on_gpu else "cpu")
        self._job = job._replace(config=config)
        self._read = ray.remote(
            num_cpus=1,
            num_gpus=1 / WORKERS_PER_GPU if on_gpu else 0,
            max_retries=ATTEMPTS - 1,
            max_calls=0,  # with a GPU, Ray's default is a new process for each call
        )(_read_file)
        self._running: dict[Any, VideoOnDisk] = {}
        self._room, self._resize_at = 0.0, 0.0
        if not ray.cluster_resources().get("GPU" if on_gpu else "CPU"):
            log.warning("the cluster has no %s; waiting for one", "GPU" if on_gpu else "CPU")

    def has_room(self) -> bool:
        if time.monotonic() >= self._resize_at:
            self._room = max(MIN_FILES, FILES_PER_CORE * ray.cluster_resources().get("CPU", 0))
            self._resize_at = time.monotonic() + RESIZE_SECONDS
        return len(self._running) < self._room

    def submit(self, video: VideoOnDisk) -> None:
        self._running[self._read.remote(self._job, video)] = video

    def finished(self, seconds: float) -> Iterator[Result]:
        tasks = list(self._running)
        ray.wait(tasks, timeout=seconds)
        for task in ray.wait(tasks, num_returns=len(tasks), timeout=0)[0]:
            video = self._running.pop(task)
            try:
                answer = ray.get(task)
            except (WorkerCrashedError, NodeDiedError, OutOfMemoryError) as error:
                answer = Result.failed(video, f"Ray gave up on it ({type(error).__name__})")
            except RayError as error:  # its text is a traceback
                cause = str(error).strip().splitlines()[-1]
                raise StreamspotError(f"a worker of the cluster failed: {cause}") from None
            if isinstance(answer, StreamspotError):
                raise answer
            yield answer

    def close(self) -> None:
        if self._owns_connection:
            ray.shutdown()
        else:
            for task in self._running:
                ray.cancel(task)


def _read_file(job: Job, video: VideoOnDisk) -> Result | StreamspotError:
    from streamspot.archive.reading import read_file

    try:
        return read_file(job, video, threads=1)
    except StreamspotError as error:
        return error


def _connect(address: str) -> None:
    if address != "auto":
        _check_reachable(address)
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError, RayError) as error:
        raise StreamspotError(f"{address}: cannot join the cluster: {cause_of(error)}") from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray has put its own there


def _check_reachable(address: str) -> None:
    """Ray would try for minutes, and takes some names as an order to start a new cluster."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise UsageError(f"a cluster's address is HOST:PORT or auto, not {address!r}")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise StreamspotError(f"{address}: no Ray cluster answers ({cause_of(error)})") from None
