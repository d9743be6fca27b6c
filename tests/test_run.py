"""`run`, `watch` and `Stream` on files and frames."""

import asyncio
import json
import os
import pty
import signal
import socket
import subprocess
import sys
import threading

import jsonschema
import numpy as np
import pytest

from streamspot import Stream, StreamspotError, UsageError, messages, watch
from streamspot.cli.arguments import make_parser
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.tracking.tracker import Tracker
from testbed.processes import COMMAND, running, streamspot, wait_until
from testbed.scenes import backdrop, drifting, paint_sign, sign, write_video
from tests.helpers import DATA, ONE_EXIT, ROOT, needs_data, story, streamed


def test_the_demo_tells_of_each_sign_once():
    result = streamspot("demo")
    events = story(result.lines)
    signs = ["STOP", "Gate 3 Arrivals", "NO ENTRY", "Dock A-12", "Café"]
    expected = [(kind, text) for text in signs for kind in ("appeared", "lost")]
    counter = [("appeared", "Spaces 27"), ("changed", "Spaces 26"), ("lost", "Spaces 26")]
    assert result.returncode == 0
    assert sorted(events) == sorted(expected + counter)
    assert ["Gate 3", "Arrivals"] in [line["lines"] for line in result.lines]


def test_the_demo_takes_a_unit_and_a_certificate():
    given = make_parser().parse_args(["demo", "--unit", "word", "--ca-file", "broker.pem"])
    assert (given.unit, given.ca_file) == ("word", "broker.pem")


def test_messages_follow_the_published_schema(clip):
    schema = json.loads((ROOT / "docs" / "messages.schema.json").read_text())
    assert schema == messages.schema()
    lines = streamspot("run", clip, "--frames").lines
    validator = jsonschema.Draft202012Validator(schema)
    for line in lines:
        validator.validate(line)
        fields = [line[key] for key in ("v", "source", "captured_at", "width", "height")]
        assert fields == [1, "exit", None, 640, 360]
    frames = [line for line in lines if line["type"] == "frame"]
    assert [f["frame"] for f in frames] == [f["seq"] for f in frames] == list(range(30))
    np.testing.assert_allclose([f["time"] for f in frames], np.arange(30) / 30, atol=1e-4)
    assert all(len(frame["words"]) == 1 for frame in frames[6:])
    assert story(lines) == ONE_EXIT


def test_a_terminal_gets_readable_lines_and_a_progress_bar(clip):
    reader, terminal = pty.openpty()
    command = [*COMMAND, "run", clip, "--realtime"]
    environment = os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    subprocess.run(command, stdout=terminal, stderr=terminal, check=True, env=environment)
    shown = os.read(reader, 1 << 16).decode()
    assert "appeared  #1 EXIT" in shown and "%|" in shown and "{" not in shown


def test_a_file_gives_the_same_result_alone_and_beside_others(clip, tmp_path):
    other = write_video(tmp_path / "exit.mkv", drifting("Hotel", size=(480, 270)))

    def result(*sources):
        found = [m for m in watch(*sources, frames=True) if m.source == "exit"]
        return [messages.encode(m).replace(m.run.encode(), b"") for m in found]

    assert result(clip) == result(clip, other, clip)
    assert {event.source for event in watch(clip, other)} == {"exit", "exit-2"}


