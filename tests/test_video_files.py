"""Files that are damaged, mirrored, or in unusual colours."""

import re
from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest

from streamspot import StreamspotError, watch
from streamspot.sources.clock import Clock
from testbed.cameras import feed
from testbed.processes import streamspot
from testbed.scenes import drifting, sign, write_video
from tests.helpers import ONE_EXIT, story

SMALL = (320, 180)
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
KINDS = [
    ("a.mp4", "libx264", {}),
    ("a.mp4", "libx264", FRAGMENTED),
    ("a.mkv", "libx264", {}),
    ("a.mkv", "libx265", {}),
    ("a.ts", "libx264", {}),
    ("a.ts", "libx265", {}),
    ("a.ts", "libx264", {"muxrate": "2000000"}),
]


def overwrite(path, start, end, noise):
    content = bytearray(path.read_bytes())
    start, end = int(start * len(content)), int(end * len(content))
    count = end - start
    content[start:end] = np.random.default_rng(0).bytes(count) if noise else bytes(count)
    path.write_bytes(content)


@pytest.mark.parametrize("noise", [False, True])
@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
def test_an_overwritten_middle_is_named_and_the_rest_is_read(tmp_path, name, codec, options, noise):
    path = write_video(tmp_path / name, drifting("EXIT", 150, SMALL), codec=codec, options=options)
    overwrite(path, 0.35, 0.65, noise)
    times = []
    with pytest.raises(StreamspotError, match=f"{name}: damaged") as failure:
        times.extend(frame.stamp.time for frame in feed(path))
    gap = np.diff(times).argmax()
    named = re.search(r"from (\S+) s to (\S+) s$", str(failure.value)).groups()
    np.testing.assert_allclose(np.array(named, float), times[gap : gap + 2], atol=0.3)
    assert times[-1] == pytest.approx(149 / 30, abs=0.01)


@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
def test_pauses_in_a_sound_file_are_no_damage(tmp_path, name, codec, options, caplog):
    times = np.cumsum(np.random.default_rng(0).choice([1 / 30] * 9 + [0.7], 60)).tolist()
    frames = drifting("EXIT", 60, SMALL)
    path = write_video(tmp_path / name, frames, 30, codec, times=times, options=options, sound=True)
    assert len(list(feed(path))) == 60 and not caplog.records


def test_captures_that_are_cut_anywhere_or_joined_are_no_damage(tmp_path):
    whole = write_video(tmp_path / "a.ts", drifting("EXIT", 60, SMALL)).read_bytes()
    for content in (whole * 2, whole[len(whole) // 3 : -1000]):
        (tmp_path / "b.ts").write_bytes(content)
        assert len(list(feed(tmp_path / "b.ts"))) > 25


def test_an_avis_gap_keeps_its_length(tmp_path):
    path = write_video(tmp_path / "a.avi", drifting("EXIT", 90, SMALL), codec="mpeg4")
    overwrite(path, 0.25, 0.35, noise=False)  # the index is the larger half
    times = []
    with pytest.raises(StreamspotError, match="frames are missing from"):
        times.extend(frame.stamp.time for frame in feed(path))
    assert times[-1] == pytest.approx(89 / 30, abs=0.01)


def test_a_truncated_avi_is_named(tmp_path):
    path = write_video(tmp_path / "a.avi", drifting("EXIT", 90, SMALL), codec="mpeg4")
    with av.open(str(path)) as container:
        cut = [packet.pos for packet in container.demux() if packet.size][45]
    path.write_bytes(path.read_bytes()[: cut - 8])
    with pytest.raises(StreamspotError, match=r"truncated at 1\.5 s of 3\.0"):
        list(feed(path))


def test_the_words_after_a_gap_are_reported_and_the_exit_is_1(tmp_path):
    path = write_video(tmp_path / "a.mkv", [*drifting("EXIT", 75), *drifting("Hotel", 75)])
    overwrite(path, 0.3, 0.7, noise=False)
    result = streamspot("run", path)
    assert result.returncode == 1 and "frames are missing from" in result.errors[0]
    assert {"EXIT", "Hotel"} <= {text for _, text in story(result.lines)}


def write_still(path, frame, prepare, codec="libx264"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, width=frame.width, height=frame.height)
        prepare(stream)
        frame.pts, frame.time_base = 0, Fraction(1, 30)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize(("degrees", "mirrored"), list(product([0, 90, 180, 270], [False, True])))
def test_every_turn_and_mirror_is_undone_and_flip_comes_after(tmp_path, degrees, mirrored):
    upright = sign("EXIT", SMALL, (100, 60))
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -degrees // 90)
    picture = av.VideoFrame.from_ndarray(stored.copy(), "rgb24")
    path = write_still(
        tmp_path / "a.mp4", picture, lambda stream: stream.set_display_rotation(degrees, mirrored)
    )
    for flip, axes in {None: (), "horizontal": 1, "vertical": 0, "both": (0, 1)}.items():
        (frame,) = feed(path, flip=flip)
        expected = np.flip(upright, axes).astype(float)
        assert (frame.stamp.width, frame.stamp.height) == SMALL
        assert np.abs(frame.rgb() - expected).mean() < 5
        grey, orientation = frame.grey()
        assert np.corrcoef(orientation.apply(grey).ravel(), expected.mean(2).ravel())[0, 1] > 0.9


def test_flip_is_a_flag_a_key_and_a_keyword(tmp_path):
    path = write_video(tmp_path / "a.mp4", (frame[:, ::-1].copy() for frame in drifting("EXIT")))
    (tmp_path / "a.toml").write_text('flip = "horizontal"')
    assert story(streamspot("run", path, "--flip", "horizontal").lines) == ONE_EXIT
    assert story(watch(path, config=tmp_path / "a.toml")) == ONE_EXIT
    assert story(watch(path, flip="horizontal")) == ONE_EXIT


@pytest.mark.parametrize("matrix", [8, 10, 11, 12, 13, 14])
def test_every_colour_matrix_converts(tmp_path, matrix):
    image = sign("EXIT", SMALL)
    red, green, blue = image.astype(float).transpose(2, 0, 1)
    ycgco = [(red + blue) / 4 + green / 2, green / 2 - (red + blue) / 4, (red - blue) / 2]
    planes = np.stack([ycgco[0] * 219 / 255 + 16, *(c * 224 / 255 + 128 for c in ycgco[1:])])
    picture = av.VideoFrame.from_ndarray(planes.round().astype(np.uint8), "yuv444p")

    def prepare(stream):
        stream.pix_fmt, stream.codec_context.colorspace = "yuv444p", matrix

    (frame,) = feed(write_still(tmp_path / "a.mkv", picture, prepare))
    assert frame._picture.colorspace == matrix
    assert np.abs(frame.rgb() - image.astype(float)).mean() < (4 if matrix == 8 else 40)


def test_a_frame_that_comes_late_does_not_count_a_gap_twice():
    clock = Clock()
    times = [clock.tick(timestamp) for timestamp in (0, 0.04, 3, 0.08, 3.04, 3.08, 3.12)]
    assert times == sorted(set(times)) and times[-1] == pytest.approx(3.12, abs=0.001)
