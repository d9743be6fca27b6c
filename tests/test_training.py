import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest
import torch
from PIL import Image

from streamspot import Spotter
from streamspot.evaluation.labels import labelled_photos
from streamspot.geometry import quads_of
from streamspot.spotting.text.alphabet import ALPHABET, as_seen, as_written
from streamspot.spotting.weights import Weights
from streamspot.training.data.dataset import gather
from streamspot.training.data.labelled import labelled_records
from streamspot.training.data.photos import Scene
from streamspot.training.data.prefetch import PrefetchPool
from streamspot.training.data.tile_plans import Framing, TileOrder, TilePlanner
from streamspot.training.objectives.targets import Tile, targets_of, words_of
from streamspot.training.state import checkpoint_of
from streamspot.training.train import trainer_for
from streamspot_kernels.boxes import EDGE_UNIT, decode_boxes
from testbed.processes import free_port, running, streamspot, wait_until
from testbed.programs import font
from testbed.scenes import sign

FONT = "DejaVuSans.ttf"
WORDS = ["Hotel", "Gate", "EXIT", "Dock"]
SHIPPED = Weights.load()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Photos labelled by `spot` itself, and shards of one font and a few words."""
    root = tmp_path_factory.mktemp("data")
    (root / "train").mkdir()
    for word in WORDS:
        Image.fromarray(sign(word)).save(root / "train" / f"{word}.png")
    assert streamspot("spot", root / "train", "--labels", "icdar").returncode == 0
    shutil.copytree(root / "train", root / "val")
    (root / "words.txt").write_text("\n".join(["street", "market", "open", *WORDS]))
    arguments = ["--fonts", font(FONT), "--words", root / "words.txt", "--out", root]
    assert streamspot("prepare", *arguments).returncode == 0
    return root


def test_a_stopped_run_resumes_validates_and_keeps_what_it_knew(data, tmp_path):
    out = tmp_path / "weights"
    arguments = ["train", "--data", data, "--out", out, "--device", "cpu", "--minutes"]
    with running(*arguments, 0.3) as process:
        wait_until(lambda: "words/s" in "".join(process.log), 120)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    stopped = Weights.load(checkpoint_of(out)).description
    assert 0 < stopped.progress < 1 and stopped.trained.steps > SHIPPED.description.trained.steps
    result = streamspot(*arguments, 0.05)
    assert "resuming" in result.stderr and "end-to-end F 100.0" in result.stderr
    assert Weights.load(out).description.trained.steps > stopped.trained.steps
    assert not checkpoint_of(out).exists()
    assert "--overwrite" in streamspot(*arguments, 1).errors[0]


def test_two_processes_train_together_and_end_with_the_same_weights(data, tmp_path):
    script = tmp_path / "member.py"
    script.write_text("""if True:
        import sys, threading, pathlib
        from streamspot.training.train import trainer_for
        out, data = map(pathlib.Path, sys.argv[1:])
        trainer = trainer_for(out, data, scratch=True, device="cpu")
        trainer.run(out, 0.05, threading.Event())
        total = sum(p.double().abs().sum().item() for p in trainer.state.network.parameters())
        heavy = [name for name in ("av", "zmq", "filterpy") if name in sys.modules]
        facts = trainer.state.description.trained.steps, total, heavy
        out.with_name(f"rank{trainer.processes.rank}").write_text(repr(facts))
    """)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launch += ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [*launch, script, tmp_path / "out", data], env=environment, check=True, timeout=300
    )
    first, second = ((tmp_path / f"rank{rank}").read_text() for rank in range(2))
    steps = Weights.load(tmp_path / "out").description.trained.steps
    assert first == second and first.startswith(f"({steps}, ") and first.endswith("[])")


def test_a_font_and_a_word_list_widen_the_alphabet(data, tmp_path, monkeypatch):
    (tmp_path / "russian.txt").write_text("выход\nметро\n")
    monkeypatch.setattr("streamspot.training.data.dataset.MAX_SYSTEM_FONTS", 2)
    dataset = gather(ALPHABET, data, [font(FONT)], [tmp_path / "russian.txt"])
    assert dataset.alphabet == ALPHABET + "ДЫвдмты"
    assert dataset.spellings == {"METPO": "МЕТРО"}
    assert as_written(as_seen("ВЫХОД")) == "ВЫХОД" and as_written("EXIT") == "EXIT"

    out = tmp_path / "weights"
    own = {"fonts": [font(FONT)], "words": [tmp_path / "russian.txt"]}
    trainer_for(out, data, **own, device="cpu").state.save(out)
    assert [word.text for word in Spotter(out, "cpu")(sign("Hotel"))] == ["Hotel"]


def test_full_training_completes_an_older_alphabet_unless_it_resumes(data, monkeypatch):
    monkeypatch.setattr("streamspot.training.data.dataset.FULL_TRAINING_PHOTOS", 1)
    older = ALPHABET[:120]
    assert gather(older, data).alphabet == ALPHABET
    assert gather(older, data, resuming=True).alphabet == older


def test_spot_writes_paddles_labels_too_and_replaces_no_corrections(data, tmp_path):
    for word in WORDS:
        shutil.copy(data / "train" / f"{word}.png", tmp_path)
    codes = [streamspot("spot", tmp_path, "--labels", "paddle").returncode for _ in range(2)]
    assert codes == [0, 1]
    for (_, paddle), (_, icdar) in zip(
        *map(labelled_photos, (tmp_path, data / "train")), strict=True
    ):
        assert paddle.texts == icdar.texts and np.array_equal(paddle.quads, icdar.quads)


@pytest.mark.parametrize(
    "index",
    [
        "a.png\tNo, 1\n",
        '\ufeffMy crops\r\nfile,text\r\n\r\n"a.png","No, 1"\r\n,\r\n',
        "a.png;No, 1",
        "a.png No, 1",
    ],
)
def test_crops_are_read_as_people_list_them(tmp_path, index):
    Image.fromarray(sign("No")).save(tmp_path / "a.png")
    (tmp_path / "Labels.csv").write_bytes(index.encode())
    assert [crop.text for crop in labelled_records(tmp_path)] == ["No, 1"]


def test_every_bad_label_is_named_by_file_and_line_and_test_folders_stay_shut(data, tmp_path):
    for name in ("train", "test"):
        shutil.copytree(data / "train", tmp_path / name)
        (tmp_path / name / "gt_Gate.txt").write_text("\n1,2,3,4,Gate\n")
    (tmp_path / "Label.txt").write_text('gone.png\t[]\n\ntrain/Dock.png\t[{"points": 1}]\n')
    (tmp_path / "labels.tsv").write_text("train/Dock.png\tDock\ntrain/Dock.png\n")
    result = streamspot("train", "--data", tmp_path, "--out", tmp_path / "out", "--minutes", 1)
    assert result.returncode == 1 and not (tmp_path / "out").exists()
    places = re.findall(r"(\w+\.\w+), line (\d)", result.stderr)
    assert places == [
        ("Label.txt", "1"),
        ("Label.txt", "3"),
        ("labels.tsv", "2"),
        ("gt_Gate.txt", "2"),
    ]


def test_workers_give_the_same_plans_in_the_same_order():
    def make(seed):
        return seed, np.random.default_rng(seed).integers(0, 256, (2, 300, 300), np.uint8)

    with closing(PrefetchPool(make, workers=2)) as pool:
        order = count().__next__
        for expected in range(12):  # every slot is used again
            seed, pixels = pool.next(order)
            assert seed == expected and np.array_equal(pixels, make(seed)[1])


def test_workers_end_when_the_trainer_is_killed():
    script = """if True:
        from streamspot.training.data.prefetch import PrefetchPool
        pool = PrefetchPool(str, workers=2)
        print(pool.next(int), flush=True)
        input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as trainer:
        assert trainer.stdout.readline() == b"0\n"
        workers = psutil.Process(trainer.pid).children()
        assert len(workers) >= 2
        trainer.kill()
        assert trainer.stdout.read() == b""  # the pipe ends with the last process that holds it


