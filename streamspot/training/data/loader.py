"""Endless batches: planned on the CPU, and painted on the training device."""

from collections import deque
from dataclasses import dataclass

import torch

from streamspot.geometry import Floats
from streamspot.spotting.models.sampling import channels_last, standardised
from streamspot.training.data.crop_batches import CropBatch, CropPainter
from streamspot.training.data.crop_plans import CropPlanner
from streamspot.training.data.photos import Photos
from streamspot.training.data.prefetch import PrefetchPool
from streamspot.training.data.tile_batches import TileBatch, painted_tiles
from streamspot.training.data.tile_plans import Framing, Place, TileOrder, TilePlanner, moved
from streamspot.training.objectives.targets import Targets, Tile, targets_of
from streamspot.training.synthesis.rng import TensorRng
from streamspot.training.synthesis.typeset import Typesetter

# Sized so that on a CPU the crops take about as long as the tiles and the making of both.
CROP_COLUMNS, TILE_AREA = 16_000, 16 * 192 * 256


@dataclass(frozen=True)
class Mix:
    real_crops: float = 0.28
    object_crops: float = 0.24
    signed_tiles: float = 0.26
    patched_tiles: float = 0.2  # with a drawn object or a real crop
    own_fonts: float = 0.4
    own_words: float = 0.5
    harsh: bool = True


@dataclass(frozen=True)
class LoaderConfig:
    """Where batches are made."""

    device: torch.device
    scale: int = 1  # of their size
    workers: int = 0
    crop_batches: int = 1  # painted at once, since a GPU paints faster than Python can ask it
    crop_scale: int = 1  # of the crops' batches, on top of `scale`


class BatchLoader:
    def __init__(
        self,
        typesetter: Typesetter,
        photos: Photos,
        framing: Framing,
        mix: Mix,
        config: LoaderConfig,
        seed: int,
    ) -> None:
        self.device, self.scale, self._framing = config.device, config.scale, framing
        self._parts, self.crop_scale = config.crop_batches, config.crop_scale
        self._painted: list[CropBatch] = []
        # One for each task of a step, since they run side by side.
        self._crop_rng, self.tile_rng = (TensorRng(seed + n, self.device) for n in range(2))
        renderer = typesetter.renderer.to(self.device)
        self._painter = CropPainter(renderer, photos, self._crop_rng, mix.harsh)
        crops = CropPlanner(
            typesetter,
            photos,
            mix.real_crops,
            mix.object_crops,
            CROP_COLUMNS * self.scale * config.crop_scale,
            self._parts,
        )
        tiles = TilePlanner(typesetter, photos, framing, mix.signed_tiles, mix.patched_tiles)
        self._crop_plans = PrefetchPool(crops.plan, -(-config.workers // 3))
        self._tile_plans = PrefetchPool(tiles.plan, config.workers)
        self._mistakes: deque[Place] = deque(maxlen=4000)
        self._size, self._ordered = framing.sizes[0], 0

    def crops(self) -> CropBatch:
        rng, parts = self._crop_rng, self._parts
        # With several widths in stock, one does not come many times in a row.
        while len(self._painted) <= 3 * (parts - 1):
            batch = self._painter.batch(self._crop_plans.next(lambda: rng.getrandbits(63)))
            pixels = standardised(batch.pixels)
            self._painted += [
                CropBatch(
                    channels_last(pixels[part::parts]),
                    batch.texts[part::parts],
                    batch.separated[part::parts],
                )
                for part in range(parts)
            ]
        return self._painted.pop(rng.randrange(len(self._painted)))

    def tiles(self) -> tuple[TileBatch, Targets]:
        plan = self._tile_plans.next(self._tile_order)
        batch = painted_tiles(plan, self.tile_rng)
        _, height, width, _ = plan.pixels.shape
        targets = targets_of(plan.words, height, width, self.device)
        return TileBatch(channels_last(batch.pixels), batch.tiles), targets

    def remember_mistake(self, tile: Tile, point: Floats) -> None:
        """Marks a place where the detector saw text that is not there, to show it again."""
        self._mistakes.append((tile.scene, moved(point, tile.to_scene)))

    def close(self) -> None:
        self._crop_plans.close()
        self._tile_plans.close()

    def _tile_order(self) -> TileOrder:
        rng = self.tile_rng
        if self._ordered % self._framing.hold == 0:
            self._size = rng.choice(self._framing.sizes)
        self._ordered += 1
        count = max(2, TILE_AREA * self.scale // (self._size[0] * self._size[1]))
        mistakes = rng.choices(self._mistakes, k=count // 8 + 1) if self._mistakes else []
        return TileOrder(rng.getrandbits(63), self._size, count, mistakes)