def test_each_bad_file_gets_one_line_and_the_others_are_done(clip, tmp_path):
    options = {"movflags": "faststart"}
    whole = write_video(tmp_path / "a.mp4", drifting("Hotel", 60), options=options).read_bytes()
    bad = {
        "empty.mp4": (b"", "is empty"),
        "notes.txt": (b"some words\n" * 500, "not a video"),
        "noise.mp4": (np.random.default_rng(0).bytes(9000), "not a video"),
        "headless.mp4": (clip.read_bytes()[:9000], "truncated"),
        "half.mp4": (whole[: len(whole) // 2], "truncated"),
    }
    for name, (content, _) in bad.items():
        (tmp_path / name).write_bytes(content)
    bad |= {"gone.mp4": (None, "no such file"), ".": (None, "a folder")}
    result = streamspot("run", *bad, clip, cwd=tmp_path)
    assert result.returncode == 1 and len(result.errors) == len(bad)
    for name, (_, cause) in bad.items():
        assert any(f" {name}: " in error and cause in error for error in result.errors)
    assert sorted(story(result.lines)) == sorted(
        [*ONE_EXIT, ("appeared", "Hotel"), ("lost", "Hotel")]
    )


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["--publish", "tcp://127.0.0.1:{port}"], 1, "the port is in use"),
        (["--view", "--port", "{port}"], 1, "in use"),
        (["--publish", "5555"], 2, "expected an endpoint"),
        (["--record", "{clip}", "--overwrite"], 1, "this is an input"),
        (["--model", "{clip}"], 1, "damaged weights"),
        (["--zone", "5,5,1,1"], 2, "a zone is"),
        (["--colour"], 2, "unrecognized"),
    ],
)
def test_a_mistake_gets_one_line(clip, arguments, code, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = streamspot("run", clip, *(a.format(port=port, clip=clip) for a in arguments))
    assert (result.returncode, result.stdout) == (code, "")
    assert len(result.stderr.splitlines()) == 1 and cause in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_loses_the_words_in_view(clip, number):
    with running("run", clip, "--loop", "--realtime") as process:
        wait_until(lambda: process.lines)
        process.send_signal(number)
        assert process.wait(20) == 0
    assert story(process.lines) == ONE_EXIT


@pytest.mark.parametrize(("owner", "method"), [(ImageSpotter, "detect"), (Tracker, "update")])
def test_a_failing_stage_stops_the_run_with_its_cause(clip, monkeypatch, owner, method):
    original, calls = getattr(owner, method), iter(range(20))

    def failing(*arguments, **options):
        if next(calls, None) is None:
            raise RuntimeError("worn out")
        return original(*arguments, **options)

    monkeypatch.setattr(owner, method, failing)
    events = []
    with pytest.raises(StreamspotError, match="failed: worn out"):
        events.extend(watch(clip, loop=True))
    assert story(events) == ONE_EXIT


def test_watch_is_async_too_and_leaves_no_threads(clip):
    async def gather():
        return [event async for event in watch(clip)]

    before = threading.active_count()
    assert story(asyncio.run(gather())) == ONE_EXIT
    for event in watch(clip, loop=True, frames=True):
        if event.type == "appeared":
            break
    wait_until(lambda: threading.active_count() <= before)


def test_stream_takes_opencvs_frames_also_from_a_reused_buffer():
    buffer = np.zeros((360, 640, 3), np.uint8)

    def refilled():
        for frame in drifting("EXIT"):
            buffer[:] = frame[..., ::-1]
            yield buffer

    assert story(streamed(refilled(), color="bgr")) == ONE_EXIT


@pytest.mark.parametrize("time", [1.0, 0.5, float("nan"), float("inf")])
def test_stream_refuses_time_that_does_not_rise(time):
    stream = Stream()
    stream.update(backdrop(), 1.0)
    with pytest.raises(UsageError, match="rise"):
        stream.update(backdrop(), time)


@pytest.mark.parametrize(("old", "new"), [("12:41", "12:42"), ("OPEN", "CLOSED"), ("108", "109")])
def test_a_display_that_changes_is_told_within_half_a_second(old, new):
    events = streamed([sign(old)] * 200 + [sign(new)] * 30)
    assert story(events) == [("appeared", old), ("changed", new), ("lost", new)]
    assert events[1].previous == old and events[1].time - 200 / 30 <= 0.5


def test_zones_choose_what_is_reported():
    frame = paint_sign(sign("Hotel", centre=(160, 250)), "12:41", (480, 60))
    for options in ({"zones": [(0, 0.5, 0.5, 1)]}, {"ignore": [(340, 0, 640, 120)]}):
        events = streamed([frame] * 10, **options)
        assert story(events) == [("appeared", "Hotel"), ("lost", "Hotel")]
        np.testing.assert_allclose(np.mean(events[0].quad, axis=0), (160, 250), atol=8)


def test_a_zone_outside_the_frame_ends_only_its_source(clip):
    events = []
    with pytest.raises(StreamspotError, match=r"^small: the zone .* lies outside"):
        events.extend(watch(clip, {"url": clip, "name": "small", "zones": [(700, 0, 900, 90)]}))
    assert story(events) == ONE_EXIT


def test_the_best_crop_of_each_word_is_saved(clip, tmp_path, spotter):
    appeared, _ = watch(clip, crops=tmp_path)
    assert [word.text for word in spotter(tmp_path / f"exit-{appeared.run}-1.jpg")] == ["EXIT"]


@needs_data
def test_the_dashcams_stop_sign_is_one_event():
    events = story(watch(DATA / "clips" / "dashcam.mp4"))
    assert [event for event in events if event[1] == "STOP"] == [
        ("appeared", "STOP"),
        ("lost", "STOP"),
    ]


def test_the_opencv_example(clip):
    output = subprocess.check_output([sys.executable, ROOT / "examples/opencv_frames.py", clip])
    assert output.split() == [b"appeared", b"'EXIT'", b"lost", b"'EXIT'"]
