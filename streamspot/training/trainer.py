"""The training loop: a schedule in minutes, with checkpoints, progress and validation."""

import ctypes
import logging
import os
import platform
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

import torch

from streamspot.files import check_target
from streamspot.spotting.devices import Device, require_cuda, usable_cores
from streamspot.spotting.quantise import measure_ranges
from streamspot.spotting.search import Search
from streamspot.spotting.torch_engine import TorchEngine, fastest_precision
from streamspot.spotting.weights import Weights
from streamspot.training.chance import Chance
from streamspot.training.crops import CropMaker
from streamspot.training.lessons import Lessons, Outcome
from streamspot.training.photos import Photos
from streamspot.training.shards import Crop, Font, Photo, Record, WordList
from streamspot.training.state import TrainingState, checkpoint_of
from streamspot.training.texts import Texts
from streamspot.training.tiles import TileMaker
from streamspot.training.typeset import Typesetter
from streamspot.training.validation import validate

log = logging.getLogger(__name__)
T = TypeVar("T")

WARM_UP_STEPS, DECAY_SHARE = 100, 0.7
JOINT_FROM_STEP = 1500  # before this, the reader has nothing to teach the backbone
SAVE_SECONDS, REPORT_SECONDS, VALIDATE_SECONDS = 120, 60, 900
MAX_STEP_SECONDS = 20  # a longer step means that the process was paused
GPU_BATCH_SCALE = 8


def starting_weights(
    out: Path, start: Path | None, scratch: bool, overwrite: bool
) -> Weights | None:
    """An unfinished run's checkpoint, else the weights asked for, else the shipped ones."""
    checkpoint = checkpoint_of(out)
    if checkpoint.exists() and not overwrite:
        log.info("resuming from %s", checkpoint)
        return Weights.load(checkpoint)
    check_target(out, [], overwrite)
    return None if scratch else Weights.load(start)


def training_device(device: Device) -> torch.device:
    if device == "cuda":
        require_cuda()
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


