"""Worker processes on this machine.

In the standard library's pools, one crash fails or hangs every file in flight, and each worker
imports the caller's script again.
"""

import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from streamspot.archive.job import ATTEMPTS, WORKERS_PER_GPU, Job, Result
from streamspot.archive.walk import VideoOnDisk
from streamspot.cores import usable_cores
from streamspot.errors import StreamspotError

log = logging.getLogger(__name__)

COMMAND = [sys.executable, "-P", "-m", "streamspot.archive.worker"]
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class LocalWorkers:
    def __init__(self, job: Job, files: int, count: int | None) -> None:
        self._job, self._count = job, min(files, count or _usual_count(job))
        self._threads = max(1, usable_cores() // self._count)
        self._workers = [_Worker() for _ in range(self._count)]
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._pool = ThreadPoolExecutor(self._count, "worker")
        self._running: set[Future[Result]] = set()

    def has_room(self) -> bool:
        """Files wait in line, so that no worker idles while the index is being written."""
        return len(self._running) < 8 * self._count

    def submit(self, video: VideoOnDisk) -> None:
        self._running.add(self._pool.submit(self._read, video))

    def finished(self, seconds: float) -> Iterator[Result]:
        done, self._running = wait(self._running, seconds, FIRST_COMPLETED)
        return (future.result() for future in done)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._pool.shutdown()
        for worker in self._workers:
            worker.release()

    def _read(self, video: VideoOnDisk) -> Result:
        worker = self._idle.get()
        try:
            for _ in range(ATTEMPTS):
                if result := worker.call(self._job, video, self._threads):
                    return result
                log.warning("%s: its worker ended with status %s", video.path, worker.release())
            return Result.failed(video, f"its worker crashed {ATTEMPTS} times")
        finally:
            self._idle.put(worker)


class _Worker:
    """Starts its process when it has none."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._is_killed = threading.Lock(), False

    def call(self, *arguments: object) -> Result | None:
        """None if the process has died."""
        with self._lock:
            if not (self._process or self._is_killed):
                self._process = subprocess.Popen(
                    COMMAND,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=ONE_THREAD | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    start_new_session=True,  # Ctrl-C is for the run to act on
                )
        answer = None
        if (process := self._process) and process.stdin and process.stdout:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                pickle.dump(arguments, process.stdin)
                process.stdin.flush()
                answer = pickle.load(process.stdout)
        if isinstance(answer, StreamspotError):
            raise answer
        if self._is_killed:
            raise StreamspotError("the run has stopped")
        return answer

    def kill(self) -> None:
        with self._lock:
            self._is_killed = True
            if self._process:
                self._process.kill()

    def release(self) -> int | None:
        """Gives the exit status."""
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return None
        with suppress(OSError), process:
            process.kill()
        return process.wait()


def _usual_count(job: Job) -> int:
    """One for each core. Fewer share a GPU, on which each keeps its own copy of the model."""
    if usable_cores() > WORKERS_PER_GPU and job.config.device != "cpu":
        from streamspot.spotting.devices import require_cuda

        with suppress(StreamspotError):
            require_cuda()
            return WORKERS_PER_GPU
    return usable_cores()
