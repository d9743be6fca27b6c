"""Shows that a network can learn: it sees the same few pictures until it finds and reads them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from streamspot.files import font_files
from streamspot.spotting.alphabet import ALPHABET
from streamspot.spotting.weights import Description
from streamspot.training.fonts import atlases
from streamspot.training.material import Material
from streamspot.training.photos import Photos
from streamspot.training.targets import Tile, targets_of, words_of
from streamspot.training.team import Team
from streamspot.training.tiles import TileBatch
from streamspot.training.trainer import Trainer


def memorise(architecture, photos, steps, out, pretrained=False):
    """`photos` are records of one size, whose sides are multiples of 32."""
    material = Material(ALPHABET, photos, fonts=atlases(font_files()[:8], ALPHABET))
    description = Description(ALPHABET, architecture=architecture)
    trainer = Trainer(material, description, Team(torch.device("cpu")), pretrained=pretrained)
    scenes = Photos(photos, [], ALPHABET).scenes
    pixels = torch.tensor(np.stack([scene.pixels for scene in scenes])).permute(0, 3, 1, 2).float()
    tiles, size = [Tile(scene.quads, scene.texts) for scene in scenes], pixels.shape[2:]
    targets = targets_of(words_of(tiles, *size), *size, pixels.device)
    trainer.lessons.supply.tiles = lambda: (TileBatch(pixels, tiles), targets)
    trainer.lessons.recipe = replace(trainer.recipe, reads_crops=False)
    with ThreadPoolExecutor(1) as pool:
        for step in range(steps):
            trainer.state.progress = step / steps
            outcomes = trainer.step(pool)
    trainer.state.progress = 1
    trainer.state.save(out)
    return outcomes[0].losses
