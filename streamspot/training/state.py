"""Everything that a training run needs to go on, and the two files that it keeps."""

import copy
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor

from streamspot.spotting.alphabet import ALPHABET
from streamspot.spotting.network import Network
from streamspot.spotting.torch_engine import load_network
from streamspot.spotting.weights import Arrays, Description, Weights, save_weights
from streamspot.training.optimizer import Optimizer

AVERAGE_EVERY, AVERAGE_STEPS = 4, 300


def checkpoint_of(out: Path) -> Path:
    return out.with_name(out.name + ".checkpoint")


class TrainingState:
    """A checkpoint is a weights file that also holds the live network and the optimisers."""

    def __init__(self, start: Weights | None, device: torch.device, precision: torch.dtype) -> None:
        self.description = copy.deepcopy(start.description) if start else Description(ALPHABET)
        is_checkpoint = self.description.progress is not None
        self.progress = self.description.progress or 0.0
        self.average = load_network(start) if start else Network(ALPHABET)
        self.network = copy.deepcopy(self.average)
        if start and is_checkpoint:
            self.network = load_network(start, "live.")
        for network in (self.average, self.network):
            network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizers = {
            name: Optimizer(part, precision) for name, part in self.network.named_children()
        }
        if start and is_checkpoint:
            for name, tensor in self._optimizer_tensors().items():
                tensor.copy_(torch.tensor(start.arrays[name]))

    @torch.no_grad()
    def update_average(self) -> None:
        steps = self.description.trained.steps
        if steps % AVERAGE_EVERY == 0:
            share = min(1, AVERAGE_EVERY / min(AVERAGE_STEPS, 1 + steps / 10))
            live = self.network.state_dict()
            for name, tensor in self.average.state_dict().items():
                if tensor.is_floating_point():
                    tensor.lerp_(live[name], share)

    def weights(self, path: Path) -> Weights:
        """The averaged network in half precision, as it ships."""
        arrays = {
            name: array.astype(np.float16) if array.ndim == 4 else array
            for name, array in _arrays(self.average.state_dict()).items()
        }
        return Weights(msgspec.structs.replace(self.description, progress=None), arrays, path)

    def save(self, out: Path) -> None:
        weights = self.weights(out)
        save_weights(out, weights.description, weights.arrays)
        if self.progress >= 1:
            checkpoint_of(out).unlink(missing_ok=True)
            return
        tensors = self.average.state_dict() | self.network.state_dict(prefix="live.")
        description = msgspec.structs.replace(self.description, progress=self.progress)
        save_weights(checkpoint_of(out), description, _arrays(tensors | self._optimizer_tensors()))

    def _optimizer_tensors(self) -> dict[str, Tensor]:
        return {
            f"optimizer.{part}.{name}": tensor
            for part, optimizer in self.optimizers.items()
            for name, tensor in optimizer.state.items()
        }


def _arrays(tensors: dict[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
