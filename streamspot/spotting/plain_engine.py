"""Any network in plain torch, on a CPU or a GPU: for the papers' ones, and for validation."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from streamspot.geometry import Floats, Pixels
from streamspot.spotting.architectures import load_network
from streamspot.spotting.engine import Decoded, padded
from streamspot.spotting.sampling import channels_last
from streamspot.spotting.strip import Strip
from streamspot.spotting.weights import Weights


def fastest_precision(device: torch.device) -> torch.dtype:
    """bf16 where the hardware has it. Emulated, it is slower than full precision."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, precision == torch.bfloat16)


class PlainEngine:
    batch_size, depth, keeps_up = 1, 1, False

    def __init__(self, weights: Weights, device: str | torch.device = "cpu") -> None:
        self.device = torch.device(device)
        self.name, self.precision = f"{self.device} (torch)", fastest_precision(self.device)
        self.network = load_network(weights).eval().requires_grad_(False).to(self.device)

    def start(self, images: Sequence[Pixels], detect: bool = True) -> "_PlainJob":
        return _PlainJob(self, *images)


class _PlainJob:
    def __init__(self, engine: PlainEngine, image: Pixels) -> None:
        self._engine, self._image = engine, image

    @cached_property
    def _outputs(self) -> tuple[Tensor, Tensor, Tensor]:
        """The pixels, the maps and the shared features."""
        engine = self._engine
        pixels = torch.tensor(padded(self._image)[None], device=engine.device)
        pixels = channels_last(pixels.permute(0, 3, 1, 2).float())
        with autocast(engine.device, engine.precision):
            maps, shared = engine.network.detector(pixels)
        return pixels, maps, shared

    def detections(self) -> list[Floats]:
        maps = self._outputs[1][0].permute(1, 2, 0).float().contiguous()
        return [self._engine.network.boxes(maps.cpu().numpy())]

    def read(self, strip: Strip, shared: bool, logits: bool) -> Decoded:
        engine, (pixels, _, features) = self._engine, self._outputs
        with autocast(engine.device, engine.precision):
            words = engine.network.read(pixels, features * shared, strip)[:, :, 0].float().cpu()
        scores = np.zeros((strip.length, words.shape[1]), np.float32)
        for word, start, steps in zip(words.numpy(), strip.starts, strip.steps, strict=True):
            scores[start : start + steps] = word.T[:steps]
        return Decoded.of(scores, strip, logits)

    def release(self) -> None:
        self.__dict__.pop("_outputs", None)
