"""The network in 8 bits: measuring its activations' ranges, and rounding to them."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization
from torch.utils.hooks import RemovableHandle

from streamspot.spotting.network import Layer, Network

# Without VNNI, x86 adds pairs of products in 16 bits, which weights of a full 8 bits can overflow.
WEIGHT_LEVELS = 63
CLIPPED_SHARE = 1e-5  # of a layer's activations may lie beyond its range
SAMPLE_STRIDE = 7
# Most layers take another layer's rounded output. These take a sum of two, or signed numbers.
TAKE_SUMS = ("detector.from16", "detector.from8", "detector.from4")
STAY_REAL = ("reader.stem", "reader.body.0")


def measure_ranges(network: Network, run: Callable[[], None]) -> dict[str, float]:
    """The largest usual activation at each place that is rounded, while `run` feeds the network."""
    ranges: dict[str, float] = {}

    def note(name: str, x: Tensor) -> Tensor:
        values = x.permute(0, 2, 3, 1).flatten()[::SAMPLE_STRIDE].float()
        largest = float(values.topk(1 + int(CLIPPED_SHARE * len(values))).values[-1])
        ranges[name] = round(max(ranges.get(name, 1e-3), largest), 4)
        return x

    hooks = _hook(network, note)
    run()
    for hook in hooks:
        hook.remove()
    return ranges


def quantise(network: Network, ranges: dict[str, float]) -> None:
    """Adds the rounding from which a runtime makes 8-bit convolutions. Fold the norms first."""
    rounded = torch.fake_quantize_per_tensor_affine
    _hook(network, lambda name, x: rounded(x, ranges[name] / 255, 0, 0, 255))
    # The stem's input is bytes already, shifted and scaled.
    network.detector.stride4.register_forward_pre_hook(
        lambda _, x: rounded(x[0], 1 / 64, 0, -128, 127)
    )
    for name, module in list(network.named_modules()):
        if isinstance(module, Layer) and name not in STAY_REAL:
            register_parametrization(module.conv, "weight", _RoundedWeights(module.conv.weight))
    head = network.detector.head
    register_parametrization(head, "weight", _RoundedWeights(head.weight))


class _RoundedWeights(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.scales = weight.detach().abs().amax((1, 2, 3)).clamp(min=1e-8) / WEIGHT_LEVELS

    def forward(self, weight: Tensor) -> Tensor:
        zeros = torch.zeros(len(self.scales), dtype=torch.int32)
        return torch.fake_quantize_per_channel_affine(weight, self.scales, zeros, 0, -128, 127)


def _hook(network: Network, change: Callable[[str, Tensor], Tensor]) -> list[RemovableHandle]:
    def after(name: str, _: nn.Module, __: object, output: Tensor) -> Tensor:
        return change(name, output)

    def before(name: str, _: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        return change(f"{name}.input", inputs[0])

    layers = {name: module for name, module in network.named_modules() if isinstance(module, Layer)}
    return [
        *(layer.register_forward_hook(partial(after, name)) for name, layer in layers.items()),
        *(layers[name].register_forward_pre_hook(partial(before, name)) for name in TAKE_SUMS),
    ]
