"""Chooses what the reader reads in a tile: mostly the detector's own boxes, right or wrong."""

import math
from dataclasses import dataclass

import numpy as np

from streamspot.geometry import Floats, areas, intersections, quads_of
from streamspot.training.chance import Chance

OWN_BOX_SHARE = 0.7


@dataclass(frozen=True)
class Example:
    tile: int
    box: Floats
    text: str


def examples_of(
    words: list[Example], detections: Floats, all_quads: Floats, chance: Chance
) -> list[Example]:
    """For one tile's readable words. A box around several words reads them with their spaces."""
    quads = quads_of(np.stack([word.box for word in words]))
    found = quads_of(detections[:, :5])
    shared = intersections(found, quads)
    strays = intersections(found, all_quads).sum(axis=1) - shared.sum(axis=1)
    examples, left = [], set(range(len(words)))
    for box, size, overlap, stray in zip(
        detections[:, :5], areas(found), shared, strays, strict=True
    ):
        held = np.flatnonzero(overlap > 0.8 * areas(quads)).tolist()
        fills = overlap[held].sum()
        clean = held and fills > 0.55 * size and overlap.sum() - fills + stray < 0.15 * size
        if not clean or (len(held) == 1 and chance.random() > OWN_BOX_SHARE):
            continue
        box = box.copy()
        box[4] += math.pi * (math.cos(box[4] - words[held[0]].box[4]) < 0)
        in_line = all(
            math.cos(box[4] - words[i].box[4]) > 0.9 and words[i].box[3] > 0.6 * box[3]
            for i in held
        )
        if in_line:
            axis = np.array([math.cos(box[4]), math.sin(box[4])])
            order = np.argsort([words[index].box[:2] @ axis for index in held])
            text = " ".join(words[held[place]].text for place in order)
            examples.append(Example(words[0].tile, box, text))
            left -= set(held)
    return examples + [_jittered(words[index], chance) for index in sorted(left)]


def _jittered(word: Example, chance: Chance) -> Example:
    spread = np.array([0.06, 0.05, 0.12, 0.09, 0.06 / word.box[2]]) * word.box[3]
    error = np.array([chance.gauss(0, each) for each in spread], np.float32)
    return Example(word.tile, word.box + error, word.text)
