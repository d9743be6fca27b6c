"""The stages, the queue between them, and the order of the folders."""

import ast
import random
import threading
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from streamspot import Stream, watch
from streamspot.pipeline.frame_queue import FrameQueue
from streamspot.sources.frame import SourceFrame, Stamp
from streamspot.spotting.engines.plain_engine import PlainEngine
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.weights import Weights
from testbed.processes import wait_until
from testbed.scenes import paint_sign, read_video, sign, write_video
from tests.helpers import ROOT, story

LAYERS = [
    *("sources", "spotting", "keyframes", "tracking", "outputs", "pipeline", "archive"),
    *("evaluation", "training", "cli"),
]


def test_stream_and_the_threaded_pipeline_give_the_same_events(tmp_path):
    frames = [sign("Gate", centre=(120 + 6 * index, 90)) for index in range(60)]
    for index, frame in enumerate(frames[10:]):
        paint_sign(frame, "128" if index < 25 else "475", (320, 260))
    # Lossless and in RGB, so that both work out the same grey picture.
    clip = write_video(tmp_path / "a.mov", frames, codec="png", pixels="rgb24")
    options = {"device": "cpu", "ignore": [(0, 0, 0.1, 0.1)], "watchlist": ["gate", r"/\d+/"]}
    stream = Stream(source="a", **options)
    direct = [e for time, frame in read_video(clip) for e in stream.update(frame, round(time, 6))]
    direct += stream.close()
    threaded = list(watch(clip, name="a", **options))
    assert ("changed", "475") in story(direct) and len(direct) == 5
    for one, other in zip(direct, threaded, strict=True):
        assert msgspec.structs.replace(one, run=other.run) == other


def frame(pixels, live=False):
    made = SourceFrame.__new__(SourceFrame)
    made.stamp, made.live = Stamp(width=pixels, height=1), live
    return made


@pytest.mark.parametrize("seed", range(5))
def test_a_queue_keeps_each_files_order_within_its_pixels(seed):
    rng, lanes = random.Random(seed), ["a", "b", "c"]
    queue, counts = FrameQueue(300, 8, lanes=lanes), {lane: rng.randint(1, 60) for lane in lanes}
    sent = {lane: SimpleNamespace(count=0) for lane in lanes}

    def send(lane):
        for index in range(counts[lane]):
            queue.put(index, [frame(120)], lane)
            sent[lane].count += 1
        queue.end(lane)

    for lane in lanes:
        threading.Thread(target=send, args=[lane]).start()
    received = {lane: [] for lane in lanes}
    while taken := queue.take():
        for lane, index in taken.items():
            received[lane].append(index)
            assert sent[lane].count - len(received[lane]) <= 3
    assert received == {lane: list(range(count)) for lane, count in counts.items()}


def test_a_live_frame_replaces_the_oldest_and_never_a_break():
    queue = FrameQueue(100, 8, live_depth=2)
    queue.put("outage", [])
    assert [queue.put(index, [frame(500, live=True)]) for index in range(4)] == [0, 0, 1, 1]
    queue.end()
    assert [taken[""] for taken in iter(queue.take, None)] == ["outage", 2, 3]


@pytest.mark.parametrize("live", [False, True])
def test_closing_a_queue_frees_whoever_waits_to_put(live):
    queue = FrameQueue(100, 1, live_depth=0)
    sender = threading.Thread(target=lambda: [queue.put(i, [frame(1, live)]) for i in range(9)])
    sender.start()
    assert queue.take() == {"": 0} and sender.is_alive()
    queue.close()
    wait_until(lambda: not sender.is_alive())
    assert queue.take() is None


def test_the_plain_engine_reads_known_boxes_without_its_detector(spotter):
    weights, image = Weights.load(), sign("Hotel")
    engine = PlainEngine(weights)
    engine.network.detector = None
    box = spotter.image_spotter(image)[0].box[None]
    (words,) = ImageSpotter(engine, weights.description).read_boxes(image, box, np.ones(1))
    assert [word.text for word in words] == ["Hotel"]


def test_imports_point_up_the_list_of_folders_and_benchmarks_need_no_tests():
    def imported(folder):
        trees = (ast.parse(path.read_text()) for path in folder.rglob("*.py"))
        nodes = (node for tree in trees for node in ast.walk(tree))
        return {node.module for node in nodes if isinstance(node, ast.ImportFrom)}

    for place, layer in enumerate(LAYERS):
        below = tuple(f"streamspot.{name}" for name in LAYERS[place + 1 :])
        assert not [m for m in imported(ROOT / "streamspot" / layer) if m.startswith(below)]
    for folder in ("benchmarks", "testbed"):
        assert not [module for module in imported(ROOT / folder) if module.startswith("tests")]
