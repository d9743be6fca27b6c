"""The network on OpenVINO, the fastest CPU runtime for it. A warm start does not import torch."""

import hashlib
import logging
import platform
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from streamspot.errors import StreamspotError, cause_of
from streamspot.files import cache_folder, write_atomically
from streamspot.geometry import Floats, Pixels
from streamspot.spotting.engine import CpuEngine, warm_up
from streamspot.spotting.openvino_import import openvino
from streamspot.spotting.weights import Weights
from streamspot_kernels.boxes import STRIDE

log = logging.getLogger(__name__)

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
        self.name = f"cpu ({precision})"
        # Pinned threads would stay on their cores even when decoding or another program is there.
        settings: dict[str, Any] = {"NUM_STREAMS": parallel, "ENABLE_CPU_PINNING": False}
        settings["INFERENCE_PRECISION_HINT"] = real
        # Each new shape leaves about 40 compiled steps and 3 MB behind, by default 5000 of them.
        settings["CPU_RUNTIME_CACHE_CAPACITY"] = 600
        models = _converted(core, weights, "int8" if precision == "int8" else "real")
        self._compiled = [core.compile_model(model, "CPU", settings) for model in models]
        self._local = threading.local()
        warm_up(self)

    def run_detector(self, image: Pixels) -> tuple[Floats, Floats]:
        planes = -1, image.shape[0] // STRIDE, image.shape[1] // STRIDE
        maps, shared = (each.reshape(planes) for each in self._infer(0, image[None]))
        return maps.transpose(1, 2, 0), shared.transpose(1, 2, 0)

    def run_reader(self, crops: Floats, shared: Floats, mask: Floats) -> Floats:
        return self._infer(1, crops[None], shared[None], mask)[0]

    def _infer(self, part: int, *inputs: Pixels | Floats) -> tuple[Floats, ...]:
        if not hasattr(self._local, "requests"):
            self._local.requests = [model.create_infer_request() for model in self._compiled]
        request = self._local.requests[part]
        return tuple(request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple())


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
