"""The CUDA engine's streams and buffers on a stand-in, and the choice of device."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from streamspot import StreamspotError, watch
from streamspot.spotting import devices
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.weights import Weights
from testbed.batches import in_flight
from testbed.processes import streamspot
from testbed.scenes import read_video, sign
from testbed.torch_engine import TorchEngine
from tests.helpers import ROOT, story

WEIGHTS = Weights.load()


@pytest.fixture
def gpu(monkeypatch):
    pytest.importorskip("numba_cuda", reason="needs the cuda extra")
    from streamspot.spotting.engines.cuda_engine import CudaEngine
    from tests.lazy_gpu import LazyGpu

    monkeypatch.setattr(devices, "cuda_engine", lambda weights: CudaEngine(weights, torch.float32))
    return LazyGpu(monkeypatch)


def summary(results):
    return [[(r.text, *np.rint(r.box[:4]).tolist()) for r in readings] for readings in results]


def numbered_batches(count):
    """Each frame has its own text, and the third camera has another size."""
    sizes = [(200, 90), (200, 90), (180, 100)]
    return [
        [sign(f"{index + 10}{camera}", size, height=30) for camera, size in enumerate(sizes)]
        for index in range(count)
    ]


def on_the_cpu(batches):
    spotter = ImageSpotter(TorchEngine(WEIGHTS, torch.float32), WEIGHTS.description)
    return summary(spotter(image) for batch in batches for image in batch)


def test_frames_in_flight_come_out_in_order_with_the_cpus_words(gpu):
    batches, spotter = numbered_batches(16), devices.spotter_on("cuda")
    waits, expected = gpu.device_waits, on_the_cpu(batches)
    assert summary(in_flight(spotter, batches)) == expected and all(expected)
    assert gpu.replays and gpu.device_waits == waits


@pytest.mark.parametrize("share", [0, 1])
def test_cells_come_back_whether_or_not_the_first_download_has_room(gpu, monkeypatch, share):
    monkeypatch.setattr("streamspot.spotting.engines.cuda_engine.SENT_SHARE", share)
    batches = numbered_batches(2)
    assert summary(in_flight(devices.spotter_on("cuda"), batches)) == on_the_cpu(batches)


@pytest.mark.parametrize("stream", ["detecting", "downloading"])
def test_the_stand_in_notices_a_missing_wait(gpu, monkeypatch, stream):
    # The stand-in would make a second download at once.
    monkeypatch.setattr("streamspot.spotting.engines.cuda_engine.SENT_SHARE", 1)
    batches, spotter = numbered_batches(2), devices.spotter_on("cuda")
    getattr(spotter.engine, stream).wait_event = lambda _: None
    try:
        found = summary(in_flight(spotter, batches))
    except IndexError:  # cells that were never written may name any place
        found = None
    assert found != on_the_cpu(batches)


def test_known_boxes_are_read_without_the_detector(gpu):
    spotter, image = devices.spotter_on("cuda"), sign("Hotel", (200, 90), height=30)
    box, gpu.memory_left = spotter(image)[0].box[None], 0  # the detector would now fail
    assert [word.text for word in spotter.read_boxes(image, box, np.ones(1))[0]] == ["Hotel"]


def test_the_gpu_benchmarks_check_passes_on_the_stand_in_and_needs_no_av_or_zmq(gpu):
    from benchmarks import cuda as benchmark

    frames = [batch[0] for batch in numbered_batches(3)]
    expected = list(map(ImageSpotter(TorchEngine(WEIGHTS), WEIGHTS.description), frames))
    found = benchmark.spotted(devices.spotter_on("cuda"), frames, 30)
    assert benchmark.agreement(found, expected) == 1 > benchmark.agreement(found[1:], expected)
    script = "import sys, benchmarks.cuda; sys.exit('av' in sys.modules or 'zmq' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_running_out_of_memory_keeps_the_events_and_the_recording(gpu, clip, tmp_path):
    gpu.memory_left, events = 11, []
    with pytest.raises(StreamspotError, match="the GPU is out of memory"):
        events.extend(watch(clip, device="cuda", record=tmp_path / "out.mp4"))
    assert story(events) == [("appeared", "EXIT"), ("lost", "EXIT")]
    assert 3 <= len(read_video(tmp_path / "out.mp4")) < 30


def test_without_a_gpu_cuda_says_what_is_missing_and_auto_says_what_it_chose(clip):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    refused = streamspot("run", clip, "--device", "cuda", env=environment)
    assert refused.returncode == 1 and len(refused.stderr.splitlines()) == 1
    assert "cannot use CUDA" in refused.stderr and "NVIDIA" in refused.stderr
    assert streamspot("run", clip, clip, env=environment).stderr.count("device: cpu") == 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_real_gpu_reads_what_the_cpu_reads():
    batches = numbered_batches(40)
    found = summary(in_flight(devices.spotter_on("cuda"), batches))
    assert [[w[0] for w in words] for words in found] == [
        [w[0] for w in words] for words in on_the_cpu(batches)
    ]
