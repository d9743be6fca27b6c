"""A stand-in for torch.cuda, to test the CUDA engine's order of work on a CPU.

Copies, kernels and networks are queued on their stream, and run only when something waits for
them. So a missing wait, or a buffer that is reused too soon, gives wrong words. It says nothing of
speed, and does not replace a run on hardware.
"""

import threading
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch

from streamspot.spotting.engines import cuda_engine
from streamspot_kernels import ctc, roi_rotate


class LazyGpu:
    def __init__(self, monkeypatch):
        self.streams, self.current, self.capture = [], None, None
        self.replays = self.device_waits = 0
        self.memory_left = np.inf  # in calls of the detector
        self.lock = threading.RLock()  # any thread may wait, and so run the work
        gpu = self

        class Stream:
            def __init__(self):
                self.work, self.done = [], 0
                gpu.streams.append(self)

            def run_until(self, mark):
                with gpu.lock:
                    while self.done < mark:
                        self.work[self.done]()
                        self.work[self.done], self.done = None, self.done + 1

            def synchronize(self):
                self.run_until(len(self.work))

            def wait_event(self, event):
                self.work.append(event.synchronize)

        class Event:
            def synchronize(self):
                pass

            def record(self):
                stream = gpu.current
                self.synchronize = partial(stream.run_until, len(stream.work))

        class Graph(list):
            def replay(self):
                gpu.replays += 1
                gpu.current.work.extend(self)

        copy, parts = torch.Tensor.copy_, cuda_engine.inference_parts
        for owner, name, value in [
            (torch.cuda, "Stream", Stream),
            (torch.cuda, "Event", Event),
            (torch.cuda, "CUDAGraph", Graph),
            (torch.cuda, "stream", partial(self._using, "current")),
            (torch.cuda, "graph", lambda graph, **_: self._using("capture", graph)),
            (torch.cuda, "synchronize", self._synchronize),
            (torch.cuda, "get_device_name", lambda: "lazy"),
            (torch.Tensor, "copy_", lambda a, b, **_: self._queue(copy, a, b)),
            (cuda_engine, "DEVICE", "cpu"),
            (cuda_engine, "_pinned", lambda shape, dtype: torch.zeros(shape, dtype=dtype)),
            (cuda_engine, "inference_parts", lambda weights: map(self._lazy, parts(weights))),
            (cuda_engine.kernels, "cells_over", partial(self._queue, _cells_over)),
            (cuda_engine.kernels, "roi_rotate", partial(self._queue, _roi_rotate)),
            (cuda_engine.kernels, "standardise", partial(self._queue, _standardise)),
            (cuda_engine.kernels, "greedy_ctc", partial(self._queue, _greedy_ctc)),
        ]:
            monkeypatch.setattr(owner, name, value)

    @contextmanager
    def _using(self, name, value):
        previous = getattr(self, name)
        setattr(self, name, value)
        try:
            yield
        finally:
            setattr(self, name, previous)

    def _queue(self, work, *arguments):
        if self.current is None:
            return work(*arguments)
        queue = self.current.work if self.capture is None else self.capture
        return queue.append(partial(work, *arguments))

    def _synchronize(self):
        self.device_waits += 1
        for stream in self.streams:
            stream.synchronize()

    def _lazy(self, part):
        """A network whose outputs hold rubbish until its stream gets to it."""

        def call(first, *others):
            if others:
                shapes = [(len(others[1]), part.reader.head.out_channels)]
            else:
                self.memory_left -= 1
                if self.memory_left < 0:
                    raise torch.OutOfMemoryError("CUDA out of memory.")
                cells = [len(first), *(-(-side // 32) * 8 for side in first.shape[1:3])]
                shapes = [(*cells, 8), (*cells, 32)]
            outputs = [torch.full(shape, -9.0) for shape in shapes]

            def run():
                results = part(first, *others)
                for output, result in zip(outputs, [results] if others else results, strict=True):
                    output[:] = result

            self._queue(run)
            return outputs[0] if others else outputs

        return SimpleNamespace(to=lambda *_: call)


def _cells_over(maps, threshold, table):
    places = (maps[..., 0].sigmoid() > threshold).nonzero().flip(0)
    table[0, :1].view(torch.int32)[0] = len(places)
    table[1 : 1 + len(places)] = torch.hstack([places, maps[tuple(places.T)]])


def _roi_rotate(images, stride, boxes, owners, starts, widths, strip):
    strip[:] = 0
    for owner, image in enumerate(images):
        own = (each[owners == owner].numpy() for each in (boxes, starts, widths))
        roi_rotate.roi_rotate(image.numpy(), float(stride), *own, strip.numpy())


def _standardise(*tensors):
    roi_rotate.standardise(*(tensor.numpy() for tensor in tensors))


def _greedy_ctc(logits, starts, steps, *outputs):
    results = ctc.greedy_ctc(logits.numpy(), starts.numpy(), steps.numpy())
    for output, result in zip(outputs, results, strict=True):
        output[: len(result)] = torch.from_numpy(result)
