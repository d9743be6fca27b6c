"""The training loop: a schedule in minutes, with checkpoints, progress and validation."""

import copy
import dataclasses
import logging
import os
import threading
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from pathlib import Path

import torch
from msgspec.structs import replace

from streamspot.cores import usable_cores
from streamspot.errors import UsageError
from streamspot.heap import keep_freed_memory
from streamspot.spotting.engines.plain_engine import PlainEngine, fastest_precision
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.models.architectures import build_network, load_network
from streamspot.spotting.models.network import Network
from streamspot.spotting.models.quantise import measure_ranges
from streamspot.spotting.weights import Description, Weights
from streamspot.training.data.dataset import FULL_TRAINING_PHOTOS, Dataset
from streamspot.training.data.photos import Photos
from streamspot.training.mixing import loader_config, objective_for
from streamspot.training.objectives.objective import Task, TaskResult
from streamspot.training.process_group import ProcessGroup
from streamspot.training.rates import is_settled, rates_for, scheduled
from streamspot.training.recipes import RECIPES, initialise
from streamspot.training.state import TrainingState, widened
from streamspot.training.validation import validate

log = logging.getLogger(__name__)

SAVE_SECONDS, REPORT_SECONDS, VALIDATE_SECONDS = 120, 60, 900
MAX_STEP_SECONDS = 20  # a longer step means that the process was paused
SETTLED_CROP_SCALE = 4  # a settled detector has little to learn, so a CPU's time goes to the reader


