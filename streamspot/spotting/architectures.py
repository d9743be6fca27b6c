"""What every network offers to the trainer and the engines, and how one is built."""

import torch
from torch import Tensor, nn

from streamspot.errors import StreamspotError
from streamspot.geometry import Floats
from streamspot.spotting.strip import Strip
from streamspot.spotting.weights import Description, Weights


class SpottingNetwork(nn.Module):
    """`detector` takes RGB [N, 3, H, W] in 0..255, with sides divisible by 32, to its maps and its
    shared features. `reader.head` has a row for the blank and for each character.
    """

    detector: nn.Module
    reader: nn.Module

    def boxes(self, maps: Floats) -> Floats:
        """One image's maps [H, W, C] to rows of (box, score, chance of reading backwards)."""
        raise NotImplementedError

    def read(self, images: Tensor, shared: Tensor, strip: Strip) -> Tensor:
        """The logits [words, classes, 1, steps] of a strip's words, padded to the longest."""
        raise NotImplementedError


def build_network(description: Description) -> SpottingNetwork:
    classes = len(description.alphabet) + 1
    if description.architecture == "streamspot":
        from streamspot.spotting.network import Network

        return Network(classes)
    if description.architecture == "deep-textspotter":
        from streamspot.spotting.deep_textspotter import DeepTextSpotter

        return DeepTextSpotter(classes)
    from streamspot.spotting.fots import Fots

    return Fots(classes, "resnet50" if description.architecture == "fots" else "resnet34")


def load_network(weights: Weights, prefix: str = "") -> SpottingNetwork:
    network = build_network(weights.description)
    try:
        state = {name: torch.tensor(weights.arrays[prefix + name]) for name in network.state_dict()}
        network.load_state_dict(state)
    except (KeyError, RuntimeError) as error:
        raise StreamspotError(f"{weights.path}: the weights do not fit the network") from error
    return network.to(memory_format=torch.channels_last)
