"""The network on CUDA: upload, detector, download and reader, each on its own stream.

A frame's way, with the events that order it:

    pinned bytes -upload-> [uploaded] -detector-> [detected] -download-> [downloaded] -> cells
    cells over the threshold -> boxes -RoIRotate, reader, CTC-> labels

A job owns its slot of buffers until it is released, and release waits for the slot's last event.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from streamspot.cores import usable_cores
from streamspot.errors import StreamspotError, cause_of
from streamspot.geometry import Floats, Pixels
from streamspot.spotting.engines.engine import (
    SHARED_CHANNELS,
    Decoded,
    rounded_up,
    warm_up,
)
from streamspot.spotting.models.inference import inference_parts
from streamspot.spotting.strip import CROP_HEIGHT, STEP, Strip
from streamspot.spotting.tuning import SCORE_THRESHOLD
from streamspot.spotting.weights import Weights
from streamspot_kernels import cuda as kernels
from streamspot_kernels.boxes import MAP_CHANNELS, SCORE, STRIDE, decode_boxes

T = TypeVar("T")

DEVICE = "cuda"
EAGER_RUNS = 3  # a shape that comes more often than this is taken for fixed, and gets a graph
SHORTEST_STRIP = 128
SENT_SHARE = 1 / 32  # of a batch's cells, for which the download has room; more take a second one
MAX_IDLE_PIXELS, MAX_IDLE_SLOTS = 40_000_000, 128


class CudaEngine:
    batch_size, depth, every_frame = 8, 3, True
    longest_strip = 4096  # each strip is a round trip for the host

    def __init__(self, weights: Weights, precision: torch.dtype = torch.float16) -> None:
        self.precision = precision
        # One caller at a time queues work, which a graph's capture depends on.
        self._lock = threading.RLock()
        # Copying a batch's frames takes longer than the GPU's own work.
        self.helpers = ThreadPoolExecutor(min(self.batch_size, usable_cores()), "cuda")
        self._idle: list[_Slot] = []
        self._readers: dict[int, _Reader] = {}
        try:
            self.name = f"cuda ({torch.cuda.get_device_name()})"
            self.uploading, self.detecting, self.downloading, self.reading = (
                torch.cuda.Stream() for _ in range(4)
            )
            with self.queueing():
                self.detector, self.reader = (
                    p.to(DEVICE, precision) for p in inference_parts(weights)
                )
                torch.cuda.synchronize()
            warm_up(self)
        except StreamspotError:
            raise
        except Exception as error:
            raise StreamspotError(f"cannot use CUDA: {cause_of(error)}") from error

    def start(self, images: Sequence[Pixels], detect: bool = True) -> "_CudaJob":
        shape = (len(images), *images[0].shape[:2])
        with self.queueing():
            slot = next((slot for slot in reversed(self._idle) if slot.shape == shape), None)
            if slot:
                self._idle.remove(slot)
            slot = slot or _Slot(self, shape)
            slot.launch(self, images, detect)
        return _CudaJob(self, slot)

    def read(self, slot: "_Slot", strip: Strip, shared: bool, logits: bool) -> Decoded:
        length = max(SHORTEST_STRIP, 1 << (strip.length - 1).bit_length())
        with self.queueing(), torch.cuda.stream(self.reading):
            if length not in self._readers:
                self._readers[length] = _Reader(self, length)
            self.reading.wait_event(slot.detected)
            return self._readers[length].read(slot, strip, shared, logits)

    def put_back(self, slot: "_Slot") -> None:
        # Reads wait for their own results, so the download is the last that can be under way.
        slot.downloaded.synchronize()
        with self._lock:
            self._idle.append(slot)
            while len(self._idle) > MAX_IDLE_SLOTS or (
                sum(idle.frames.numel() for idle in self._idle) > 3 * MAX_IDLE_PIXELS
            ):
                del self._idle[0]

    @contextmanager
    def queueing(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except Exception as error:
                if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in (
                    str(error).lower().replace("_", " ")
                ):
                    raise
                torch.cuda.synchronize()  # before the half-made job's buffers are freed
                self._idle.clear()
                raise StreamspotError(
                    "the GPU is out of memory: use fewer or smaller sources, or --device cpu"
                ) from error


class _CudaJob:
    def __init__(self, engine: CudaEngine, slot: "_Slot") -> None:
        self._engine, self._slot = engine, slot
        self._released = False

    def detections(self) -> list[Floats]:
        cells = self._slot.cells(self._engine)
        # Only the scores are filled in throughout, so they have a plane of their own.
        maps = np.empty((MAP_CHANNELS, *self._slot.grid), np.float32).transpose(1, 2, 3, 0)
        maps[..., SCORE] = -np.inf
        maps[tuple(cells[:, :3].astype(int).T)] = cells[:, 3:]
        return [decode_boxes(each, SCORE_THRESHOLD) for each in maps]

    def read(self, strip: Strip, shared: bool, logits: bool) -> Decoded:
        return self._engine.read(self._slot, strip, shared, logits)

    def __del__(self) -> None:
        # A job dropped by an error may still be running, and its buffers are about to be freed.
        if not self._released:
            self._slot.downloaded.synchronize()

    def release(self) -> None:
        self._released = True
        self._engine.put_back(self._slot)


class _Slot:
    """The buffers for one batch of frames."""

    def __init__(self, engine: CudaEngine, shape: tuple[int, ...]) -> None:
        self.shape = shape
        count, height, width = shape
        self.grid = count, rounded_up(height) // STRIDE, rounded_up(width) // STRIDE
        cells = math.prod(self.grid)
        self.host_frames = _pinned((*shape, 3), torch.uint8)
        self._host_table = _pinned(
            (1 + int(SENT_SHARE * cells), kernels.CELL_FIELDS), torch.float32
        )
        with torch.cuda.stream(engine.uploading):
            frames = self.frames = torch.empty((*shape, 3), dtype=torch.uint8, device=DEVICE)
            self._table = torch.empty(
                (1 + cells, kernels.CELL_FIELDS), dtype=torch.float32, device=DEVICE
            )
        self.uploaded, self.detected, self.downloaded = (torch.cuda.Event() for _ in range(3))

        def detect() -> tuple[Tensor, Tensor]:
            maps, shared = engine.detector(frames)
            return maps.contiguous(), shared.contiguous()

        self._detect = _Replayed(detect, engine.detecting)

    def launch(self, engine: CudaEngine, images: Sequence[Pixels], detect: bool) -> None:
        self.has_features = detect
        list(engine.helpers.map(np.copyto, self.host_frames.numpy(), images))
        with torch.cuda.stream(engine.uploading):
            self.frames.copy_(self.host_frames, non_blocking=True)
            self.uploaded.record()
        with torch.cuda.stream(engine.detecting):
            engine.detecting.wait_event(self.uploaded)
            if detect:
                # Held until the next launch, or the allocator could hand them out while in use.
                self.maps, self.shared = self._detect()
                kernels.cells_over(self.maps, SCORE_THRESHOLD, self._table)
            self.detected.record()
        with torch.cuda.stream(engine.downloading):
            engine.downloading.wait_event(self.detected)
            if detect:
                self._host_table.copy_(self._table[: len(self._host_table)], non_blocking=True)
            self.downloaded.record()

    def cells(self, engine: CudaEngine) -> Floats:
        """Waits for those over the threshold. See `cells_over`."""
        self.downloaded.synchronize()
        table = self._host_table.numpy()
        count = int(table[0, :1].view(np.int32)[0])
        if count >= len(table):
            with engine.queueing(), torch.cuda.stream(engine.reading):
                table = self._table[: 1 + count].cpu().numpy()
        return table[1 : 1 + count]


class _Reader:
    """The buffers for strips of one length. Everything runs on the reading stream."""

    def __init__(self, engine: CudaEngine, length: int) -> None:
        def empty(*shape: int, dtype: torch.dtype = engine.precision) -> Tensor:
            return torch.empty(shape, dtype=dtype, device=DEVICE)

        # One upload holds the boxes (5 rows), owners, starts and steps, the same in pixels, and
        # the mask. One download holds the lengths, labels, confidences and positions.
        self._host_table, self._table = (
            _pinned((11, length), torch.int32),
            empty(11, length, dtype=torch.int32),
        )
        self._host_result, self._result = (
            _pinned((4, length), torch.int32),
            empty(4, length, dtype=torch.int32),
        )
        crops = self._crops = empty(1, CROP_HEIGHT, length * STEP, 3, dtype=torch.float32)
        shared = self._shared = empty(1, CROP_HEIGHT // STRIDE, length, SHARED_CHANNELS)
        mask = self._table[10]
        self._stream = engine.reading
        self._run = _Replayed(lambda: engine.reader(crops, shared, mask).contiguous(), self._stream)

    def read(self, slot: _Slot, strip: Strip, shared: bool, logits: bool) -> Decoded:
        count, table = len(strip.starts), self._host_table.numpy()
        table.reshape(-1)[: 5 * count] = strip.regions.reshape(-1).view(np.int32)
        table[5:10, :count] = (
            strip.owners,
            strip.starts,
            strip.steps,
            STEP * strip.starts,
            STEP * strip.steps,
        )
        table[10] = 0
        table[10, : strip.length] = strip.mask()
        self._table.copy_(self._host_table, non_blocking=True)
        regions = self._table.view(-1)[: 5 * count].view(torch.float32).view(count, 5)
        owners, starts, steps, columns, widths = self._table[5:10, :count]

        kernels.roi_rotate(slot.frames, 1, regions, owners, columns, widths, self._crops[0])
        kernels.standardise(self._crops[0], columns, widths)
        if shared and slot.has_features:
            kernels.roi_rotate(slot.shared, STRIDE, regions, owners, starts, steps, self._shared[0])
        else:
            self._shared.zero_()
        scores = self._run()
        lengths, labels = self._result[:2]
        kernels.greedy_ctc(
            scores, starts, steps, lengths, labels, *self._result[2:].view(torch.float32)
        )
        self._host_result.copy_(self._result, non_blocking=True)
        kept = scores.float().cpu() if logits else None
        self._stream.synchronize()
        result = self._host_result.numpy().copy()
        confidences, positions = result[2:].view(np.float32)
        return Decoded(
            result[0, :count],
            result[1],
            confidences,
            positions,
            None if kept is None else kept.numpy(),
        )


class _Replayed(Generic[T]):
    """Work on fixed buffers: run as usual at first, then captured once as a CUDA graph."""

    def __init__(self, work: Callable[[], T], stream: torch.cuda.Stream) -> None:
        self._work, self._stream = work, stream
        self._graph: torch.cuda.CUDAGraph | None = None
        self._runs = 0

    def __call__(self) -> T:
        self._runs += 1
        if self._runs <= EAGER_RUNS:
            return self._work()
        if self._graph is None:
            graph = torch.cuda.CUDAGraph()
            # Other threads may wait on events meanwhile, which the default mode forbids.
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._outputs = self._work()
            self._graph = graph
        self._graph.replay()
        return self._outputs


def _pinned(shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    return torch.empty(shape, dtype=dtype, pin_memory=True)
