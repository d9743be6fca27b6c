"""The two halves of a training step: crops for the reader, tiles for the whole network."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from streamspot.geometry import Floats
from streamspot.spotting.network import Network
from streamspot.spotting.strip import STEP, Strip, regions_of, steps_of
from streamspot.training.crops import CropBatch, CropMaker
from streamspot.training.losses import detection_loss, edge_distances, reading_loss
from streamspot.training.roi_rotate import roi_rotate, standardised, standardised_strip
from streamspot.training.targets import Targets, targets_of
from streamspot.training.tiles import TileBatch, TileMaker
from streamspot_kernels import boxes as maps_layout

# Sized so that both halves take about as long.
CROP_COLUMNS, TILE_AREA, JOINT_STEPS = 12_000, 16 * 192 * 256, 448
JOINT_WEIGHT = 0.3
MISTAKE_LOGIT = -0.5


@dataclass(frozen=True)
class Outcome:
    gradients: list[Tensor | None]  # for each of the network's parameters
    losses: dict[str, float]
    words: int = 0
    tiles: int = 0


class Lessons:
    def __init__(
        self,
        network: Network,
        alphabet: str,
        crops: CropMaker,
        tiles: TileMaker,
        precision: torch.dtype,
        batch_scale: int,
    ) -> None:
        self.network, self.alphabet, self.tiles = network, alphabet, tiles
        self.precision, self.batch_scale = precision, batch_scale
        self.crop_batches = crops.batches(CROP_COLUMNS * batch_scale)
        self.device = tiles.chance.device

    def next_crops(self) -> CropBatch:
        batch = next(self.crop_batches)
        return CropBatch(_channels_last(standardised(batch.pixels)), batch.texts)

    def next_tiles(self) -> tuple[TileBatch, Targets]:
        batch = self.tiles.batch(TILE_AREA * self.batch_scale)
        height, width = batch.pixels.shape[2:]
        targets = targets_of(batch.tiles, height, width, self.device)
        return TileBatch(_channels_last(batch.pixels), batch.tiles), targets

    def read_crops(self, batch: CropBatch) -> Outcome:
        """Without shared features, so that the reader also works when the backbone has not run."""
        with self._autocast():
            logits = self.network.reader(batch.pixels)
        steps = [logits.shape[3]] * len(logits)
        loss = reading_loss(logits[:, :, 0].permute(2, 0, 1), steps, batch.texts, self.alphabet)
        return Outcome(self._gradients(loss), {"crops": loss.item()}, words=len(batch.texts))

    def spot_tiles(self, batch: TileBatch, targets: Targets, joint: bool) -> Outcome:
        with self._autocast():
            maps, shared = self.network.detector(batch.pixels)
        maps = maps.permute(0, 2, 3, 1).float()
        score_loss, box_loss = detection_loss(maps, targets)
        loss, losses = score_loss + box_loss, {"score": score_loss.item(), "box": box_loss.item()}
        words = self._words_to_read(batch, maps.detach(), targets) if joint else []
        if words:
            joint_loss = self._joint_loss(batch.pixels, shared, words)
            loss, losses["joint"] = loss + JOINT_WEIGHT * joint_loss, joint_loss.item()
        return Outcome(self._gradients(loss), losses, len(words), len(batch.tiles))

    def _words_to_read(
        self, batch: TileBatch, maps: Tensor, targets: Targets
    ) -> list[tuple[int, Floats, str]]:
        """True words in boxes as rough as the detector's, and its false ones with no text."""
        chance = self.tiles.chance
        mistakes = self._mistakes(batch, maps, targets)[: 2 * self.batch_scale]
        words = []
        for tile, box, text in chance.sample(targets.readable, len(targets.readable)):
            if set(text) <= set(self.alphabet):
                x, y, length, size, angle = (chance.gauss(0, 1) for _ in range(5))
                error = [0.06 * x, 0.05 * y, 0.12 * length, 0.09 * size, 0.06 * angle / box[2]]
                words.append((tile, box + box[3] * np.array(error, np.float32), text))
        words = mistakes + words
        if not words:
            return []
        steps = np.cumsum(steps_of(regions_of(np.stack([box for _, box, _ in words]))) + 1)
        return words[: np.searchsorted(steps, JOINT_STEPS * self.batch_scale, "right")]

    def _mistakes(
        self, batch: TileBatch, maps: Tensor, targets: Targets
    ) -> list[tuple[int, Floats, str]]:
        logits = maps[..., maps_layout.SCORE].masked_fill(~targets.background, -torch.inf)
        worst, places = logits.flatten(1).max(1)
        mistakes = []
        for tile in (worst > MISTAKE_LOGIT).nonzero().flatten().tolist():
            row, column = divmod(int(places[tile]), maps.shape[2])
            x, y = (column + 0.5) * maps_layout.STRIDE, (row + 0.5) * maps_layout.STRIDE
            self.tiles.remember_mistake(batch.tiles[tile], x, y)
            cell = maps[tile, row, column]
            left, top, right, bottom = edge_distances(cell[None])[0].tolist()
            angle = maps_layout.axis_angle(
                float(cell[maps_layout.AXIS_COS]), float(cell[maps_layout.AXIS_SIN])
            )
            x, y = (
                x + (right - left) / 2 * math.cos(angle),
                y + (right - left) / 2 * math.sin(angle),
            )
            box = np.array([x, y, left + right, top + bottom, angle], np.float32)
            mistakes.append((tile, box, ""))
        return mistakes

    def _joint_loss(
        self, pixels: Tensor, shared: Tensor, words: list[tuple[int, Floats, str]]
    ) -> Tensor:
        owners = np.array([tile for tile, _, _ in words], np.int32)
        strip = Strip.of(np.stack([box for _, box, _ in words]), 64, owners)
        crops = standardised_strip(roi_rotate(pixels, 1, strip), strip)
        features = roi_rotate(shared.float(), STEP, strip)
        mask = torch.from_numpy(strip.mask()).to(self.device, self.precision).view(1, 1, 1, -1)
        with self._autocast():
            logits = self.network.reader(_channels_last(crops), _channels_last(features), mask)
        steps = strip.steps.tolist()
        sizes = [size for count in steps for size in (count, 1)]
        pieces = logits[0, :, 0].T[: sum(sizes)].split(sizes)[::2]
        texts = [text for _, _, text in words]
        return reading_loss(pad_sequence(list(pieces)), steps, texts, self.alphabet)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == torch.bfloat16)

    def _gradients(self, loss: Tensor) -> list[Tensor | None]:
        return list(torch.autograd.grad(loss, list(self.network.parameters()), allow_unused=True))


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)
