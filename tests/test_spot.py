import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import safetensors.numpy
import torch
from PIL import Image

from streamspot import Spotter, StreamspotError, UsageError, lines_of
from streamspot.spotting.engines.openvino_engine import OpenVinoEngine
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.models.architectures import load_network
from streamspot.spotting.models.tracing import graph_of
from streamspot.spotting.strip import Strip
from streamspot.spotting.text.lookalikes import settled
from streamspot.spotting.text.pieces import joined
from streamspot.spotting.weights import SHIPPED, Weights
from testbed.processes import streamspot
from testbed.scenes import backdrop, paint_sign, sign
from testbed.torch_engine import TorchEngine


def texts(words):
    return [word.text for word in words]


@pytest.fixture(scope="module")
def exact_engines():
    weights = Weights.load()
    return TorchEngine(weights, torch.float32), OpenVinoEngine(weights, precision="f32")


def board():
    image = backdrop()
    for row, text in enumerate(["NO ENTRY", "Gate 3", "Hotel"]):
        paint_sign(image, text, (320, 70 + 105 * row))
    return image


def test_words_come_in_reading_order_and_form_lines(spotter):
    words = spotter(board())
    assert texts(words) == ["NO", "ENTRY", "Gate", "3", "Hotel"]
    assert texts(lines_of(words)) == ["NO ENTRY", "Gate 3", "Hotel"]


@pytest.mark.parametrize("text", ["A-12", "7", "BF821", "1999", "6089", "NO", "Café", "$4.99"])
def test_codes_are_read_as_they_stand_and_upright_wins(spotter, text):
    assert texts(spotter(sign(text))) == [text]


def test_letters_stacked_in_a_column_are_one_word(spotter):
    image = backdrop((360, 480))
    for row, letter in enumerate("HOTEL"):
        paint_sign(image, letter, (180, 110 + 62 * row), 40)
    assert texts(spotter(image)) == ["HOTEL"]


@pytest.mark.parametrize("seed", range(10))
def test_a_words_pieces_are_joined_and_its_neighbours_are_not(seed):
    chance = np.random.default_rng(seed)
    angle, height = chance.uniform(-1, 2), chance.uniform(10, 60)

    def row(start, end, line=0):
        centre = (complex((start + end) / 2, line) * height * np.exp(1j * angle)) + 500
        return [centre.real, centre.imag, (end - start) * height, height, angle, 0.8, 0.1]

    others = [row(8.1, 11), row(0, 8, line=1)]
    pieces = chance.permutation(np.array([row(0, 3), row(2.4, 6), row(5, 8), *others], np.float32))
    *alone, whole = joined(pieces)
    np.testing.assert_allclose(whole, row(0, 8), atol=0.01)
    np.testing.assert_allclose(sorted(map(list, alone)), sorted(others), atol=0.01)


@pytest.mark.parametrize(
    ("read", "meant"),
    [("32o0", "3200"), ("TO0DLERS", "TOODLERS"), ("GRÖsSE", "GRÖSSE"), ("hoSpital", "hospital")]
    + [(text, text) for text in ("O157", "A0B", "McDonalds", "NO2", "10oz", "Sale", "ABC0")],
)
def test_unsure_lookalikes_follow_their_word_and_sure_ones_stay(read, meant):
    assert settled(read, np.full(len(read), 0.6)) == meant
    assert settled(read, np.ones(len(read))) == read


@pytest.mark.parametrize("quarters", range(4))
def test_a_turned_words_quad_starts_at_its_own_top_left(spotter, quarters):
    image = np.rot90(sign("Departure", (480, 480)), quarters)
    (word,) = spotter(image)
    assert word.text == "Departure"
    direction = np.subtract(word.quad[1], word.quad[0])
    expected = [(1, 0), (0, -1), (-1, 0), (0, 1)][quarters]
    np.testing.assert_allclose(direction / np.linalg.norm(direction), expected, atol=0.1)
    np.testing.assert_allclose(np.mean(word.quad, axis=0), (240, 240), atol=8)


def test_letters_that_fill_the_frame_and_small_ones_in_4k_are_read(spotter):
    assert texts(spotter(sign("EXIT", (1280, 720), height=480))) == ["EXIT"]
    image = backdrop((3840, 2160))
    # The second and third stand on seams between tiles.
    for x, y in ((300, 200), (1010, 1085), (1920, 1500), (3700, 2100)):
        paint_sign(image, "Platform", (x, y), 18)
    assert texts(spotter(image)) == ["Platform"] * 4


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (33, 31), (360, 640)])
def test_pictures_without_text_give_no_words(spotter, shape):
    assert spotter(backdrop(shape[::-1])) == []


def test_arrays_of_every_usual_kind_give_the_same_text(spotter):
    rgb = sign("Hotel")
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    ink_only = np.dstack([np.zeros_like(rgb), np.where(grey > 240, 255, 0).astype(np.uint8)])
    for image in (grey, grey.astype(np.uint16) << 4, ink_only, np.asfortranarray(rgb)):
        assert texts(spotter(image)) == ["Hotel"]
    assert spotter(rgb[..., ::-1], color="bgr") == spotter(rgb)


