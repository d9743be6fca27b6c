"""The two tasks of a training step: crops for the reader, tiles for the whole network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from streamspot.geometry import Floats
from streamspot.spotting.engines.plain_engine import autocast
from streamspot.spotting.models.base import SpottingNetwork
from streamspot.spotting.readings import boxes_in
from streamspot.spotting.strip import Strip, regions_of, steps_of
from streamspot.training.data.crop_batches import CropBatch
from streamspot.training.data.loader import BatchLoader
from streamspot.training.data.tile_batches import TileBatch
from streamspot.training.objectives.joint import Example, examples_of, jittered
from streamspot.training.objectives.losses import reading_loss
from streamspot.training.objectives.targets import Targets
from streamspot.training.recipes import Recipe
from streamspot_kernels.boxes import STRIDE

JOINT_STEPS, MEAN_STEPS = 512, 26  # of the words read in a batch of tiles, and of one of them
MAX_WATCHED_TILES = 16  # whose boxes are decoded; a GPU would wait for more
MAX_WORDS_PER_TILE = 4  # or one dense synthetic page would crowd out the real words


@dataclass(frozen=True)
class TaskResult:
    gradients: list[Tensor | None]  # for each of the network's parameters
    losses: dict[str, Tensor]  # as a number, each would make a GPU wait
    words: int = 0
    tiles: int = 0


Task = Callable[[], TaskResult]
TaskMaker = Callable[[], Task]


class Objective:
    def __init__(
        self,
        network: SpottingNetwork,
        recipe: Recipe,
        alphabet: str,
        loader: BatchLoader,
        precision: torch.dtype,
    ) -> None:
        self.network, self.recipe, self.alphabet = network, recipe, alphabet
        self.loader, self.precision = loader, precision
        self.close = loader.close

    def tasks(self, step: int) -> list[TaskMaker]:
        """Each makes a batch, and gives the task of learning from it."""
        tiles = partial(self.tile_task, step >= self.recipe.reading_from_step)
        return [tiles, self.crop_task] if self.recipe.reads_crops else [tiles]

    def tile_task(self, joint: bool = True) -> Task:
        return partial(self._spot_tiles, *self.loader.tiles(), joint)

    def crop_task(self) -> Task:
        return partial(self._read_crops, self.loader.crops())

    @cached_property
    def _samples(self) -> list[tuple[Tensor, Tensor]]:
        return [(self.loader.tiles()[0].pixels, self.loader.crops().pixels) for _ in range(3)]

    def show_samples(self, network: SpottingNetwork) -> None:
        """Runs a network on the same few training batches each time."""
        for tiles, crops in self._samples:
            with self.autocast():
                network.detector(tiles)
                network.reader(crops)

    def _read_crops(self, batch: CropBatch) -> TaskResult:
        """Without shared features, so that the reader also works when the backbone has not run."""
        with self.autocast():
            logits = self.network.reader(batch.pixels)
        steps = [logits.shape[3]] * len(logits)
        loss = reading_loss(logits, steps, batch.texts, self.alphabet, batch.separated)
        gradients = self.gradients(loss * self.loader.crop_scale)  # each word weighs the same
        return TaskResult(gradients, {"crops": loss.detach()}, words=len(batch.texts))

    def _spot_tiles(self, batch: TileBatch, targets: Targets, joint: bool) -> TaskResult:
        with self.autocast():
            maps, shared = self.network.detector(batch.pixels)
        maps = maps.permute(0, 2, 3, 1).float()
        score_loss, box_loss = self.recipe.detection_loss(maps, targets, self.network)
        loss, losses = score_loss + box_loss, {"score": score_loss, "box": box_loss}
        words = self._words_to_read(batch, maps.detach(), targets) if joint else []
        if words:
            losses["joint"] = self._joint_loss(batch.pixels, shared, words)
            loss = loss + self.recipe.reading_weight * losses["joint"]
        losses = {name: value.detach() for name, value in losses.items()}
        return TaskResult(self.gradients(loss), losses, len(words), len(batch.tiles))

    def _words_to_read(self, batch: TileBatch, maps: Tensor, targets: Targets) -> list[Example]:
        """True words, and a few of the detector's false ones with no text."""
        rng, known = self.loader.tile_rng, set(self.alphabet)
        watched = MAX_WATCHED_TILES if self.recipe.reads_own_boxes else 0
        watched_maps = maps[:watched].contiguous().cpu().numpy()
        background = targets.background[:watched].cpu().numpy()
        words: list[Example] = []
        for index, (tile, readable) in enumerate(zip(batch.tiles, targets.readable, strict=True)):
            if index < watched:
                readable = [word for word in readable if known.issuperset(word.text)]
                detections = self.network.boxes(watched_maps[index])
                examples = examples_of(readable, detections, tile.quads, rng) if readable else []
                words += rng.sample(examples, min(len(examples), MAX_WORDS_PER_TILE))
                if (false := _falsest(detections, background[index])) is not None:
                    self.loader.remember_mistake(tile, false[:2])
                    words += [Example(index, false.tolist(), "")] * (rng.random() < 0.3)
            elif len(words) * MEAN_STEPS < self._joint_steps:
                picked = rng.sample(readable, min(len(readable), 2))
                words += [jittered(w, rng) for w in picked if known.issuperset(w.text)]
        if not words:
            return []
        rng.shuffle(words)
        steps = np.cumsum(steps_of(regions_of(boxes_in(words))) + 1)
        return words[: np.searchsorted(steps, self._joint_steps, "right")]

    @property
    def _joint_steps(self) -> int:
        return JOINT_STEPS * self.loader.scale

    def _joint_loss(self, pixels: Tensor, shared: Tensor, words: list[Example]) -> Tensor:
        owners = np.array([word.tile for word in words], np.int32)
        strip = Strip.of(boxes_in(words), self._joint_steps // 4, owners)
        with self.autocast():
            logits = self.network.read(pixels, shared, strip)
        return reading_loss(
            logits, strip.steps.tolist(), [word.text for word in words], self.alphabet
        )

    def autocast(self) -> torch.autocast:
        return autocast(self.loader.device, self.precision)

    def gradients(self, loss: Tensor) -> list[Tensor | None]:
        """None for a parameter that is frozen, or that the loss does not depend on."""
        parameters = list(self.network.parameters())
        if not loss.requires_grad:
            return [None] * len(parameters)
        learning = [parameter for parameter in parameters if parameter.requires_grad]
        found = iter(torch.autograd.grad(loss, learning, allow_unused=True))
        return [next(found) if parameter.requires_grad else None for parameter in parameters]


def _falsest(detections: Floats, background: NDArray[np.bool_]) -> Floats | None:
    """The surest box whose centre is far from any word."""
    cells = (detections[:, 1::-1] // STRIDE).astype(int).clip(0, np.array(background.shape) - 1)
    false = detections[background[cells[:, 0], cells[:, 1]]]
    return false[false[:, 5].argmax(), :5] if len(false) else None
