"""Batches of tiles for the detector: windows on real photos, some with a synthetic sign."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from streamspot.evaluation.labels import DO_NOT_CARE
from streamspot.geometry import Floats, areas, boxes_of, intersections
from streamspot.training import paint
from streamspot.training.chance import Chance
from streamspot.training.fonts import BASELINE, CAP_HEIGHT, LINE_HEIGHT
from streamspot.training.photos import Photos, Scene
from streamspot.training.typeset import Style, Typesetter

MISTAKE_SHARE, ANYWHERE_SHARE = 0.1, 0.1
LONE_SHARE = 0.2  # of signs hold one or two characters, which photos seldom have labelled


@dataclass(frozen=True)
class Framing:
    """Tiles take one of `sizes` for `hold` batches. A `view` gives the matrix from a scene of some
    size to a square tile; without one, most tiles are centred on a word."""

    sizes: Sequence[tuple[int, int]]
    hold: int = 1
    view: Callable[[Chance, tuple[int, int], int], Floats] | None = None


@dataclass
class Tile:
    """A tile's words. A text is DO_NOT_CARE, or None where its direction is unknown."""

    scene: Scene
    to_scene: Floats  # a 3×3 matrix
    quads: Floats
    texts: list[str | None] = field(default_factory=list)


@dataclass(frozen=True)
class TileBatch:
    pixels: Tensor  # [N, 3, H, W]
    tiles: list[Tile]


