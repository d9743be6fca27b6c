"""Batches of word crops for the reader: synthetic words, real ones, and crops without text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from streamspot.spotting.strip import (
    CROP_HEIGHT,
    MIN_STEPS,
    SIDE_MARGIN,
    STEP,
    STRETCH,
    TOP_MARGIN,
)
from streamspot.training import paint
from streamspot.training.chance import Chance
from streamspot.training.fonts import CAP_HEIGHT
from streamspot.training.photos import BOX_HEIGHT, CUTOUT_HEIGHT, CUTOUT_MARGIN, Cutout, Photos
from streamspot.training.typeset import Style, Typesetter

EMPTY_SHARE, TURNED_SHARE = 0.015, 0.025
VALID_WHEN_TURNED = set("0689HIMNOSWXZbdlnopqsuxz1.,'-:/|()[]<>=+*#%$ ")
WIDTH_UNIT = 16  # each new shape costs the convolution library a compilation


@dataclass(frozen=True)
class CropBatch:
    pixels: Tensor  # [N, 3, CROP_HEIGHT, W]
    texts: list[str]


@dataclass(frozen=True)
class _Order:
    """A crop to be made: from a style, from a cutout, or with neither from a background."""

    text: str
    width: float
    style: Style | None = None
    cutout: Cutout | None = None


class CropMaker:
    def __init__(
        self, typesetter: Typesetter, photos: Photos, chance: Chance, real_share: float, harsh: bool
    ) -> None:
        """`harsh` spoils synthetic words up to the edge of legibility."""
        self.typesetter, self.photos, self.chance = typesetter, photos, chance
        self.real_share, self.harsh = real_share, harsh

    def batches(self, columns: int) -> Iterator[CropBatch]:
        """Endless batches of words of like width, about `columns` pixels wide in all."""
        while True:
            orders = sorted((self._order() for _ in range(columns // 10)), key=lambda o: o.width)
            groups: list[list[_Order]] = [[]]
            for order in orders:
                if len(groups[-1]) * order.width >= columns and len(groups[-1]) % 8 == 0:
                    groups.append([])
                groups[-1].append(order)
            if len(groups) > 1:
                groups.pop()  # the few widest are too unlike each other
            self.chance.shuffle(groups)
            yield from map(self._batch, groups)

    def _order(self) -> _Order:
        chance, typesetter = self.chance, self.typesetter
        kind = chance.random()
        if kind < EMPTY_SHARE:
            return _Order("", chance.uniform(32, 160))
        cutouts = self.photos.cutouts
        if cutouts and kind < EMPTY_SHARE + self.real_share:
            cutout = chance.choice(cutouts)
            aspect = (cutout.pixels.shape[1] - 2 * CUTOUT_MARGIN) / BOX_HEIGHT
            width = _width(cutout.text, aspect * chance.log_uniform(0.8, 1.2))
            return _Order(cutout.text, width, cutout=cutout)
        style = (kind > 0.985 and typesetter.unread_style(chance)) or typesetter.style(chance)
        words = 1 if chance.random() < 0.87 else chance.choice([2, 2, 3])
        # The detector runs short words together most often.
        drafts = [
            [typesetter.word(style, chance) for _ in range(min(words, 2))] for _ in range(words)
        ]
        text = " ".join(min(choices, key=len) for choices in drafts)
        aspect = typesetter.length(text, style) / (1.3 * CAP_HEIGHT)
        return _Order(text, _width(text, aspect * chance.log_uniform(0.55, 1.3)), style)

    def _batch(self, orders: Sequence[_Order]) -> CropBatch:
        chance = self.chance
        width = max(orders[len(orders) // 2].width, *(_width(o.text, 0) for o in orders))
        width = int(-(-width // WIDTH_UNIT) * WIDTH_UNIT)
        orders = chance.sample(orders, len(orders))
        written = [(order.text, order.style) for order in orders if order.style]
        cutouts = [order.cutout for order in orders if order.cutout]
        parts = [self._backgrounds(len(orders) - len(written) - len(cutouts), width)]
        texts = [""] * len(parts[0])
        if written:
            parts.append(self._synthetic(written, width))
            texts += [text * self.typesetter.fonts[style.font].is_text for text, style in written]
        if cutouts:
            parts.append(self._real(cutouts, width))
            texts += [cutout.text for cutout in cutouts]
        pixels = torch.cat(parts)
        # An upside-down word reads as nothing, which is how the reader settles directions.
        turned = [
            index
            for index, text in enumerate(texts)
            if chance.random() < TURNED_SHARE and not VALID_WHEN_TURNED.issuperset(text)
        ]
        pixels[turned] = pixels[turned].flip(2, 3)
        return CropBatch(pixels, ["" if i in turned else text for i, text in enumerate(texts)])

    def _backgrounds(self, count: int, width: int) -> Tensor:
        bank = self.photos.backgrounds
        top = self.chance.randint(0, CUTOUT_HEIGHT - CROP_HEIGHT)
        left = self.chance.randint(0, max(0, bank.shape[2] - width))
        window = bank[:, top : top + CROP_HEIGHT, left : left + width]
        picked = window[self.chance.indices(count, len(bank))].permute(0, 3, 1, 2).contiguous()
        return functional.interpolate(picked.float(), (CROP_HEIGHT, width))

    def _synthetic(self, written: Sequence[tuple[str, Style]], width: int) -> Tensor:
        chance, count = self.chance, len(written)

        def neighbour(style: Style) -> str:
            return self.typesetter.word(style, chance)[:1] if chance.random() < 0.35 else ""

        lines = [f"{neighbour(style)} {text} {neighbour(style)}" for text, style in written]
        ink, bounds = self.typesetter.set(lines, [style for _, style in written])
        last = torch.tensor([text.count(" ") + 1 for text, _ in written], device=chance.device)
        index = torch.arange(bounds.shape[1], device=chance.device)
        outside = ((index < 1) | (index > last[:, None]))[..., None]
        low = bounds[..., :2].masked_fill(outside, torch.inf).amin(1)
        high = bounds[..., 2:].masked_fill(outside, -torch.inf).amax(1)
        size = (high - low).clamp(min=0.6 * CAP_HEIGHT)
        # Labelled boxes stand a little off the ink.
        size = size + size[:, 1:] * chance.between(count, 0.02, 0.4)[..., 0, 0]
        x, y = self._sampling_points((low + high) / 2, size, width, distortion=1.0)

        # The lines above and below are the word itself, moved along.
        pitch = (high - low)[:, 1, None, None, None] + chance.between(count, 5, 22)
        offset = y - (low + high)[:, 1, None, None, None] / 2
        line = (offset / pitch).round()
        shown = (line == 0) | ((line < 0) * chance.coin(count, 0.3) > 0)
        shown |= (line > 0) * chance.coin(count, 0.3) > 0
        shifted = x + line * chance.around_zero(count, 40)
        ink = _sampled(ink, shifted, y - line * pitch, "zeros") * shown

        ground, colour = paint.colours(count, chance)
        texture = self._backgrounds(count, width)
        contrast = (ground - colour).abs().mean(1, keepdim=True) / 255
        strength = 1.3 * contrast * chance.between(count, 0, 1) ** 3
        panel = torch.addcmul(ground, texture - texture.mean((2, 3), keepdim=True), strength)
        # Many signs end just beyond their text.
        reach = pitch / 2 + chance.between(count, 0, 8) + 99 * chance.coin(count, 0.65)
        beyond = ((offset + chance.around_zero(count, 2)).abs() - reach).clamp(0, 1)
        picture = paint.inked(torch.lerp(panel, texture, beyond), ink, colour, chance)
        light = 1 + paint.smooth_noise(ink, chance, 32) * 0.3 * chance.between(count, 0, 1) ** 2
        heights = (32, 32, 24, 20, 16, 13) if self.harsh else (32, 32, 28, 24, 20)
        return self._filmed(picture * light, heights, blur=1.0 if self.harsh else 0.55)

    def _real(self, cutouts: Sequence[Cutout], width: int) -> Tensor:
        chance, count = self.chance, len(cutouts)
        pieces = [cutout.pixels.transpose(0, 1) for cutout in cutouts]
        canvas = pad_sequence(pieces, batch_first=True).permute(0, 3, 2, 1).float()
        extent = torch.tensor([piece.shape[:2] for piece in pieces], device=chance.device).float()
        size = extent - extent.new_tensor([2 * CUTOUT_MARGIN, CUTOUT_HEIGHT - BOX_HEIGHT])
        x, y = self._sampling_points(extent / 2, size, width, distortion=0.6)
        x = torch.minimum(x, extent[:, 0, None, None, None] - 0.5)
        picture = paint.recoloured(_sampled(canvas, x, y, "border"), chance)
        picture = picture.roll(chance.randrange(3), 1)
        picture = torch.lerp(picture, 255 - picture, chance.coin(count, 0.25))
        return self._filmed(picture, heights=(32, 32, chance.choice([16, 20, 24])), blur=0.7)

    def _sampling_points(
        self, centre: Tensor, size: Tensor, width: int, distortion: float
    ) -> tuple[Tensor, Tensor]:
        """Where a crop's pixels come from, for a loose or tight box on a slanted, bent word."""
        chance, count = self.chance, len(centre)
        across = (torch.arange(width, device=chance.device) + 0.5) / width * 2 - 1
        down = (torch.arange(CROP_HEIGHT, device=chance.device)[:, None] + 0.5) / 16 - 1
        (x, y), (length, height) = centre.T[..., None, None, None], size.T[..., None, None, None]

        def sometimes(probability: float, spread: float) -> Tensor:
            return chance.coin(count, probability) * chance.around_zero(count, spread * distortion)

        def margin(usual: float, spread: float) -> Tensor:
            return height * (usual + chance.around_zero(count, spread)).clamp(min=-0.06)

        shear, taper = sometimes(0.6, 0.22), sometimes(0.4, 0.14).clamp(-0.3, 0.3)
        tilt, bend = sometimes(0.8, 0.09), sometimes(0.15, 0.35)
        half_length = length / 2 + shear.abs() * height / 2
        left, right = (half_length + margin(SIDE_MARGIN, 0.12) for _ in range(2))
        half_height = height * (0.5 + 0.4 * bend.abs() + 0.5 * tilt.abs() + 0.3 * taper.abs())
        top, bottom = (half_height + margin(TOP_MARGIN, 0.07) for _ in range(2))
        rise = torch.lerp(-top, bottom, (down + 1) / 2) * (1 + taper * across)
        along = across + taper * (across**2 - 1) / 2
        x = x + torch.lerp(-left, right, (along + 1) / 2) + shear * rise
        return x, y + rise + height * (tilt * across + bend * (across**2 - 0.5))

    def _filmed(self, pictures: Tensor, heights: Sequence[int], blur: float) -> Tensor:
        """Equal parts of the pictures, as a camera that gave them these heights saw them."""
        chance, width = self.chance, pictures.shape[3]
        parts = []
        for height, part in zip(heights, pictures.tensor_split(len(heights)), strict=True):
            if len(part):
                if (
                    self.harsh and height == CROP_HEIGHT and chance.random() < 0.25
                ):  # the smear of a fast pan
                    reach = chance.randint(2, 4)
                    part = functional.avg_pool2d(
                        part, (1, 2 * reach + 1), 1, (0, reach), False, False
                    )
                size = (height, round(width * height / CROP_HEIGHT / 1.1))
                if height < CROP_HEIGHT:
                    part = functional.interpolate(part, size, mode="bilinear", antialias=True)
                spread = chance.between(len(part), 0, blur * (height / 21) ** 1.2)
                part = paint.noisy(paint.blurred(part, spread, chance, 3), 9, chance)
                part = paint.compressed(part.clamp_(0, 255), chance)
                parts.append(functional.interpolate(part, (CROP_HEIGHT, width), mode="bilinear"))
        return torch.cat(parts)


def steps_needed(text: str) -> int:
    """CTC takes a step for each character, and a blank between equal ones."""
    return len(text) + sum(first == second for first, second in pairwise(text))


def _width(text: str, aspect: float) -> float:
    natural = STRETCH * CROP_HEIGHT * (aspect + 2 * SIDE_MARGIN) / (1 + 2 * TOP_MARGIN)
    return max(natural, STEP * MIN_STEPS, STEP * (steps_needed(text) + 2))


def _sampled(canvas: Tensor, x: Tensor, y: Tensor, padding: str) -> Tensor:
    grid = torch.stack([x * (2 / canvas.shape[3]) - 1, y * (2 / canvas.shape[2]) - 1], -1)[:, 0]
    return functional.grid_sample(canvas, grid, padding_mode=padding, align_corners=False)
