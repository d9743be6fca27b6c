"""Converts weights for OpenVINO. The engine runs this with WEIGHTS FOLDER PRECISION."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

from streamspot.errors import StreamspotError
from streamspot.spotting.engine import reader_shapes
from streamspot.spotting.openvino_import import openvino
from streamspot.spotting.torch_engine import FrameDetector, inference_parts
from streamspot.spotting.weights import Weights


class _Detector(nn.Module):
    """Takes planes of signed bytes and gives [1, channels, cells], which OpenVINO copies least.

    With a `unit`, the shared features come as bytes that count it.
    """

    def __init__(self, detector: FrameDetector, unit: float | None) -> None:
        super().__init__()
        self.detector, self.unit = detector.detector, unit

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        maps, shared = self.detector.from_centred(planes.float())
        if self.unit:
            shared = torch.fake_quantize_per_tensor_affine(shared * (1 / self.unit), 1, 0, 0, 255)
            shared = shared.to(torch.uint8)
        return maps.flatten(2), shared.flatten(2)


def export(weights: Weights, folder: Path, precision: str) -> None:
    ranges = weights.description.ranges if precision == "int8" else None
    unit = ranges["detector.from4"] / 255 if ranges else None
    detector, reader = inference_parts(weights, in_8_bits=bool(ranges))
    reader.reader.from_shared.weight *= unit or 1
    halves = {
        "detector": (_Detector(detector, unit), torch.int8, lambda side: [[1, 3, side, side]]),
        "reader": (reader, torch.float32, reader_shapes),
    }
    for name, (half, kind, shapes) in halves.items():
        example = tuple(torch.ones(shape, dtype=kind) for shape in shapes(64))
        varying = [[max(side, -1) for side in shape] for shape in shapes(-1)]
        model = openvino.convert_model(half.eval(), example_input=example, input=varying)
        openvino.save_model(model, folder / f"{name}.xml", compress_to_fp16=False)


if __name__ == "__main__":
    try:
        export(Weights.load(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except StreamspotError as error:
        sys.exit(str(error))