class TileMaker:
    def __init__(
        self,
        typesetter: Typesetter,
        photos: Photos,
        chance: Chance,
        framing: Framing,
        sign_share: float,
    ) -> None:
        self.sign_share = sign_share
        self.framing, self._size, self._batches = framing, framing.sizes[0], 0
        self.typesetter, self.scenes, self.chance = typesetter, photos.scenes, chance
        self.cumulative = list(accumulate(scene.pixels.numel() for scene in self.scenes))
        self.mistakes: deque[tuple[Scene, Floats]] = deque(maxlen=4000)

    def batch(self, area: int) -> TileBatch:
        """Tiles of about `area` pixels in all."""
        chance = self.chance
        if self._batches % self.framing.hold == 0:
            self._size = chance.choice(self.framing.sizes)
        (height, width), self._batches = self._size, self._batches + 1
        pictures, tiles = [], []
        for _ in range(max(2, area // (height * width))):
            signed = chance.random() < self.sign_share
            picture, tile = self._window(height, width, on_word=not signed)
            pictures.append(self._with_sign(picture, tile) if signed else picture)
            tiles.append(tile)
        pixels = torch.cat(pictures)
        spoilt = pixels[: len(pixels) // 3]
        if len(spoilt):
            soft = paint.blurred(spoilt, chance.between(len(spoilt), 0, 1.3), chance, 3)
            spoilt.copy_(paint.noisy(soft, 12, chance))
        return TileBatch(paint.recoloured(pixels, chance), tiles)

    def remember_mistake(self, tile: Tile, x: float, y: float) -> None:
        """Marks a place where the detector saw text that is not there, to show it again."""
        self.mistakes.append((tile.scene, _moved(np.array([x, y], np.float32), tile.to_scene)))

    def _window(self, height: int, width: int, on_word: bool) -> tuple[Tensor, Tile]:
        chance = self.chance
        scene = chance.choices(self.scenes, cum_weights=self.cumulative)[0]
        focus = np.array([chance.uniform(0.1, 0.9) * n for n in scene.pixels.shape[1::-1]])
        scale, kind = chance.log_uniform(0.7, 1.45), chance.random()
        if kind < MISTAKE_SHARE and self.mistakes:
            scene, focus = chance.choice(self.mistakes)
        elif on_word and scene.cared and kind > MISTAKE_SHARE + ANYWHERE_SHARE:
            box = boxes_of(scene.quads[[chance.choice(scene.cared)]])[0]
            focus = box[:2]
            if chance.random() < 0.3 or box[3] * scale > height / 2:
                scale = float(np.clip(chance.log_uniform(12, height / 2.5) / box[3], 0.25, 2.2))
        to_tile = self._placement(focus, scale, height, width, spread=0.3)
        if self.framing.view:
            to_tile = self.framing.view(chance, (scene.pixels.shape[1], len(scene.pixels)), width)
        to_scene = np.linalg.inv(to_tile).astype(np.float32)
        texts = [t if i in scene.cared else DO_NOT_CARE for i, t in enumerate(scene.texts)]
        tile = Tile(scene, to_scene, _moved(scene.quads, to_tile), texts)
        return _warped(scene.pixels.permute(2, 0, 1), to_scene, height, width), tile

    def _placement(
        self, focus: Floats, scale: float, height: int, width: int, spread: float, turn: float = 0
    ) -> Floats:
        """A matrix that brings `focus` near the tile's middle, turned and stretched."""
        chance = self.chance
        quarter = chance.choice([-0.5, 0.5]) * math.pi + chance.gauss(0, 0.1)
        angles = [0, chance.gauss(0, 0.12), chance.uniform(-0.8, 0.8), quarter]
        angles += [math.pi + chance.gauss(0, 0.1), chance.uniform(-math.pi, math.pi)]
        angle = turn + chance.choices(angles, [30, 42, 12, 8, 4, 4])[0]
        cos, sin, stretch = math.cos(angle), math.sin(angle), chance.log_uniform(0.8, 1.2)
        matrix = np.eye(3, dtype=np.float32)
        slant = [[stretch, chance.gauss(0, 0.07)], [0, 1]]
        matrix[:2, :2] = scale * np.array([[cos, -sin], [sin, cos]]) @ slant
        middle = [(0.5 + chance.uniform(-spread, spread)) * side for side in (width, height)]
        matrix[:2, 2] = middle - matrix[:2, :2] @ focus
        return matrix

    def _with_sign(self, picture: Tensor, tile: Tile) -> Tensor:
        chance = self.chance
        height, width = picture.shape[2:]
        letter_height = chance.log_uniform(7, height / 2.2 if chance.random() < 0.5 else 30)
        scale = letter_height / CAP_HEIGHT
        unread = self.typesetter.unread_style(chance) if chance.random() < 0.18 else None
        style = unread or self.typesetter.style(chance)
        page, quads, texts = self._page(style, room=(height / scale, width / scale))
        low, high = quads.min((0, 1)), quads.max((0, 1))
        turn = math.pi / 2 * (self.typesetter.fonts[style.font].kind == "stacked")
        to_tile = self._placement((low + high) / 2, scale, height, width, 0.15, turn)
        to_page = np.linalg.inv(to_tile).astype(np.float32)
        border = chance.log_uniform(6, 120)
        low, high = low - border, high + border

        points = _grid(to_page, height, width, picture.device)
        inside = torch.minimum(points - points.new_tensor(low), points.new_tensor(high) - points)
        on_panel = (inside.amin(-1) * scale).clamp(0, 1)[None]
        ground, colour = paint.colours(1, chance)
        panel = torch.lerp(picture, ground, on_panel * (1 - 0.6 * chance.random() ** 2))
        ink = _warped(page, to_page, height, width)
        if letter_height > 16:
            picture = paint.inked(panel, ink, colour, chance)
        else:
            picture = torch.lerp(panel, colour, ink)
        if chance.random() < 0.6:
            spread = chance.between(1, 0.2, min(1.6, letter_height / 14))
            picture = paint.noisy(paint.blurred(picture, spread, chance, 2), 6, chance)

        covered = intersections(tile.quads, _moved(_rectangles(np.r_[low, high][None]), to_tile))
        hidden = covered[:, 0] > 0.05 * areas(tile.quads)
        tile.texts = [DO_NOT_CARE if h else t for t, h in zip(tile.texts, hidden, strict=True)]
        if texts:
            tile.quads = np.concatenate([tile.quads, _moved(quads, to_tile)])
            tile.texts += texts
        return picture

    def _page(self, style: Style, room: tuple[float, float]) -> tuple[Tensor, Floats, list[str]]:
        """A few lines: their ink [1, H, W], their words' quads, and the words unless symbols."""
        chance, typesetter = self.chance, self.typesetter
        font = typesetter.fonts[style.font]
        pitch = chance.randint(44, 70)
        lines = []
        for _ in range(chance.randint(1, max(1, min(8, int(room[0] / pitch))))):
            words = [typesetter.word(style, chance) for _ in range(chance.randint(1, 5))]
            while typesetter.length(" ".join(words), style) > room[1] and len(words[0]) > 1:
                words = words[:-1] or [words[0][: len(words[0]) * 2 // 3]]
                words = words[:1] if len(words[0]) == 1 else words
            lines.append(words)
        if chance.random() < LONE_SHARE:
            word = lines[0][0] if chance.random() < 0.6 else str(chance.randrange(100))
            lone = word[: chance.choice([1, 1, 2])]
            lines = [[lone]] if set(lone) <= font.glyphs.keys() else lines
        ink, bounds = typesetter.set([" ".join(words) for words in lines], [style] * len(lines))
        page = ink.new_zeros(1, pitch * len(lines) + LINE_HEIGHT, ink.shape[3])
        found = []
        for row, (words, extents) in enumerate(zip(lines, bounds.cpu().numpy(), strict=True)):
            page[:, row * pitch : row * pitch + LINE_HEIGHT] += ink[row]
            extents = extents[: len(words)]
            extents[:, 1] = np.minimum(extents[:, 1], BASELINE - 0.6 * CAP_HEIGHT)
            extents[:, 3] = np.maximum(extents[:, 3], BASELINE)
            found.append(extents + np.array([-3, row * pitch - 3, 3, row * pitch + 3]))
        texts = [] if font.kind == "symbols" else [word for words in lines for word in words]
        texts = [text if any(map(str.isalnum, text)) else DO_NOT_CARE for text in texts]
        return page.clamp_(max=1), _rectangles(np.concatenate(found)), texts


def _rectangles(extents: Floats) -> Floats:
    return extents[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2).astype(np.float32)


def _moved(points: Floats, matrix: Floats) -> Floats:
    return (points @ matrix[:2, :2].T + matrix[:2, 2]).astype(np.float32)


def _grid(matrix: Floats, height: int, width: int, device: torch.device) -> Tensor:
    """Where `matrix` takes the centre of each pixel: [1, H, W, 2]."""
    columns = torch.tensor(matrix[:2].T, dtype=torch.float32, device=device)
    x, y = (torch.arange(0.5, side, device=device)[:, None] for side in (width, height))
    return ((x * columns[0]).flatten() + (y * columns[1] + columns[2]).repeat(1, width)).view(
        1, height, width, 2
    )


def _warped(image: Tensor, to_image: Floats, height: int, width: int) -> Tensor:
    """A tile [1, C, H, W] of an image [C, H', W']. Only the part in view is converted."""
    corners = _moved(_rectangles(np.array([[0, 0, width, height]]))[0], to_image)
    shrink = max(1, round(math.sqrt(abs(np.linalg.det(to_image)))))
    size = np.array(image.shape[:0:-1])
    low = np.clip(corners.min(0) - 2 * shrink, 0, size).astype(int)
    high = np.clip(corners.max(0) + 2 * shrink, 0, size).astype(int)
    extent = (high - low) // shrink * shrink
    if extent.min() < 1:
        return torch.zeros(1, len(image), height, width, device=image.device)
    window = image[None, :, low[1] : high[1], low[0] : high[0]].float()
    if shrink > 1:
        window = functional.avg_pool2d(window, shrink)
    to_unit = np.array([[2 / extent[0], 0, 0], [0, 2 / extent[1], 0], [0, 0, 1]], np.float32)
    to_unit[:2, 2] = -2 * low / extent - 1
    grid = _grid(to_unit @ to_image, height, width, image.device)
    return functional.grid_sample(window, grid, align_corners=False)
