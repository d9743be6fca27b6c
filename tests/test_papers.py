"""FOTS and Deep TextSpotter: their shapes, and that they learn."""

import cv2
import numpy as np
import pytest
import torch
from rapidfuzz import fuzz

from streamspot import watch
from streamspot.spotting.models.architectures import build_network
from streamspot.spotting.strip import Strip
from streamspot.spotting.weights import Description
from streamspot.training.data.shards import Photo
from streamspot.training.objectives.paper_losses import fitted_anchors
from testbed.memorising import memorise
from testbed.scenes import sign, write_video
from tests.helpers import story

# FOTS has 68 labels.
ALPHABET = "x" * 67
IMAGES = torch.zeros(1, 3, 64, 96)


def network_of(architecture):
    return build_network(Description(ALPHABET, architecture=architecture)).eval()


def shapes_after(kind, network, run):
    shapes = []
    for module in network.modules():
        if isinstance(module, kind):
            module.register_forward_hook(lambda _, __, output: shapes.append(output.shape[1:]))
    return shapes, run()


@pytest.mark.parametrize(("architecture", "published"), [("fots", 34.98e6), ("fots-rt", 28.79e6)])
def test_fots_has_the_papers_size_and_shapes(architecture, published):
    network = network_of(architecture)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(published, rel=0.1)
    maps, shared = network.detector(IMAGES)
    assert maps.shape == (1, 6, 16, 24) and shared.shape[2:] == (16, 24)
    strip = Strip.of(np.array([[40, 30, 60, 15, 0], [40, 30, 20, 15, 1]], np.float32))
    steps = strip.steps[0]
    pooled, logits = shapes_after(
        torch.nn.MaxPool2d, network, lambda: network.read(IMAGES, shared, strip)
    )
    assert pooled == [(64, 4, steps), (128, 2, steps), (256, 1, steps)]
    assert logits.shape == (2, 68, 1, steps)
    assert (network.reader.lstm.hidden_size, network.reader.lstm.bidirectional) == (256, True)


def test_deep_textspotter_has_the_papers_shapes():
    network = network_of("deep-textspotter")
    kinds = [type(module) for module in network.detector.backbone.modules()]
    assert (kinds.count(torch.nn.Conv2d), kinds.count(torch.nn.MaxPool2d)) == (18, 5)
    maps, features = network.detector(IMAGES)
    assert (features.shape, maps.shape) == ((1, 1024, 2, 3), (1, 6 * 14, 2, 3))
    crops = torch.zeros(1, 3, 32, 80)
    pooled, logits = shapes_after(torch.nn.MaxPool2d, network, lambda: network.reader(crops))
    assert pooled == [(32, 16, 40), (64, 8, 20), (128, 4, 20), (256, 2, 20)]
    assert logits.shape == (1, 68, 1, 20)


def test_k_means_finds_the_sizes_that_words_have():
    sizes = np.array([[8 * 1.5**n, 8 * 1.2**n] for n in range(14)], np.float32)
    jitter = np.random.default_rng(0).uniform(0.95, 1.05, (1400, 2)).astype(np.float32)
    np.testing.assert_allclose(fitted_anchors(sizes.repeat(100, 0) * jitter), sizes, rtol=0.02)


@pytest.mark.parametrize(("architecture", "steps"), [("fots-rt", 170), ("deep-textspotter", 110)])
def test_it_learns_two_signs_and_its_weights_run(architecture, steps, tmp_path):
    images = {text: sign(text, (128, 64), (x, 32), 24) for text, x in (("EXIT", 56), ("Gate", 72))}
    photos = [
        Photo(cv2.imencode(".png", image[..., ::-1])[1].tobytes(), [quad], [text])
        for (text, image), x in zip(images.items(), (56, 72), strict=True)
        for quad in [[[x - 30, 20], [x + 30, 20], [x + 30, 44], [x - 30, 44]]]
    ]
    memorise(architecture, photos, steps, tmp_path / "weights")
    clips = [write_video(tmp_path / f"{text}.mp4", [image] * 25) for text, image in images.items()]
    events = story(watch(*clips, model=tmp_path / "weights", device="cpu"))
    # So short a training leaves rough boxes, in which the reader may miss a letter or add one.
    wanted = [(kind, text) for kind in ("appeared", "lost") for text in images]
    for (kind, text), (its_kind, label) in zip(sorted(events), wanted, strict=True):
        assert kind == its_kind and fuzz.ratio(text, label) >= 75