def test_a_gpus_way_of_making_batches_trains_on_a_cpu_too(data, tmp_path):
    """In a process of its own, since a fork of this one would inherit other tests' locks."""
    script = """if True:
        import sys, threading, pathlib
        from streamspot.training import train, trainer
        from streamspot.training.data.loader import LoaderConfig
        trainer.loader_config = lambda device, *_: LoaderConfig(device, workers=1, crop_batches=2)
        out, data = map(pathlib.Path, sys.argv[1:])
        train.trainer_for(out, data, scratch=True, device="cpu").run(out, 0.03, threading.Event())
    """
    subprocess.run([sys.executable, "-c", script, tmp_path / "out", data], check=True, timeout=200)
    trained = Weights.load(tmp_path / "out").description.trained
    assert trained.words >= 48 * trained.steps > 0 and trained.tiles >= 4 * trained.steps


def test_a_font_alone_teaches_the_reader_and_leaves_the_detector(data, tmp_path, monkeypatch):
    monkeypatch.setattr("streamspot.training.data.dataset.MAX_SYSTEM_FONTS", 2)
    trainer = trainer_for(
        tmp_path / "out", fonts=[font(FONT)], words=[data / "words.txt"], device="cpu"
    )
    with ThreadPoolExecutor(1) as pool:
        for _ in range(8):
            trainer.step(pool)
    arrays = trainer.state.weights(tmp_path).arrays
    changed = {name for name in arrays if not np.array_equal(arrays[name], SHIPPED.arrays[name])}
    assert {name.partition(".")[0] for name in changed} == {"reader"}


