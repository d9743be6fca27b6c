"""Muon for the hidden convolutions, AdamW for the rest."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

MUON_RATE, MUON_MOMENTUM, MUON_DECAY = 0.012, 0.95, 0.02
ADAM_RATE, ADAM_BETAS = 0.003, (0.9, 0.99)
MAX_GRADIENT_NORM, TETHER = 5.0, 0.003


class Optimizer:
    """Steps one part of the network. `state` is plain tensors, so a checkpoint runs no code.

    torch's own Muon takes only matrices, and always computes in bf16, which is very slow on a
    CPU that lacks it.
    """

    def __init__(self, part: nn.Module, precision: torch.dtype, muon: bool, tethered: bool) -> None:
        """`tethered` weights are drawn back towards where they started, so as to forget less."""
        self.precision = precision
        self.parameters = dict(part.named_parameters())
        self.state: dict[str, Tensor] = {"steps": torch.zeros(())}
        for name, parameter in self.parameters.items():
            self.state[f"{name}.mean"] = torch.zeros_like(parameter)
            if tethered:
                self.state[f"{name}.start"] = parameter.detach().clone()
            if not (muon and name.endswith("conv.weight") and parameter.shape[1] > 3):
                self.state[f"{name}.square"] = torch.zeros_like(parameter)

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        norm = float(nn.utils.get_total_norm(gradients))
        if not norm < torch.inf:
            return
        steps = int(self.state["steps"].add_(1))
        for (name, parameter), gradient in zip(self.parameters.items(), gradients, strict=True):
            if norm > MAX_GRADIENT_NORM:
                gradient = gradient * (MAX_GRADIENT_NORM / norm)
            mean, square = self.state[f"{name}.mean"], self.state.get(f"{name}.square")
            start = self.state.get(f"{name}.start")
            if start is not None:
                parameter.lerp_(start, rate * TETHER)
            if square is None:
                mean.lerp_(gradient, 1 - MUON_MOMENTUM)
                update = self._orthogonal(gradient.lerp(mean, MUON_MOMENTUM))
                if start is None:
                    parameter.mul_(1 - rate * MUON_RATE * MUON_DECAY)
                parameter.add_(update, alpha=-rate * MUON_RATE)
            else:
                mean.lerp_(gradient, 1 - ADAM_BETAS[0])
                square.lerp_(gradient.square(), 1 - ADAM_BETAS[1])
                spread = (square / (1 - ADAM_BETAS[1] ** steps)).sqrt_().add_(1e-8)
                size = rate * ADAM_RATE / (1 - ADAM_BETAS[0] ** steps)
                parameter.addcdiv_(mean, spread, value=-size)

    def _orthogonal(self, update: Tensor) -> Tensor:
        """Newton-Schulz steps towards the nearest orthogonal matrix."""
        channels_last = update.permute(0, 2, 3, 1)
        matrix = channels_last.flatten(1)
        matrix = (matrix / (matrix.norm() + 1e-12)).to(self.precision)
        for _ in range(5):
            gram = matrix @ matrix.T
            polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
        return matrix.float().view(channels_last.shape).permute(0, 3, 1, 2)
