"""Turns ink into a coloured sign, and spoils pictures as cameras do. Pixels are 0..255."""

import math
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from streamspot.training.chance import Chance


def colours(count: int, chance: Chance) -> tuple[Tensor, Tensor]:
    """A ground colour, and an ink colour that differs from it enough to be read."""
    contrast = 40 + 195 * chance.between(count, 0, 1) ** 0.8
    dark = chance.between(count, 0, 1) * (255 - contrast)
    light_ink = chance.coin(count, 0.52)

    def tinted(grey: Tensor) -> Tensor:
        tint = chance.around_zero(count, 75, 3) * chance.between(count, 0, 1) ** 1.5
        return (grey + tint - tint.mean(1, keepdim=True)).clamp(0, 255)

    return tinted(dark + contrast * (1 - light_ink)), tinted(dark + contrast * light_ink)


def inked(
    picture: Tensor,
    ink: Tensor,
    colour: Tensor,
    chance: Chance,
    ornate: Tensor | float = 1.0,
    ground: Tensor | None = None,
) -> Tensor:
    """Paints `ink`. Where `ornate`, some strokes are heavier, outlined, shadowed or glowing."""
    count = len(ink)

    def sometimes(probability: float) -> Tensor:
        return ornate * chance.coin(count, probability)

    thick, thin = _dilated(ink), 1 - _dilated(1 - ink)
    ink = torch.lerp(ink, thick, sometimes(0.2) * chance.between(count, 0, 0.8))
    ink = torch.lerp(ink, thin, sometimes(0.12) * chance.between(count, 0, 0.6))
    halo = resized(resized(ink, ink.shape[2] // 5, ink.shape[3] // 5), *ink.shape[2:])
    glow = (halo * sometimes(0.08) * chance.between(count, 0.5, 1.5)).clamp(max=0.7)
    picture = torch.lerp(picture, (colour + chance.around_zero(count, 40, 3)).clamp(0, 255), glow)

    down, along = chance.choice([-1, 1, 1]), chance.choice([-1, 0, 1])
    near, far = (ink.roll((steps * down, steps * along), (2, 3)) for steps in (1, 3))
    shadow = torch.maximum(near, far * chance.coin(count, 0.5))
    outlined = sometimes(0.14)
    outline = torch.lerp(thick, _dilated(thick), chance.coin(count, 0.4))
    edge = torch.maximum(outline * outlined, shadow * sometimes(0.16))
    opposite = 255.0 * (colour.mean(1, keepdim=True) < 110)
    edge_colour = (opposite + chance.around_zero(count, 50, 3)).clamp(0, 255)
    hollow = outlined * chance.coin(count, 0.2)
    ground = picture.mean((2, 3), keepdim=True) if ground is None else ground
    picture = torch.lerp(picture, torch.lerp(edge_colour, colour, hollow), edge)

    mottle = smooth_noise(ink, chance)
    fading = (1 + mottle * chance.between(count, 0, 0.55) ** 2).clamp(0.4, 1)
    hues = sometimes(0.15) * chance.around_zero(count, 30, 3)
    fill = torch.addcmul(torch.lerp(colour, ground, hollow), mottle, hues).clamp_(0, 255)
    return torch.lerp(picture, fill, ink * fading)


def scratched(images: Tensor, chance: Chance) -> Tensor:
    """A thin line across a few pictures, as of a wire, a seam or an underline."""
    count, _, height, width = images.shape
    x = torch.arange(width, device=images.device) - chance.between(count, 0, width)
    y = torch.arange(height, device=images.device)[:, None] - chance.between(count, 0, height)
    angle = chance.around_zero(count, 0.7)
    distance = (y * angle.cos() - x * angle.sin()).abs()
    line = (chance.between(count, 0.5, 1.6) - distance).clamp(0, 0.9) * chance.coin(count, 0.07)
    return torch.lerp(images, chance.between(count, 0, 255), line)


def unevenly_lit(images: Tensor, chance: Chance, cell: int) -> Tensor:
    strength = 0.3 * chance.between(len(images), 0, 1) ** 2
    return images * (1 + smooth_noise(images, chance, cell) * strength).clamp(min=0.25)


def smooth_noise(like: Tensor, chance: Chance, cell: int = 16) -> Tensor:
    count, _, height, width = like.shape
    return resized(chance.noise(count, 1, height // cell + 1, width // cell + 1), height, width)


def resized(images: Tensor, height: int, width: int) -> Tensor:
    """Bilinear, as two products: a GPU's `interpolate` goes through a batch picture by picture."""
    if width != images.shape[3]:
        images = images @ _interpolation(images.shape[3], width, images.device)
    if height != images.shape[2]:
        images = _interpolation(images.shape[2], height, images.device).T @ images
    return images


@lru_cache(maxsize=1024)
def _interpolation(size: int, new_size: int, device: torch.device) -> Tensor:
    unit = torch.eye(size)[None, None]
    matrix = functional.interpolate(unit, (size, new_size), mode="bilinear", antialias=True)
    return matrix[0, 0].to(device)


def filmed(images: Tensor, spread: Tensor, chance: Chance, light: Tensor | float = 1.0) -> Tensor:
    """Through a lens that blurs by `spread` pixels, a sensor and a codec."""
    images = _toned(_blurred(images, spread, chance), chance) * light
    # Faint pictures get less damage, or the reader would learn to guess.
    harm = (images.std((2, 3), keepdim=True).mean(1, keepdim=True) / 30).clamp(0.3, 1)
    noise = 9 * harm * chance.between(len(images), 0, 1) ** 2
    grain = chance.noise(len(images), 1, *images.shape[2:])
    return _compressed(torch.addcmul(images, grain, noise).clamp_(0, 255), chance, harm)


def smeared(images: Tensor, reach: int, upright: bool) -> Tensor:
    """By a fast pan, `reach` pixels each way."""
    size, padding = ((1, 2 * reach + 1), (0, reach))
    size, padding = (size[::-1], padding[::-1]) if upright else (size, padding)
    return functional.avg_pool2d(images, size, 1, padding, False, False)


def _toned(images: Tensor, chance: Chance) -> Tensor:
    """After blur, a bent tone curve makes bright strokes bloom, or dark ones."""
    low, high = images.amin((2, 3), keepdim=True), images.amax((2, 3), keepdim=True)
    bend = chance.coin(len(images), 0.45) * chance.between(len(images), -1, 1)
    return images + bend * (images - low) * (high - images) / (high - low + 1)


def recoloured(images: Tensor, chance: Chance) -> Tensor:
    """Other saturation, tint, exposure and contrast."""
    count = len(images)
    saturation = chance.between(count, 0.5, 1.4) * chance.coin(count, 0.92)
    images = torch.lerp(images.mean(1, keepdim=True), images, saturation)
    gain = (chance.around_zero(count, 0.25) + chance.around_zero(count, 0.06, 3)).exp()
    return torch.addcmul(chance.around_zero(count, 15), images, gain).clamp_(0, 255)


def _blurred(images: Tensor, spread: Tensor, chance: Chance, radius: int = 3) -> Tensor:
    """Defocus or a streak of motion, `spread` pixels wide, and at times a camera's sharpening."""
    count, channels, height, width = images.shape
    offsets = torch.arange(-radius, radius + 1.0, device=images.device)
    angle = chance.between(count, 0, math.pi) * chance.coin(count, 0.7)
    along = offsets * angle.cos() + offsets[:, None] * angle.sin()
    across = offsets[:, None] * angle.cos() - offsets * angle.sin()
    streak = 1 + chance.coin(count, 0.5) * chance.between(count, 0, 1)
    distance = (along / streak) ** 2 + (across * streak) ** 2

    def bell(sigma: Tensor) -> Tensor:
        kernel = (-distance / (2 * sigma**2)).exp()
        return kernel / kernel.sum((2, 3), keepdim=True)

    sharpening = chance.coin(count, 0.3) * chance.between(count, 0, 1.2)
    kernels = torch.lerp(bell(spread + 0.1), bell(spread + 1.2), -sharpening)
    padded = functional.pad(images, [radius] * 4, mode="replicate").flatten(0, 1)[None]
    result = functional.conv2d(padded, kernels.repeat_interleave(channels, 0), groups=count * 3)
    return result.view(count, channels, height, width)


def _compressed(images: Tensor, chance: Chance, harm: Tensor) -> Tensor:
    """JPEG's damage: rounded cosine coefficients in blocks of eight."""
    count, _, height, width = images.shape
    index = torch.arange(8.0, device=images.device)
    cosines = (math.pi / 8 * (index + 0.5) * index[:, None]).cos() / 2
    cosines[0] /= math.sqrt(2)
    basis = torch.kron(cosines, cosines)
    padded = functional.pad(images, (0, -width % 8, 0, -height % 8), mode="replicate")
    grey = padded.mean(1, keepdim=True)
    blocks = functional.pixel_unshuffle(grey, 8)
    frequency = (index + index[:, None]).flatten()[:, None]
    step = (1 + frequency * 0.6) * (0.3 + 16 * (harm * chance.between(count, 0, 1) ** 2)[..., 0])
    rounded = basis.T @ ((basis @ blocks.flatten(2) / step).round() * step)
    chroma = functional.interpolate(functional.avg_pool2d(padded - grey, 2), scale_factor=2.0)
    return (functional.pixel_shuffle(rounded.view_as(blocks), 8) + chroma)[..., :height, :width]


def _dilated(ink: Tensor) -> Tensor:
    ink = torch.maximum(ink, torch.maximum(ink.roll(1, 2), ink.roll(-1, 2)))
    return torch.maximum(ink, torch.maximum(ink.roll(1, 3), ink.roll(-1, 3)))