def test_known_boxes_read_the_same_from_one_grey_plane_as_from_three(spotter):
    grey, reader = cv2.cvtColor(board(), cv2.COLOR_RGB2GRAY), spotter.image_spotter
    boxes = np.tile(reader.detect([board()]).boxes[0], (9, 1))  # more than one strip holds
    one, three = (
        [word for (word,) in reader.read_boxes(image, boxes, np.ones(len(boxes)))]
        for image in (np.pad(grey, ((0, 0), (0, 7)))[:, :-7], np.dstack([grey] * 3))
    )
    assert texts(one) == texts(three) == texts(one[:5]) * 9 and "Hotel" in texts(one)
    np.testing.assert_allclose(
        *([w.confidence for w in words] for words in (one, three)), atol=0.02
    )


@pytest.mark.parametrize("image", [None, np.zeros((3, 90, 90), np.uint8), np.zeros((9, 9, 3))])
def test_other_arrays_are_refused(spotter, image):
    with pytest.raises(UsageError, match="an image"):
        spotter(image)


def test_threads_may_share_a_spotter(spotter):
    images = [sign(f"Room {number}") for number in range(10, 22)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(spotter, images)) == list(map(spotter, images))


def test_every_runtime_and_precision_reads_the_same(spotter, exact_engines):
    exact, full = (
        ImageSpotter(each, Weights.load().description)(board()) for each in exact_engines
    )
    assert (
        texts(spotter.words_of(exact)) == texts(spotter.words_of(full)) == texts(spotter(board()))
    )
    np.testing.assert_allclose(exact[0].box, full[0].box, atol=0.01)


def test_the_shipped_graph_is_that_of_the_torch_network():
    weights = Weights.load()
    assert graph_of(load_network(weights).eval()) == weights.description.graph


def test_the_reader_uses_the_shared_features_and_no_word_disturbs_its_neighbour():
    job = TorchEngine(Weights.load(), torch.float32).start([board()])
    boxes = job.detections()[0][:, :5]
    together, alone = Strip.of(boxes), Strip.of(boxes[1:2])
    own = slice(together.starts[1], together.starts[1] + together.steps[1])
    logits = job.read(together, shared=True, logits=True).logits
    expected = job.read(alone, shared=True, logits=True).logits[:-1]
    np.testing.assert_allclose(logits[own], expected, atol=1e-2)
    assert np.abs(logits - job.read(together, shared=False, logits=True).logits).max() > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_strip_of_short_and_very_long_words_reads_the_same_in_windows(seed, exact_engines):
    chance = np.random.default_rng(seed)
    boxes = np.tile(np.float32([320, 175, 0, 30, 0]), (8, 1))
    boxes[:, 2] = np.exp(chance.uniform(np.log(20), np.log(1400), 8))
    strip = Strip.of(boxes)
    whole, windowed = (e.start([board()]).read(strip, True, True).logits for e in exact_engines)
    inked = strip.mask() > 0
    np.testing.assert_allclose(windowed[inked], whole[inked], atol=0.02)


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    head = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT")


def test_spot_reads_every_format_and_names_each_bad_file(tmp_path):
    image, exif = Image.fromarray(sign("Hotel")), Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(tmp_path / "turned.JPG", exif=exif)
    for mode, name in [("L", "a.png"), ("RGBA", "b.webp"), ("P", "c.png"), ("CMYK", "d.jpg")]:
        image.convert(mode).save(tmp_path / name)
    bad = {
        "empty.png": (b"", "is empty"),
        "cut.jpg": ((tmp_path / "d.jpg").read_bytes()[:3000], "truncated"),
        "notes.png": (b"words", "not a JPEG"),
        "huge.png": (png_header(50_000, 50_000), "million pixels"),
    }
    for name, (content, _) in bad.items():
        (tmp_path / name).write_bytes(content)
    result = streamspot("spot", tmp_path, tmp_path / "gone.png")
    assert result.returncode == 1
    assert len(result.lines) == len(result.errors) == 5
    for line in result.lines:
        assert (line["width"], line["height"]) == (640, 360)
        assert [word["text"] for word in line["words"] + line["lines"]] == ["Hotel"] * 2
    for name, (_, cause) in {**bad, "gone.png": (None, "No such file")}.items():
        assert any(name in error and cause in error for error in result.errors)


def test_damaged_and_foreign_weights_are_named(tmp_path):
    whole, path = SHIPPED.read_bytes(), tmp_path / "weights"
    torch.save({"weight": torch.zeros(3)}, path)
    for content, cause in [
        (path.read_bytes(), "damaged"),
        (whole[: len(whole) // 2], "damaged"),
        (whole[:-9] + b"overwrote", "checksum"),
        (safetensors.numpy.save({"x": np.zeros(1)}), "not streamspot"),
    ]:
        path.write_bytes(content)
        with pytest.raises(StreamspotError, match=cause):
            Spotter(path)


def test_a_first_start_needs_no_torch_or_network_and_writes_nothing_at_home(tmp_path):
    Image.fromarray(sign("Hotel")).save(tmp_path / "a.png")
    # OpenVINO's telemetry would keep quiet by itself where CI is set.
    environment = {name: value for name, value in os.environ.items() if name != "CI"}
    environment |= {"HOME": str(tmp_path / "home")}
    (tmp_path / "home").mkdir()
    script = """if True:
        import sys
        seen = []
        watched = ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib", "os.fork")
        sys.addaudithook(lambda name, _: name.startswith(watched) and seen.append(name))
        import streamspot
        print([word.text for word in streamspot.Spotter(device="cpu")(sys.argv[1])], seen)
        print([name for name in ("torch", "av", "openvino_telemetry") if sys.modules.get(name)])
    """

    command = [sys.executable, "-c", script, tmp_path / "a.png"]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert lines == ["['Hotel'] []", "[]"]
    assert not list((tmp_path / "home").iterdir())
