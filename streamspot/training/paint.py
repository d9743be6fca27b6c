"""Turns ink into a coloured sign, and spoils pictures as cameras do. Pixels are 0..255."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from streamspot.training.chance import Chance


def colours(count: int, chance: Chance) -> tuple[Tensor, Tensor]:
    """A ground colour, and an ink colour that differs from it enough to be read."""
    contrast = chance.between(count, 55, 230)
    dark = chance.between(count, 0, 1) * (255 - contrast)
    light_ink = chance.coin(count, 0.52)

    def tinted(grey: Tensor) -> Tensor:
        tint = chance.around_zero(count, 75, 3) * chance.between(count, 0, 1) ** 2
        return (grey + tint - tint.mean(1, keepdim=True)).clamp(0, 255)

    return tinted(dark + contrast * (1 - light_ink)), tinted(dark + contrast * light_ink)


def inked(ground: Tensor, ink: Tensor, colour: Tensor, chance: Chance) -> Tensor:
    """Paints `ink` on `ground`, with strokes of varied weight and some outlines and shadows."""
    count = len(ink)
    thick = _dilated(ink)
    ink = torch.lerp(ink, thick, chance.coin(count, 0.2) * chance.between(count, 0, 0.7))
    shift = (chance.randint(-1, 2), chance.randint(-2, 2))
    outlined, shadowed = chance.coin(count, 0.1), chance.coin(count, 0.14)
    edge = torch.maximum(thick * outlined, ink.roll(shift, (2, 3)) * shadowed)
    opposite = 255.0 * (colour.mean(1, keepdim=True) < 110)
    edge_colour = (opposite + chance.around_zero(count, 40, 3)).clamp(0, 255)
    hollow = outlined * chance.coin(count, 0.2)
    picture = torch.lerp(ground, torch.lerp(edge_colour, colour, hollow), edge)
    fading = (1 + smooth_noise(ink, chance) * chance.between(count, 0, 0.5) ** 2).clamp(0.4, 1)
    fill = torch.lerp(colour, ground.mean((2, 3), keepdim=True), hollow)
    return torch.lerp(picture, fill, ink * fading)


def smooth_noise(like: Tensor, chance: Chance, cell: int = 16) -> Tensor:
    count, _, height, width = like.shape
    coarse = chance.noise(count, 1, height // cell + 1, width // cell + 1)
    return functional.interpolate(coarse, (height, width), mode="bilinear")


def recoloured(images: Tensor, chance: Chance) -> Tensor:
    """Other saturation, tint, exposure and contrast."""
    count = len(images)
    saturation = chance.between(count, 0.5, 1.4) * chance.coin(count, 0.92)
    images = torch.lerp(images.mean(1, keepdim=True), images, saturation)
    gain = (chance.around_zero(count, 0.25) + chance.around_zero(count, 0.06, 3)).exp()
    return torch.addcmul(chance.around_zero(count, 15), images, gain).clamp_(0, 255)


def blurred(images: Tensor, spread: Tensor, chance: Chance, radius: int = 4) -> Tensor:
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


def noisy(images: Tensor, strongest: float, chance: Chance) -> Tensor:
    count, _, height, width = images.shape
    strength = strongest * chance.between(count, 0, 1) ** 2
    return torch.addcmul(images, chance.noise(count, 1, height, width), strength)


def compressed(images: Tensor, chance: Chance) -> Tensor:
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
    step = (1 + frequency * 0.6) * (0.3 + 16 * chance.between(count, 0, 1)[..., 0] ** 2)
    rounded = basis.T @ ((basis @ blocks.flatten(2) / step).round() * step)
    chroma = functional.interpolate(functional.avg_pool2d(padded - grey, 2), scale_factor=2.0)
    return (functional.pixel_shuffle(rounded.view_as(blocks), 8) + chroma)[..., :height, :width]


def _dilated(ink: Tensor) -> Tensor:
    ink = torch.maximum(ink, torch.maximum(ink.roll(1, 2), ink.roll(-1, 2)))
    return torch.maximum(ink, torch.maximum(ink.roll(1, 3), ink.roll(-1, 3)))