class Trainer:
    def __init__(
        self,
        dataset: Dataset,
        origin: Weights | Description,
        processes: ProcessGroup,
        threads: int | None = None,
        pretrained: bool = False,
    ) -> None:
        """`origin` is weights or a checkpoint to go on from, or describes a new network."""
        keep_freed_memory()
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "4096")  # room for every batch shape's convolutions
        torch.manual_seed(0)
        self.processes, self.held_out = processes, dataset.held_out
        self._held_out_crops = dataset.held_out_crops
        self.threads = max(1, threads or usable_cores() // processes.on_this_machine)
        self._ready: list[Future[Task]] = []
        device, alphabet = processes.device, dataset.alphabet
        photos = Photos(dataset.photos, dataset.crops, alphabet)
        self.state = state = _starting_state(origin, dataset, photos, device, pretrained)
        self.recipe = RECIPES[state.description.architecture]
        config = loader_config(device, self.recipe, self.threads)
        self.rates = rates_for(state, config.scale * processes.size)
        if state.fine_tuning or (is_settled(state) and config.scale == 1):
            state.keep_statistics()
            if not state.fine_tuning:
                config = dataclasses.replace(config, crop_scale=SETTLED_CROP_SCALE)
        if state.fine_tuning and not dataset.photos:  # drawn scenes would make it forget real ones
            state.network.detector.requires_grad_(False)
        log.info(
            "%s on %s: %d photos, %d real words, %d fonts; %d photos held out",
            *("fine-tuning" if state.fine_tuning else "training", device, len(dataset.photos)),
            *(len(photos.words), len(dataset.mixed_fonts(0)), len(self.held_out)),
        )
        seed = 4 * (state.description.trained.steps * processes.size + processes.rank)
        self.objective = objective_for(state, dataset, photos, config, seed)

    def run(self, out: Path, minutes: float, stop: threading.Event) -> None:
        """Runs what is left of the schedule in `minutes`, or until `stop` is set."""
        state = self.state
        pace = (1 - state.progress) / (60 * minutes)
        self._save(out)  # an unwritable place should fail now
        recent: list[TaskResult] = []
        elapsed = reported = saved = validated = stopped = 0.0
        # A step's two tasks side by side, on a thread each, beat two threads on one task.
        tasks = min(self.threads, len(self.objective.tasks(0)))
        torch.set_num_threads(self.threads // tasks if self.processes.device.type == "cpu" else 1)
        pool = ThreadPoolExecutor(tasks, initializer=self._enter_thread)
        with closing(self.objective), pool:
            while state.progress < 1 and not stopped:
                started = time.monotonic()
                recent += self.step(pool)
                seconds = min(time.monotonic() - started, MAX_STEP_SECONDS)
                seconds, stopped = self.processes.largest(seconds, stop.is_set())
                elapsed += seconds
                state.progress += pace * seconds
                state.description.trained.minutes += seconds / 60
                if elapsed - reported >= min(REPORT_SECONDS, 6 * minutes):
                    self._report(recent, elapsed - reported, f"{elapsed / 60:.1f}/{minutes:g} min")
                    recent, reported = [], elapsed
                if elapsed - saved >= min(SAVE_SECONDS, 12 * minutes):
                    self._save(out)
                    saved = elapsed
                if elapsed - validated >= VALIDATE_SECONDS and state.progress < 0.97:
                    self._validate(out)
                    validated = elapsed
        self._save(out)
        self.processes.close()
        if not stopped:
            self._validate(out)

    def step(self, pool: ThreadPoolExecutor) -> list[TaskResult]:
        state, trained = self.state, self.state.description.trained
        ready = self._ready or self._prepare(pool, trained.steps)
        running = list(map(pool.submit, [task.result() for task in ready]))
        # Whichever task ends first makes the next batches instead of waiting.
        self._ready = self._prepare(pool, trained.steps + 1)
        results = [task.result() for task in running]
        gradients = {}
        for index, parameter in enumerate(state.network.parameters()):
            parts = [part for o in results if (part := o.gradients[index]) is not None]
            gradients[parameter] = (
                sum(parts[1:], parts[0]) if parts else torch.zeros_like(parameter)
            )
        self.processes.average(list(gradients.values()))
        share = scheduled(state)
        updates = [
            pool.submit(
                each.step,
                [gradients[parameter] for parameter in each.parameters.values()],
                share * self.rates[name].body,
                share * self.rates[name].head,
            )
            for name, each in state.optimizers.items()
        ]
        for update in updates:
            update.result()
        trained.steps += 1
        trained.words += self.processes.size * sum(result.words for result in results)
        trained.tiles += self.processes.size * sum(result.tiles for result in results)
        state.update_average()
        return [TaskResult([], o.losses, o.words, o.tiles) for o in results]

    def _enter_thread(self) -> None:
        torch.set_flush_denormal(True)  # blur kernels are full of them
        if self.processes.device.index is not None:
            torch.cuda.set_device(self.processes.device)

    def _save(self, out: Path) -> None:
        """With ranges for 8 bits that were measured on these very weights."""
        if not self.processes.leads:
            return
        average, description = self.state.average.eval(), self.state.description
        if isinstance(average, Network):
            wait(self._ready)
            with torch.no_grad():
                ranges = measure_ranges(average, partial(self.objective.show_samples, average))
            # A user's few pictures may be calmer than those that the weights will meet.
            before = description.ranges if self.state.fine_tuning and description.ranges else {}
            description.ranges = {name: max(v, before.get(name, 0)) for name, v in ranges.items()}
        self.state.save(out)

    def _prepare(self, pool: ThreadPoolExecutor, step: int) -> list[Future[Task]]:
        return [pool.submit(make) for make in self.objective.tasks(step)]

    def _report(self, results: list[TaskResult], seconds: float, place: str) -> None:
        if not self.processes.leads:
            return
        losses = defaultdict(list)
        for result in results:
            for name, loss in result.losses.items():
                losses[name].append(loss)
        log.info(
            "%s, step %d: %.0f words/s, %.0f tiles/s; losses: %s",
            place,
            self.state.description.trained.steps,
            self.processes.size * sum(result.words for result in results) / seconds,
            self.processes.size * sum(result.tiles for result in results) / seconds,
            ", ".join(
                f"{name} {torch.stack(values).mean():.3f}" for name, values in losses.items()
            ),
        )

    def _validate(self, out: Path) -> None:
        if not (self.held_out and self.processes.leads):
            return
        weights, training_threads = self.state.weights(out), torch.get_num_threads()
        torch.set_num_threads(self.threads)
        result = validate(
            ImageSpotter(PlainEngine(weights, self.processes.device), weights.description),
            self.held_out,
            self._held_out_crops,
        )
        torch.set_num_threads(training_threads)
        self.state.description.calibration = result.calibration
        self._save(out)
        detection, end_to_end = result.tally.detection()["f"], result.tally.end_to_end()["f"]
        log.info("validation: detection F %.1f, end-to-end F %.1f", detection, end_to_end)


def _starting_state(
    origin: Weights | Description,
    dataset: Dataset,
    photos: Photos,
    device: torch.device,
    pretrained: bool,
) -> TrainingState:
    checkpoint = None
    if isinstance(origin, Description):
        description = replace(origin, alphabet=dataset.alphabet)
        network = build_network(description)
        initialise(network, photos, pretrained)
    else:
        checkpoint = None if origin.description.progress is None else origin
        if checkpoint and origin.description.alphabet != dataset.alphabet:
            raise UsageError(f"{origin.path}: it has another alphabet; start anew with --overwrite")
        weights = widened(origin, dataset.alphabet)
        description, network = copy.deepcopy(weights.description), load_network(weights)
    description.spellings = description.spellings | dataset.spellings
    network.to(device).to(memory_format=torch.channels_last)
    fine_tuning = isinstance(origin, Weights) and len(dataset.photos) < FULL_TRAINING_PHOTOS
    return TrainingState(description, network, fastest_precision(device), fine_tuning, checkpoint)
