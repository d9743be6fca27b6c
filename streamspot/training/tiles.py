"""Paints planned tiles, a whole batch at a time, on the training device."""

from dataclasses import dataclass

import torch
from torch import Tensor

from streamspot.training import paint
from streamspot.training.chance import Chance
from streamspot.training.targets import Tile
from streamspot.training.tile_plans import TilePlan

ORNATE_HEIGHT = 16  # lower letters would vanish under an outline or a shadow


@dataclass(frozen=True)
class TileBatch:
    pixels: Tensor  # [N, 3, H, W]
    tiles: list[Tile]


def painted_tiles(plan: TilePlan, chance: Chance) -> TileBatch:
    pixels = chance.tensor(plan.pixels).permute(0, 3, 1, 2).contiguous().float()
    count, heights = len(pixels), chance.tensor(plan.letter_heights).view(-1, 1, 1, 1)
    pixels = torch.lerp(pixels, 255 - pixels.flip(1), chance.coin(count, 0.08))
    pixels = paint.recoloured(pixels, chance)
    if signs := len(plan.signed):
        signed = chance.tensor(plan.signed)
        ink, panel = (chance.tensor(plan.stencils) / 255).split(1, 1)
        ground, colour = paint.colours(signs, chance)
        cover = panel * (1 - 0.65 * chance.between(signs, 0, 1) ** 2)
        ornate = (heights[signed] > ORNATE_HEIGHT).float()
        picture = torch.lerp(pixels[signed], ground, cover)
        pixels[signed] = paint.inked(picture, ink, colour, chance, ornate, ground)
    pixels = paint.unevenly_lit(pixels, chance, 64).clamp_(max=255)

    spoilt = count // 2  # the others stay as sharp as a screen or a good photo
    if spoilt:
        spread = chance.between(spoilt, 0, 1) * (heights[:spoilt] / 9).clamp(max=1.8)
        streaked = paint.smeared(pixels[:spoilt], chance.randint(2, 6), chance.random() < 0.2)
        bears_it = chance.coin(spoilt, 0.25) * (heights[:spoilt] > 20)
        picture = torch.lerp(pixels[:spoilt], streaked, bears_it)
        dimmed = 1 - chance.coin(spoilt, 0.12) * chance.between(spoilt, 0.4, 0.9)
        pixels[:spoilt] = paint.filmed(picture, spread, chance, dimmed)
    return TileBatch(pixels, plan.tiles)
