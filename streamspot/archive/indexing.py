"""`streamspot.index`: reads the videos that an index does not have yet."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from streamspot.archive.catalog import Catalog
from streamspot.archive.database import index_folder
from streamspot.archive.format import SCRATCH, IndexedFile, parts_in, stored_path
from streamspot.archive.job import Job, Result, Workers, config_for, manifest_for
from streamspot.archive.lock import locked
from streamspot.archive.manifest import Manifest
from streamspot.archive.processes import LocalWorkers
from streamspot.archive.progress import Meter, Progress
from streamspot.archive.store import Store
from streamspot.archive.walk import one_name, videos_at
from streamspot.errors import StreamspotError, UsageError, cause_of

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25


@dataclass
class Summary:
    """What one run did."""

    files: int = 0  # that it read
    video_seconds: float = 0.0
    rows: int = 0
    unchanged: int = 0  # files that the index had already
    failures: dict[str, str] = field(default_factory=dict)  # causes, by path
    finished: bool = False


def index(
    *paths: str | os.PathLike[str],
    out: str | Path,
    cluster: str | None = None,
    workers: int | None = None,
    config: str | Path | None = None,
    on_file: Callable[[IndexedFile], None] = lambda _: None,
    on_progress: Callable[[Progress], None] = lambda _: None,
    stop: threading.Event | None = None,
    **options: Any,
) -> Summary:
    """Stores the signs of the new and changed videos under `paths` in the folder `out`.

    `options` are those of `run` for what to look for. `on_file` is called once a file is stored.
    A broken file does not raise: it is logged, and listed in the summary's `failures`.
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise UsageError("give one or more folders or videos, each as an argument")
    if workers is not None and (cluster or workers < 1):
        raise UsageError("workers must be 1 or more, and a cluster takes no such number")
    run = _Run(index_folder(out), stop or threading.Event(), on_file, on_progress)
    chosen = config_for(config, options)
    roots, manifest = list(map(one_name, paths)), manifest_for(chosen)
    try:
        with closing(Catalog()) as catalog:
            for root in roots:
                catalog.add_found(videos_at(root, run.complain))
            if not catalog.amount_left()[0]:
                run.summary.finished = True
                return run.summary
            with locked(run.folder, run.stop) as is_locked:
                if is_locked:
                    job = Job(chosen, manifest.weights, run.folder / SCRATCH)
                    run.update(catalog, manifest, roots, partial(_workers, job, cluster, workers))
    except OSError as error:
        raise StreamspotError(f"{error.filename or run.folder}: {cause_of(error)}") from None
    return run.summary


@dataclass
class _Run:
    folder: Path
    stop: threading.Event
    on_file: Callable[[IndexedFile], None]
    on_progress: Callable[[Progress], None]
    summary: Summary = field(default_factory=Summary)
    _last_logged: dict[int, str] = field(default_factory=dict)  # by level

    def complain(self, path: str | Path, cause: str) -> None:
        if self.summary.failures.setdefault(stored_path(path), cause) is cause:
            log.error("%s: %s", stored_path(path), cause)

    def update(
        self, catalog: Catalog, wanted: Manifest, roots: list[Path], start: Callable[[int], Workers]
    ) -> None:
        """`start` gives the workers for so many files."""
        manifest = Manifest.read(self.folder) if parts_in(self.folder) else wanted
        with closing(Store(self.folder, catalog)) as store:
            if not catalog.has_results():  # a first try with a wrong option binds nobody
                manifest = wanted
            if differences := manifest.differences(wanted):
                raise UsageError(
                    f"{self.folder}: the index was made with other options ({differences}); "
                    "give the same, or name another folder"
                )
            for path, error in catalog.done():
                self.summary.unchanged += 1
                if error:
                    self.complain(path, error)
            files, size = catalog.amount_left()
            if files:
                manifest.begin(roots)
                manifest.write(self.folder)
                try:
                    with closing(start(files)) as workers:
                        self._read(catalog, workers, store, Meter(store.scratch, files, size))
                finally:
                    self._commit(store)
        self.summary.finished = self.summary.files == files
        if self.summary.finished and manifest.unfinished:
            manifest.finish(roots)
            manifest.write(self.folder)

    def _read(self, catalog: Catalog, workers: Workers, store: Store, meter: Meter) -> None:
        videos, running, shown_at = catalog.left(), 0, 0.0
        while not self.stop.is_set():
            while workers.has_room() and (video := next(videos, None)):
                workers.submit(video)
                running += 1
            if not running or time.monotonic() - shown_at >= 1:
                self.on_progress(meter.progress())
                shown_at = time.monotonic()
            if not running:
                return
            for result in workers.finished(TICK_SECONDS):
                running -= 1
                self._show_log(result)
                store.add(result)
                meter.add(result.file)
            if store.is_due:
                self._commit(store)

    def _commit(self, store: Store) -> None:
        for file in store.commit():
            self.summary.files += 1
            self.summary.video_seconds += file.seconds
            self.summary.rows += file.rows
            if file.error:
                self.complain(file.path, file.error)
            self.on_file(file)

    def _show_log(self, result: Result) -> None:
        """Every worker says the same of its device, and of a zone."""
        for level, line in result.log:
            if self._last_logged.get(level) != line:
                self._last_logged[level] = line
                log.log(level, "%s", line)


def _workers(job: Job, cluster: str | None, count: int | None, files: int) -> Workers:
    if cluster is None:
        return LocalWorkers(job, files, count)
    from streamspot.archive.cluster import ClusterWorkers

    return ClusterWorkers(job, cluster)
