"""The network on OpenVINO, the fastest CPU runtime for it."""

import platform
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from streamspot.cores import usable_cores
from streamspot.geometry import Floats, Pixels
from streamspot.pixels import read_only
from streamspot.spotting.engines.engine import CpuEngine, Features, rounded_up, warm_up
from streamspot.spotting.engines.openvino_graph import ModelBuilder, reader_shapes
from streamspot.spotting.engines.openvino_import import openvino
from streamspot.spotting.strip import STEP, windows_over
from streamspot.spotting.weights import Weights
from streamspot_kernels.boxes import STRIDE
from streamspot_kernels.planes import signed_planes

WINDOWS = (32, 64, 128)  # the steps that the reader takes at once
SMALL_AREA = 512 * 384  # up to which an image is likely the shrunk copy of another


class OpenVinoEngine(CpuEngine):
    """Any thread may call it. `parallel` calls run at once, on equal parts of the cores."""

    def __init__(self, weights: Weights, parallel: int = 1, precision: str | None = None) -> None:
        """`precision` is int8, bf16 or f32. The default is the fastest that the CPU has."""
        core = openvino.Core()
        native = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        real = "f32" if precision == "f32" else _fastest_float(native, is_x86)
        precision = precision or ("int8" if is_x86 and weights.description.ranges else real)
        self._classes = len(weights.description.alphabet) + 1
        self.name = f"cpu ({precision})"
        # Pinned threads would stay on their cores even when decoding or another program is there.
        settings: dict[str, Any] = {"NUM_STREAMS": parallel, "ENABLE_CPU_PINNING": False}
        settings["INFERENCE_PRECISION_HINT"] = real
        settings["INFERENCE_NUM_THREADS"] = usable_cores()  # OpenVINO does not see a CPU quota
        # Each new shape leaves about 40 compiled steps and 3 MB behind, by default 5000 of them.
        settings["CPU_RUNTIME_CACHE_CAPACITY"] = 600
        builder = ModelBuilder(weights, in_8_bits=precision == "int8")
        detector, reader = builder.detector(), builder.reader()
        # A model takes up to a millisecond to turn to another shape, so each job has its own.
        models = [detector, detector.clone(), *(_with_steps(reader, steps) for steps in WINDOWS)]
        with ThreadPoolExecutor(usable_cores()) as pool:
            compiled = pool.map(lambda model: core.compile_model(model, "CPU", settings), models)
            self._own = _Requests(list(compiled))
        warm_up(self)

    def run_detector(self, image: Pixels) -> tuple[Floats, Features]:
        height, width = map(rounded_up, image.shape[:2])
        planes = signed_planes(read_only(np.ascontiguousarray(image)), height, width)
        request = self._own.detectors[height * width > SMALL_AREA]
        request.set_input_tensor(openvino.Tensor(planes, shared_memory=True))
        outputs = request.infer(share_outputs=True).to_tuple()
        maps, shared = (each.reshape(-1, height // STRIDE, width // STRIDE) for each in outputs)
        return maps.transpose(1, 2, 0), shared.transpose(1, 2, 0)

    def run_reader(self, crops: Floats, shared: Floats, mask: Floats) -> Floats:
        logits = np.zeros((len(mask), self._classes), np.float32)
        for start, size, kept in windows_over(mask, WINDOWS):
            request, (pixels, features, inked), scores = self._own.readers[size]
            steps = min(size, len(mask) - start)
            pixels[0, :, : steps * STEP] = crops[:, start * STEP : (start + steps) * STEP]
            features[0, :, :steps] = shared[:, start : start + steps]
            inked[:steps], inked[steps:] = mask[start : start + steps], 0
            request.infer(share_outputs=True)
            logits[kept] = scores[kept.start - start : kept.stop - start]
        return logits


class _Requests(threading.local):
    """Each thread's own, with the buffers of the readers."""

    def __init__(self, compiled: list[Any]) -> None:
        requests = [model.create_infer_request() for model in compiled]
        self.detectors = requests[:2]
        self.readers = {
            steps: (
                each,
                [tensor.data for tensor in each.input_tensors],
                each.get_output_tensor().data,
            )
            for steps, each in zip(WINDOWS, requests[2:], strict=True)
        }
        for _, inputs, _ in self.readers.values():
            for array in inputs:
                array[:] = 0  # a mask does not clear a stray NaN


def _fastest_float(capabilities: list[str], is_x86: bool) -> str:
    """On Arm, half precision is OpenVINO's own default where the CPU has it."""
    name, capability = ("bf16", "BF16") if is_x86 else ("f16", "FP16")
    return name if capability in capabilities else "f32"


def _with_steps(reader: Any, steps: int) -> Any:
    fixed = reader.clone()
    fixed.reshape(dict(enumerate(reader_shapes(steps))))
    return fixed
