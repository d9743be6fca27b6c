"""Any network in plain torch, on a CPU or a GPU: for the papers' ones, and for validation."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from streamspot.geometry import Floats, Pixels
from streamspot.spotting.engines.engine import LONGEST_STRIP, Decoded, padded
from streamspot.spotting.models.architectures import load_network
from streamspot.spotting.models.sampling import channels_last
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
    batch_size, longest_strip, depth = 1, LONGEST_STRIP, 1

    def __init__(self, weights: Weights, device: str | torch.device = "cpu") -> None:
        self.device = torch.device(device)
        self.name, self.precision = f"{self.device} (torch)", fastest_precision(self.device)
        self.network = load_network(weights).eval().requires_grad_(False).to(self.device)
        self.every_frame = not self.network.reads_pixels
        _, features = self.network.detector(torch.zeros(1, 3, 64, 64, device=self.device))
        self.channels, self.stride = features.shape[1], 64 // features.shape[2]

    def start(self, images: Sequence[Pixels], detect: bool = True) -> "_PlainJob":
        return _PlainJob(self, images[0], detect)


class _PlainJob:
    def __init__(self, engine: PlainEngine, image: Pixels, detect: bool) -> None:
        pixels = torch.tensor(padded(image)[None], device=engine.device)
        self._engine, self._pixels = engine, channels_last(pixels.permute(0, 3, 1, 2).float())
        self._maps: Tensor | None = None
        if detect:
            with autocast(engine.device, engine.precision):
                self._maps, self._features = engine.network.detector(self._pixels)
        else:
            cells = [side // engine.stride for side in self._pixels.shape[2:]]
            self._features = self._pixels.new_zeros(1, engine.channels, *cells)

    def detections(self) -> list[Floats]:
        assert self._maps is not None
        maps = self._maps[0].permute(1, 2, 0).float().contiguous()
        return [self._engine.network.boxes(maps.cpu().numpy())]

    def read(self, strip: Strip, shared: bool, logits: bool) -> Decoded:
        engine, pixels, features = self._engine, self._pixels, self._features
        with autocast(engine.device, engine.precision):
            words = engine.network.read(pixels, features * shared, strip)[:, :, 0].float().cpu()
        scores = np.zeros((strip.length, words.shape[1]), np.float32)
        for word, start, steps in zip(words.numpy(), strip.starts, strip.steps, strict=True):
            scores[start : start + steps] = word.T[:steps]
        return Decoded.of(scores, strip, logits)

    def release(self) -> None:
        self._maps = None
