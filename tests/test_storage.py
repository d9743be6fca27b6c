"""Nothing stored is lost: not to an output, a restart or a full disk."""

import errno
import gc
import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

from streamspot import Frame, StreamspotError, watch
from streamspot.outputs.files.recorder import Recorder
from streamspot.outputs.files.video_file import VideoFile
from streamspot.outputs.network.sockets import make_keys
from streamspot.outputs.output import Report
from streamspot.sources.frame import ArrayPicture, Stamp
from testbed.processes import COMMAND, PATIENCE, answer, free_port, full_disk, wait_until
from testbed.scenes import backdrop, read_video, sign, write_video
from tests.helpers import ONE_EXIT, story
from tests.test_robot import ROS_YAML


@pytest.mark.parametrize(
    "name", ["list.txt", "run.toml", "lens.yaml", "robot.key_secret", "allowed/laptop.key", "link"]
)
def test_no_output_replaces_an_input(clip, tmp_path, monkeypatch, endpoint, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "allowed").mkdir()
    make_keys(tmp_path / "robot")
    make_keys(tmp_path / "allowed" / "laptop")
    for file, text in {"list.txt": "EXIT", "run.toml": "", "lens.yaml": ROS_YAML}.items():
        (tmp_path / file).write_text(text)
    (tmp_path / "link").symlink_to("list.txt")
    inputs = {"config": "run.toml", "watchlist_file": "list.txt", "calibration": "lens.yaml"}
    keys = {"publish": endpoint, "secret_key": "robot.key_secret", "allowed_keys": "allowed"}
    with pytest.raises(StreamspotError, match="this is an input"):
        watch(clip, **inputs, **keys, xml=tmp_path / name, overwrite=True)


def test_two_outputs_cannot_share_a_file(clip, tmp_path):
    with pytest.raises(StreamspotError, match="two outputs"):
        watch(clip, record=tmp_path / "out.mp4", xml=tmp_path / "out.mp4")


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_live_run_goes_on_beside_its_old_files(clip, tmp_path, overwrite):
    old = {"record": tmp_path / "gate.mp4", "xml": tmp_path / "gate.xml"}
    for path in old.values():
        path.write_text("precious")
    list(watch(clip, realtime=True, overwrite=overwrite, **old))
    assert [path.read_text() for path in old.values()] == ["precious"] * 2
    (video,), (tracks,) = tmp_path.glob("gate-*.mp4"), tmp_path.glob("gate-*.xml")
    assert read_video(video) and len(ElementTree.parse(tracks).getroot())


def test_a_bad_file_is_named_and_the_good_one_is_recorded(clip, tmp_path):
    (tmp_path / "empty.mp4").touch()
    events = []
    with pytest.raises(StreamspotError, match=r"empty\.mp4: the file is empty"):
        events.extend(watch(tmp_path / "empty.mp4", clip, record=tmp_path / "o.mp4"))
    assert story(events) == ONE_EXIT
    assert [len(read_video(path)) for path in tmp_path.glob("o*.mp4")] == [30]


def test_every_file_resumes_after_a_full_disk(tmp_path):
    clip = write_video(tmp_path / "sign.mp4", [sign("EXIT")] * 15 + [backdrop()] * 45)
    port, folder = free_port(), tmp_path / "out"
    folder.mkdir()
    command = [*COMMAND, "run", clip, "--realtime", "--loop", "--metrics", "--port", str(port)]
    command += ["--record", "gate.mp4", "--xml", "gate.xml", "--crops", "."]
    with (
        (folder / "events.jsonl").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=subprocess.PIPE) as process,
    ):
        try:
            wait_until(lambda: b"lost" in (folder / "events.jsonl").read_bytes())
            url = f"http://127.0.0.1:{port}/health"
            with full_disk(process):
                wait_until(lambda: len(json.loads(answer(url)[1])["faults"]) == 4)
                assert answer(url)[0] == 503
            wait_until(lambda: answer(url)[0] == 200)
            process.terminate()
            errors = process.communicate(timeout=PATIENCE)[1].decode()
        finally:
            process.kill()
    assert process.returncode == 1 and errors.count("error:") == errors.count("working again") == 4
    events = list(map(json.loads, (folder / "events.jsonl").read_text().splitlines()))
    assert [event["seq"] for event in events] == list(range(len(events)))
    assert len(list(folder.glob("*.jpg"))) == len(events) / 2
    assert [bool(read_video(path)) for path in folder.glob("*.mp4")] == [True, True]
    assert len(ElementTree.parse(folder / "gate.xml").getroot())


def test_a_recording_that_could_not_begin_leaves_no_file_or_thread():
    def fail():
        video = VideoFile(Path("/dev/full"), (640, 360))
        try:
            video.add(backdrop(), 0)
        except OSError as error:
            video.abandon()
            return error.errno

    process = psutil.Process()
    fail()
    files, threads = process.num_fds(), process.num_threads()
    gc.disable()
    try:
        assert [fail() for _ in range(5)] == [errno.ENOSPC] * 5
        assert process.num_fds() <= files and process.num_threads() <= threads
    finally:
        gc.enable()


def test_a_recording_that_was_cut_short_keeps_its_whole_fragments(tmp_path):
    path = tmp_path / "out.mp4"
    video = VideoFile(path, (640, 360))
    for index in range(40):
        video.add(backdrop(seed=index), index / 30)
    video.close()
    path.write_bytes(path.read_bytes()[:-2000])
    video.abandon()
    assert 15 <= len(read_video(path)) < 40


def test_pictures_reach_the_disk_although_no_sound_comes(tmp_path):
    video = VideoFile(tmp_path / "out.mp4", (640, 360), with_sound=True)
    for index in range(60):
        video.add(backdrop(), index / 30)
    assert len(read_video(tmp_path / "out.mp4")) >= 30
    video.close()


@pytest.mark.parametrize(("hours", "lengths"), [(5, [40]), (7, [20, 20])])
def test_a_recording_goes_on_after_an_outage_of_hours(tmp_path, hours, lengths):
    recorder = Recorder(tmp_path / "gate.mp4", "gate")
    for index in range(40):
        stamp = Stamp(index, index / 30 + 3600 * hours * (index >= 20), 0.0, 64, 64)
        frame = Frame(**Report("gate", "a", stamp).header(index), words=[])
        picture = ArrayPicture(stamp, np.zeros((64, 64, 3), np.uint8))
        recorder.write(Report("gate", "a", stamp, frame=frame), picture)
    recorder.close()
    assert recorder.error is None
    assert [len(read_video(path)) for path in tmp_path.iterdir()] == lengths
