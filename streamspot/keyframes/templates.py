"""A word's template: a tiny standardised crop, which tells cheaply whether it has changed."""

from collections.abc import Sequence

import numpy as np

from streamspot.geometry import Floats
from streamspot.keyframes.pyramid import Pyramid
from streamspot.pixels import read_only
from streamspot_kernels.templates import block_changes, sampled_templates


def templates_of(pyramid: Pyramid, boxes: Floats) -> Floats:
    """[N, ROWS, COLUMNS]"""
    return np.asarray(sampled_templates(read_only(pyramid.level(1)[..., None]), 2.0, boxes))


def changes(before: Sequence[Floats | None] | Floats, pyramid: Pyramid, boxes: Floats) -> Floats:
    """[N, blocks]: how much the boxes differ from the templates."""
    return np.asarray(block_changes(np.asarray(before), templates_of(pyramid, boxes)))
