"""Converts weights for OpenVINO. The engine runs this with WEIGHTS FOLDER PRECISION."""

import sys
from pathlib import Path

import torch

from streamspot.errors import StreamspotError
from streamspot.spotting.engine import SHARED_CHANNELS
from streamspot.spotting.openvino_import import openvino
from streamspot.spotting.strip import CROP_HEIGHT, STEP
from streamspot.spotting.torch_engine import FrameDetector, inference_parts
from streamspot.spotting.weights import Weights

# Each half's inputs, with -1 where the size varies.
SHAPES = {
    "detector": [[1, -1, -1, 3]],
    "reader": [[1, CROP_HEIGHT, -1, 3], [1, CROP_HEIGHT // STEP, -1, SHARED_CHANNELS], [-1]],
}
EXAMPLES = {
    "detector": (torch.zeros(1, 64, 96, 3, dtype=torch.uint8),),
    "reader": (
        torch.zeros(1, CROP_HEIGHT, 16 * STEP, 3),
        torch.zeros(1, CROP_HEIGHT // STEP, 16, SHARED_CHANNELS),
        torch.ones(16),
    ),
}


class _Planar(torch.nn.Module):
    """Gives its outputs as [1, channels, cells], which OpenVINO writes out fastest."""

    def __init__(self, detector: FrameDetector) -> None:
        super().__init__()
        self.detector = detector.detector

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        maps, shared = self.detector(images.permute(0, 3, 1, 2).float())
        return maps.flatten(2), shared.flatten(2)


def export(weights: Weights, folder: Path, precision: str) -> None:
    detector, reader = inference_parts(weights, in_8_bits=precision == "int8")
    for name, part in zip(SHAPES, (_Planar(detector).eval(), reader), strict=True):
        model = openvino.convert_model(part, example_input=EXAMPLES[name], input=SHAPES[name])
        openvino.save_model(model, folder / f"{name}.xml", compress_to_fp16=False)


if __name__ == "__main__":
    try:
        export(Weights.load(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except StreamspotError as error:
        sys.exit(str(error))