@pytest.mark.parametrize("seed", range(5))
def test_a_tiles_quads_lie_on_their_words_pixels(seed):
    """Through turning, shrinking and perspective."""
    pixels = np.zeros((480, 640, 3), np.uint8)
    pixels[210:270, 220:420] = 255
    quad = np.array([[[220, 210], [420, 210], [420, 270], [220, 270]]], np.float32)
    photos = SimpleNamespace(scenes=[Scene(pixels, quad, ["word"], [0])])
    planner = TilePlanner(None, photos, Framing([(192, 256)]), 0, 0)
    plan = planner.plan(TileOrder(seed, (192, 256), 8, []))
    for picture, tile in zip(plan.pixels, plan.tiles, strict=True):
        expected = np.zeros(picture.shape[:2], np.uint8)
        cv2.fillPoly(expected, list(np.rint(16 * tile.quads - 8).astype(np.int32)), 1, shift=4)
        wrong = (expected != (picture[..., 0] > 127)).astype(np.uint8)
        assert not cv2.erode(wrong, np.ones((3, 3)), borderValue=0).any()


@pytest.mark.parametrize("seed", range(5))
def test_the_targets_own_maps_decode_to_their_boxes(seed):
    chance = np.random.default_rng(seed)
    box = chance.uniform([110, 110, 40, 10, -1], [140, 140, 150, 35, 2]).astype(np.float32)[None]
    words = words_of([Tile(quads_of(box), ["word"])], 256, 256)
    targets = targets_of(words, 256, 256, torch.device("cpu"))
    maps = torch.zeros(1, 64, 64, 8)
    maps[..., 0] = 20 * (targets.score - 0.5)
    axis = torch.stack([(2 * targets.axis).cos(), (2 * targets.axis).sin()], 1)
    maps[(*targets.cells, slice(1, 7))] = torch.cat([(targets.edges / EDGE_UNIT).log(), axis], 1)
    np.testing.assert_allclose(decode_boxes(maps[0].numpy(), 0.5)[:, :5], box, atol=0.05)
