"""Another maker's CTC line reader, in ONNX and PaddleOCR's convention, behind our detector."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from streamspot.cores import usable_cores
from streamspot.errors import StreamspotError, cause_of
from streamspot.files import read_text
from streamspot.geometry import Floats, Pixels
from streamspot.pixels import read_only
from streamspot.spotting.engines.engine import LONGEST_STRIP, Decoded, Engine, Job
from streamspot.spotting.engines.openvino_import import openvino
from streamspot.spotting.strip import CROP_HEIGHT, STEP, STRETCH, Strip
from streamspot.spotting.text.pieces import Joining
from streamspot.text import reading_order
from streamspot_kernels.ctc import greedy_ctc
from streamspot_kernels.roi_rotate import roi_rotate

USUAL_HEIGHT, WIDTH_UNIT = 48, 32
JOINING = Joining(0, np.inf)  # scripts without spaces are often found in pieces that just touch


class LineReader:
    """Takes BGR in -1..1. Gives probabilities of the blank, the alphabet, and perhaps a space."""

    def __init__(self, place: str | Path) -> None:
        path = _model_file(place)
        core = openvino.Core()
        try:
            model = core.read_model(path)
            height = model.input().partial_shape[2]
            self._height = height.get_length() if height.is_static else USUAL_HEIGHT
            model.reshape([1, 3, self._height, -1])
            threads = {"INFERENCE_NUM_THREADS": usable_cores()}
            self._request = core.compile_model(model, "CPU", threads).create_infer_request()
            self._lock = threading.Lock()
            classes = self._probabilities(np.zeros((self._height, 64, 3), np.float32)).shape[1]
        except (RuntimeError, IndexError):
            raise StreamspotError(f"{path}: not a line reader in PaddleOCR's convention") from None
        for entries in _alphabets(path, model):
            if classes - len(entries) in (1, 2):
                self.alphabet = "".join(entry[:1] or " " for entry in [*entries, " "])[
                    : classes - 1
                ]
                return
        raise StreamspotError(f"{path}: found no alphabet beside it for its {classes} classes")

    def read(self, image: Pixels, strip: Strip) -> Decoded:
        """Reads each word alone, and lays the results out as our own reader would."""
        confidences, positions = np.zeros((2, strip.length), np.float32)
        labels = np.zeros(strip.length, np.int32)
        result = Decoded(np.zeros_like(strip.starts), labels, confidences, positions)
        for word, (start, steps) in enumerate(zip(strip.starts, strip.steps, strict=True)):
            width = round(steps * STEP / STRETCH * self._height / CROP_HEIGHT)
            crop = np.zeros((self._height, -(-width // WIDTH_UNIT) * WIDTH_UNIT, 3), np.float32)
            place = np.zeros(1, np.int32), np.array([width], np.int32)
            roi_rotate(read_only(image), 1.0, strip.regions[word : word + 1], *place, crop)
            crop[:, :width] = crop[:, :width, ::-1] / 127.5 - 1
            logits = np.log(self._probabilities(crop) + np.float32(1e-12))
            lengths, *columns = greedy_ctc(logits, place[0], np.array([len(logits)], np.int32))
            columns[2] *= steps * crop.shape[1] / (width * len(logits))
            # The positions stay as they are, since words are cut at those of the spaces.
            order = self._order_of(columns[0][: lengths[0]])
            for column in columns[:2]:
                column[: len(order)] = column[order]
            result.lengths[word] = kept = min(lengths[0], steps)
            for target, column in zip(result[1:4], columns, strict=True):
                target[start : start + kept] = column[:kept]
        return result

    def _order_of(self, labels: NDArray[np.int32]) -> list[int]:
        """The reader goes from left to right, so it gives each Arabic word backwards."""
        text = "".join(self.alphabet[label - 1] for label in labels.tolist())
        parts = re.finditer(r"[^ ]+| ", text)
        return [part.start() + index for part in parts for index in reading_order(part[0])]

    def _probabilities(self, crop: Floats) -> Floats:
        with self._lock:
            return np.asarray(self._request.infer([crop.transpose(2, 0, 1)[None].copy()])[0][0])


class LineReaderEngine:
    """Another engine's detector, with this reader."""

    batch_size, longest_strip, depth, every_frame = 1, LONGEST_STRIP, 1, False

    def __init__(self, detector: Engine, reader: LineReader) -> None:
        self.name, self._detector, self._reader = detector.name, detector, reader

    def start(self, images: Sequence[Pixels], detect: bool = True) -> Job:
        return _Job(self._detector.start(images, detect), self._reader, *images)


class _Job:
    def __init__(self, job: Job, reader: LineReader, image: Pixels) -> None:
        self._job, self._reader, self._image = job, reader, image

    def detections(self) -> list[Floats]:
        return self._job.detections()

    def read(self, strip: Strip, shared: bool, logits: bool) -> Decoded:
        return self._reader.read(self._image, strip)

    def release(self) -> None:
        self._job.release()


def _model_file(place: str | Path) -> Path:
    path = Path(place)
    if repository := re.fullmatch(r"hf:([\w.-]+/[\w.-]+)(?:/(.+))?", str(place)):
        from huggingface_hub import snapshot_download

        inside = repository[2] or ""
        wanted = [inside if inside.endswith(".onnx") else f"{inside}*.onnx", "*.txt", "*.yml"]
        try:
            path = Path(snapshot_download(repository[1], allow_patterns=wanted)) / inside
        except Exception as error:
            raise StreamspotError(f"{place}: cannot download it ({cause_of(error)})") from error
    if not path.exists():
        raise StreamspotError(f"{place}: no such file or folder; for the hub, write hf:OWNER/NAME")
    models = sorted(path.glob("*.onnx")) if path.is_dir() else [path]
    if len(models) > 1:
        models = [model for model in models if "rec" in model.name.lower()]
    if len(models) != 1:
        raise StreamspotError(f"{place}: expected one .onnx reader here; name the file itself")
    return models[0]


def _alphabets(path: Path, model: Any) -> list[list[str]]:
    """Wherever PaddleOCR's exports keep one: in the model, its config, or a list beside it."""
    found = []
    if model.has_rt_info(["framework", "character"]):
        found.append(model.get_rt_info(["framework", "character"]).astype(str))
    if (config := path.with_name("inference.yml")).is_file():
        try:
            found.append(
                "\n".join(yaml.safe_load(read_text(config))["PostProcess"]["character_dict"])
            )
        except (yaml.YAMLError, KeyError, TypeError):
            raise StreamspotError(f"{config}: expected PostProcess.character_dict") from None
    found += (read_text(each, composed=False) for each in sorted(path.parent.glob("*.txt")))
    return [text.rstrip("\n").split("\n") for text in found]
