"""The network on OpenVINO, the fastest CPU runtime for it. A warm start does not import torch."""

import hashlib
import logging
import platform
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamspot.cores import usable_cores
from streamspot.errors import StreamspotError, cause_of
from streamspot.files import cache_folder, write_atomically
from streamspot.geometry import Floats, Pixels
from streamspot.spotting.engine import CpuEngine, Features, reader_shapes, rounded_up, warm_up
from streamspot.spotting.openvino_import import openvino
from streamspot.spotting.strip import STEP, windows_over
from streamspot.spotting.weights import Weights
from streamspot_kernels.boxes import STRIDE

log = logging.getLogger(__name__)

WINDOWS = (48, 128)  # the steps that the reader takes at once
SMALL_AREA = 512 * 384  # up to which an image is likely the shrunk copy of another
PARTS = ("detector", "reader")
# The converted network depends on these files as well as on the weights.
SOURCES = ("network.py", "torch_engine.py", "quantise.py", "openvino_export.py")


class OpenVinoEngine(CpuEngine):
    """Any thread may call it. `parallel` calls run at once, on equal parts of the cores."""

    def __init__(self, weights: Weights, parallel: int = 1, precision: str | None = None) -> None:
        """`precision` is int8, bf16 or f32. The default is the fastest that the CPU has."""
        core = openvino.Core()
        native = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        real = "bf16" if "BF16" in native and precision != "f32" else "f32"
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        precision = precision or ("int8" if is_x86 and weights.description.ranges else real)
        self._classes = len(weights.description.alphabet) + 1
        self.name = f"cpu ({precision})"
        # Pinned threads would stay on their cores even when decoding or another program is there.
        settings: dict[str, Any] = {"NUM_STREAMS": parallel, "ENABLE_CPU_PINNING": False}
        settings["INFERENCE_PRECISION_HINT"] = real
        # Each new shape leaves about 40 compiled steps and 3 MB behind, by default 5000 of them.
        settings["CPU_RUNTIME_CACHE_CAPACITY"] = 600
        detector, reader = _converted(core, weights, "int8" if precision == "int8" else "real")
        # A model takes up to a millisecond to turn to another shape, so each job has its own.
        models = [detector, detector.clone(), *(_with_steps(reader, steps) for steps in WINDOWS)]
        with ThreadPoolExecutor(usable_cores()) as pool:
            compiled = pool.map(lambda model: core.compile_model(model, "CPU", settings), models)
            self._own = _Requests(list(compiled))
        warm_up(self)

    def run_detector(self, image: Pixels) -> tuple[Floats, Features]:
        height, width = map(rounded_up, image.shape[:2])
        planes = np.zeros((1, 3, height, width), np.uint8)
        cv2.split(image, list(planes[0, :, : image.shape[0], : image.shape[1]]))
        planes ^= 128
        request = self._own.detectors[height * width > SMALL_AREA]
        request.set_input_tensor(openvino.Tensor(planes.view(np.int8), shared_memory=True))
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


def _with_steps(reader: Any, steps: int) -> Any:
    fixed = reader.clone()
    fixed.reshape(dict(enumerate(reader_shapes(steps))))
    return fixed


def _converted(core: Any, weights: Weights, precision: str) -> list[Any]:
    """Both halves from the cache, converted first if these weights are new to it."""
    key = hashlib.sha256(f"{weights.description} {precision} {openvino.__version__}".encode())
    for name in SOURCES:
        key.update(Path(__file__).with_name(name).read_bytes())
    folder = cache_folder() / "networks" / key.hexdigest()[:24]
    try:
        return _read(core, folder)
    except (OSError, RuntimeError):
        log.info("preparing the network for this CPU, which is done once")
    with tempfile.TemporaryDirectory() as scratch:
        _convert(weights.path, Path(scratch), precision)
        try:
            for path in Path(scratch).iterdir():
                write_atomically(folder / path.name, path.read_bytes())
        except OSError as error:
            log.warning("cannot keep the network in %s: %s", folder.parent, cause_of(error))
        return _read(core, Path(scratch))


def _read(core: Any, folder: Path) -> list[Any]:
    return [
        core.read_model(
            (folder / f"{part}.xml").read_bytes(), (folder / f"{part}.bin").read_bytes()
        )
        for part in PARTS
    ]


def _convert(weights: Path, folder: Path, precision: str) -> None:
    """In a process of its own, so that torch's memory goes away with it."""
    module = "streamspot.spotting.openvino_export"
    command = [
        sys.executable,
        "-P",
        "-W",
        "ignore",
        "-m",
        module,
        str(weights),
        str(folder),
        precision,
    ]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or f"exit code {result.returncode}"
        raise StreamspotError(f"cannot prepare the network: {cause}")