class Trainer:
    def __init__(
        self,
        records: Sequence[Record],
        start: Weights | None,
        device: torch.device,
        threads: int | None = None,
    ) -> None:
        _keep_freed_memory()
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "4096")  # room for every batch shape's convolutions
        precision = fastest_precision(device)
        torch.manual_seed(0)
        self.threads = max(1, threads or usable_cores())
        self.batches: list[Future[Any]] = []
        self.state = TrainingState(start, device, precision)
        alphabet, seed = self.state.description.alphabet, 2 * self.state.description.trained.steps

        def of(kind: type[T]) -> list[T]:
            return [record for record in records if isinstance(record, kind)]

        self.held_out = [photo for photo in of(Photo) if photo.validation]
        photos = Photos([p for p in of(Photo) if not p.validation], of(Crop), alphabet, device)
        texts = Texts(of(WordList), [cutout.text for cutout in photos.cutouts], alphabet)
        typesetter = Typesetter(of(Font), texts, alphabet, device)
        log.info(
            "training on %s: %d photos, %d real words, %d fonts; %d photos held out",
            *(device, len(photos.scenes), len(photos.cutouts), len(of(Font)), len(self.held_out)),
        )
        self.lessons = Lessons(
            self.state.network,
            alphabet,
            CropMaker(typesetter, photos, Chance(seed, device)),
            TileMaker(typesetter, photos, Chance(seed + 1, device)),
            precision,
            GPU_BATCH_SCALE if device.type == "cuda" else 1,
        )

    def run(self, out: Path, minutes: float, stop: threading.Event) -> None:
        """Runs what is left of the schedule in `minutes`, or until `stop` is set."""
        state = self.state
        pace = (1 - state.progress) / (60 * minutes)
        self._save(out)  # an unwritable place should fail now
        recent: list[Outcome] = []
        elapsed = reported = saved = validated = 0.0
        # Two halves of a step side by side, on a thread each, beat two threads on one half.
        torch.set_num_threads(max(1, self.threads // 2))
        flush_denormals = partial(torch.set_flush_denormal, True)  # blur kernels are full of them
        with ThreadPoolExecutor(min(2, self.threads), initializer=flush_denormals) as pool:
            while state.progress < 1 and not stop.is_set():
                started = time.monotonic()
                recent += self._step(pool)
                seconds = min(time.monotonic() - started, MAX_STEP_SECONDS)
                elapsed += seconds
                state.progress += pace * seconds
                state.description.trained.minutes += seconds / 60
                if elapsed - reported >= min(REPORT_SECONDS, 6 * minutes):
                    self._report(recent, elapsed - reported, f"{elapsed / 60:.1f}/{minutes:g} min")
                    recent, reported = [], elapsed
                if elapsed - saved >= SAVE_SECONDS:
                    self._save(out)
                    saved = elapsed
                if elapsed - validated >= VALIDATE_SECONDS and state.progress < 0.97:
                    self._validate(out)
                    validated = elapsed
        self._save(out)
        if not stop.is_set():
            self._validate(out)

    def _step(self, pool: ThreadPoolExecutor) -> list[Outcome]:
        state, trained = self.state, self.state.description.trained
        lessons, joint = self.lessons, trained.steps >= JOINT_FROM_STEP
        tiles, crops = (batch.result() for batch in self.batches or self._order_batches(pool))
        halves = [
            pool.submit(lessons.spot_tiles, tiles[0], tiles[1], joint),
            pool.submit(lessons.read_crops, crops),
        ]
        # Whichever half ends first makes the next batches instead of waiting.
        self.batches = self._order_batches(pool)
        outcomes = [half.result() for half in halves]
        gradients = {}
        for index, parameter in enumerate(state.network.parameters()):
            parts = [part for o in outcomes if (part := o.gradients[index]) is not None]
            gradients[parameter] = (
                sum(parts[1:], parts[0]) if parts else torch.zeros_like(parameter)
            )
        warmth = (float(state.optimizers["reader"].state["steps"]) + 1) / WARM_UP_STEPS
        rate = min(1, warmth, (1 - state.progress) / DECAY_SHARE)
        _together(
            pool,
            [
                partial(optimizer.step, [gradients[p] for p in optimizer.parameters.values()], rate)
                for optimizer in state.optimizers.values()
            ],
        )
        trained.steps += 1
        trained.words += sum(outcome.words for outcome in outcomes)
        trained.tiles += sum(outcome.tiles for outcome in outcomes)
        state.update_average()
        return [Outcome([], o.losses, o.words, o.tiles) for o in outcomes]

    def _save(self, out: Path) -> None:
        """With ranges for 8 bits that were measured on these very weights."""
        average = self.state.average.eval()
        with torch.no_grad():
            ranges = measure_ranges(average, partial(self.lessons.show_samples, average))
        self.state.description.ranges = ranges
        self.state.save(out)

    def _order_batches(self, pool: ThreadPoolExecutor) -> list[Future[Any]]:
        return [pool.submit(self.lessons.next_tiles), pool.submit(self.lessons.next_crops)]

    def _report(self, outcomes: list[Outcome], seconds: float, place: str) -> None:
        losses = defaultdict(list)
        for outcome in outcomes:
            for name, loss in outcome.losses.items():
                losses[name].append(loss)
        log.info(
            "%s, step %d: %.0f words/s, %.0f tiles/s; losses: %s",
            place,
            self.state.description.trained.steps,
            sum(outcome.words for outcome in outcomes) / seconds,
            sum(outcome.tiles for outcome in outcomes) / seconds,
            ", ".join(f"{name} {fmean(values):.3f}" for name, values in losses.items()),
        )

    def _validate(self, out: Path) -> None:
        if not self.held_out:
            return
        weights, training_threads = self.state.weights(out), torch.get_num_threads()
        torch.set_num_threads(self.threads)
        result = validate(Search(TorchEngine(weights), weights.description), self.held_out)
        torch.set_num_threads(training_threads)
        self.state.description.calibration = result.calibration
        self._save(out)
        detection, end_to_end = result.tally.detection()["f"], result.tally.end_to_end()["f"]
        log.info("validation: detection F %.1f, end-to-end F %.1f", detection, end_to_end)


def _together(pool: ThreadPoolExecutor, jobs: Sequence[Callable[[], T]]) -> list[T]:
    return [future.result() for future in [pool.submit(job) for job in jobs]]


def _keep_freed_memory() -> None:
    """glibc hands large blocks back after each step, and faulting them in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_max = -1, -2, -4
        for option, value in ((trim_threshold, 2**31 - 1), (top_pad, 1 << 26), (mmap_max, 0)):
            ctypes.CDLL(None).mallopt(option, value)
