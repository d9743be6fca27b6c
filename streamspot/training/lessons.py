"""The two halves of a training step: crops for the reader, tiles for the whole network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from streamspot.spotting.architectures import SpottingNetwork
from streamspot.spotting.plain_engine import autocast
from streamspot.spotting.sampling import channels_last, standardised
from streamspot.spotting.strip import Strip, regions_of, steps_of
from streamspot.training.crops import CropBatch, CropMaker
from streamspot.training.joint import Example, examples_of
from streamspot.training.losses import reading_loss
from streamspot.training.recipes import Recipe
from streamspot.training.targets import Targets, targets_of
from streamspot.training.tiles import TileBatch, TileMaker
from streamspot_kernels.boxes import STRIDE

# Sized so that the crops take about as long as the tiles and the making of both.
CROP_COLUMNS, TILE_AREA, JOINT_STEPS = 16_000, 16 * 192 * 256, 512
MAX_WORDS_PER_TILE = 4  # or one dense synthetic page would crowd out the real words


@dataclass(frozen=True)
class Outcome:
    gradients: list[Tensor | None]  # for each of the network's parameters
    losses: dict[str, float]
    words: int = 0
    tiles: int = 0


class Lessons:
    def __init__(
        self,
        network: SpottingNetwork,
        recipe: Recipe,
        alphabet: str,
        crops: CropMaker,
        tiles: TileMaker,
        precision: torch.dtype,
        batch_scale: int,
    ) -> None:
        self.network, self.alphabet, self.tiles = network, alphabet, tiles
        self.recipe, self.precision, self.batch_scale = recipe, precision, batch_scale
        self.crop_batches = crops.batches(CROP_COLUMNS * batch_scale)
        self.device = tiles.chance.device

    @cached_property
    def _samples(self) -> list[tuple[Tensor, Tensor]]:
        return [(self.next_tiles()[0].pixels, self.next_crops().pixels) for _ in range(3)]

    def show_samples(self, network: SpottingNetwork) -> None:
        """Runs a network on the same few training batches each time."""
        with self.autocast():
            for tiles, crops in self._samples:
                network.detector(tiles)
                network.reader(crops)

    def next_crops(self) -> CropBatch:
        batch = next(self.crop_batches)
        return CropBatch(channels_last(standardised(batch.pixels)), batch.texts)

    def next_tiles(self) -> tuple[TileBatch, Targets]:
        batch = self.tiles.batch(TILE_AREA * self.batch_scale)
        height, width = batch.pixels.shape[2:]
        targets = targets_of(batch.tiles, height, width, self.device)
        return TileBatch(channels_last(batch.pixels), batch.tiles), targets

    def read_crops(self, batch: CropBatch) -> Outcome:
        """Without shared features, so that the reader also works when the backbone has not run."""
        with self.autocast():
            logits = self.network.reader(batch.pixels)
        steps = [logits.shape[3]] * len(logits)
        loss = reading_loss(logits, steps, batch.texts, self.alphabet)
        return Outcome(self.gradients(loss), {"crops": loss.item()}, words=len(batch.texts))

    def spot_tiles(self, batch: TileBatch, targets: Targets, joint: bool) -> Outcome:
        with self.autocast():
            maps, shared = self.network.detector(batch.pixels)
        maps = maps.permute(0, 2, 3, 1).float()
        score_loss, box_loss = self.recipe.detection_loss(maps, targets, self.network)
        loss, losses = score_loss + box_loss, {"score": score_loss.item(), "box": box_loss.item()}
        words = self._words_to_read(batch, maps.detach(), targets) if joint else []
        if words:
            joint_loss = self._joint_loss(batch.pixels, shared, words)
            loss, losses["joint"] = (
                loss + self.recipe.reading_weight * joint_loss,
                joint_loss.item(),
            )
        return Outcome(self.gradients(loss), losses, len(words), len(batch.tiles))

    def _words_to_read(self, batch: TileBatch, maps: Tensor, targets: Targets) -> list[Example]:
        """True words, and a few of the detector's false ones with no text."""
        chance, background = self.tiles.chance, targets.background.cpu().numpy()
        words: list[Example] = []
        mistakes: list[Example] = []
        for index, tile_maps in enumerate(maps.contiguous().cpu().numpy()):
            tile, detections = batch.tiles[index], np.zeros((0, 7), np.float32)
            if self.recipe.reads_own_boxes:
                detections = self.network.boxes(tile_maps)
            last = np.array(background.shape[1:]) - 1
            cells = (detections[:, 1::-1] // STRIDE).astype(int).clip(0, last)
            false = detections[background[index, cells[:, 0], cells[:, 1]]]
            if len(false):
                worst = false[false[:, 5].argmax(), :5]
                self.tiles.remember_mistake(tile, *worst[:2])
                mistakes.append(Example(index, worst, ""))
            readable = [
                w for w in targets.readable if w.tile == index and set(w.text) <= set(self.alphabet)
            ]
            if readable:
                examples = examples_of(readable, detections, tile.quads, chance)
                words += chance.sample(examples, min(len(examples), MAX_WORDS_PER_TILE))
        words = mistakes[: self.batch_scale] + chance.sample(words, len(words))
        if not words:
            return []
        steps = np.cumsum(steps_of(regions_of(np.stack([word.box for word in words]))) + 1)
        return words[: np.searchsorted(steps, JOINT_STEPS * self.batch_scale, "right")]

    def _joint_loss(self, pixels: Tensor, shared: Tensor, words: list[Example]) -> Tensor:
        owners = np.array([word.tile for word in words], np.int32)
        strip = Strip.of(np.stack([word.box for word in words]), 64, owners)
        with self.autocast():
            logits = self.network.read(pixels, shared, strip)
        return reading_loss(
            logits, strip.steps.tolist(), [word.text for word in words], self.alphabet
        )

    def autocast(self) -> torch.autocast:
        return autocast(self.device, self.precision)

    def gradients(self, loss: Tensor) -> list[Tensor | None]:
        return list(torch.autograd.grad(loss, list(self.network.parameters()), allow_unused=True))
