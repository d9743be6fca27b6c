"""Watchlists, bearings and configs."""

import math

import cv2
import numpy as np
import pytest

from streamspot import Stream, StreamspotError, UsageError, watch
from streamspot.pipeline.config import make_config
from streamspot.pipeline.presets import presets
from streamspot.sources.calibration import Calibration
from streamspot.spotting.readings import Reading
from streamspot.spotting.text.likelihood import Likelihood
from streamspot.tracking.track import Track
from streamspot.tracking.watchlist import Watchlist
from streamspot.tracking.watchlist_file import read_watchlist
from testbed.processes import streamspot
from testbed.scenes import backdrop, paint_sign
from tests.helpers import best_match, story

CLASSES = "\0 -123AEIXTL"
ROS_YAML = """image_width: 1280
image_height: 720
camera_matrix: {rows: 3, cols: 3, data: [800, 0, 639.5, 0, 800, 359.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
"""


def test_only_listed_words_phrases_and_patterns_are_reported():
    frame, stream = backdrop(), Stream(watchlist=["no entry", r"/[A-Z]-\d+/", "Gate 4", "Motel"])
    for place, text in enumerate(["NO ENTRY", "A-13", "Gate 3", "Hotel"]):
        paint_sign(frame, text, (170 + 310 * (place % 2), 90 + 170 * (place // 2)))
    events = [event for index in range(20) for event in stream.update(frame, index / 30)]
    matches = {event.text: event.match.entry for event in events}
    assert matches == {"NO": "no entry", "ENTRY": "no entry", "A-13": r"/[A-Z]-\d+/"}
    assert len(stream.words) == len(stream.close()) == 3


def unsure_track(text, place, other, chance):
    """A word whose character at `place` is `other` with this chance."""
    probabilities = np.full((2 * len(text), len(CLASSES)), 1e-6, np.float32)
    probabilities[1::2, 0] = probabilities[
        range(0, 2 * len(text), 2), [*map(CLASSES.index, text)]
    ] = 1
    probabilities[2 * place, [CLASSES.index(text[place]), CLASSES.index(other)]] = (
        1 - chance,
        chance,
    )
    return Track(Reading(text, np.ones(5), np.ones(len(text)), 1, 0.5, np.log(probabilities)), 0)


def test_a_near_miss_is_scored_by_the_readers_doubt_but_a_code_is_never_bent():
    watchlist = Watchlist(["exit", "A-12"], Likelihood(CLASSES))
    assert best_match(watchlist, unsure_track("EXLT", 2, "I", 0.4)).score == pytest.approx(
        0.4, abs=0.01
    )
    assert best_match(watchlist, unsure_track("EXLT", 2, "I", 0.01)) is None
    assert best_match(watchlist, unsure_track("A-13", 3, "2", 0.49)) is None


def test_a_watchlist_saved_by_a_spreadsheet_is_read_whole(tmp_path):
    (tmp_path / "list.csv").write_bytes(
        '\ufeff# signs\r\nEXIT;\r\n\r\n"NO, WAY"\r\n#7\r\n'.encode()
    )
    entries = read_watchlist(tmp_path / "list.csv")
    assert [entry.text for entry in entries] == ["EXIT", "NO, WAY", "#7"]


def test_a_watchlists_second_column_is_the_label_of_its_matches(clip, tmp_path):
    (tmp_path / "list.csv").write_text("EXIT,way out\nSTOP,halt\n")
    events = watch(clip, watchlist_file=tmp_path / "list.csv")
    assert [event.match.label for event in events] == ["way out"] * 2


def test_events_carry_bearings_from_a_ros_calibration_of_another_size(clip, tmp_path):
    (tmp_path / "camera.yaml").write_text(ROS_YAML)
    for event in watch(clip, calibration=tmp_path / "camera.yaml"):
        x, _ = np.mean(event.quad, axis=0)
        assert event.bearing.azimuth == pytest.approx(
            math.degrees(math.atan2(x - 320, 400)), abs=0.1
        )


def test_opencvs_calibration_undoes_distortion(tmp_path):
    matrix, distortion = (
        np.array([[800.0, 0, 640], [0, 800, 360], [0, 0, 1]]),
        np.array([-0.2, 0.05, 0, 0]),
    )
    storage = cv2.FileStorage(str(tmp_path / "camera.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", matrix)
    storage.write("dist_coeffs", distortion)
    storage.release()
    ray = np.array([[0.5, -0.2, 1]])
    point = cv2.projectPoints(ray, np.zeros(3), np.zeros(3), matrix, distortion)[0][0] + 0.5
    (bearing,) = Calibration(tmp_path / "camera.yml").bearings(point, 1280, 720)
    assert (bearing.azimuth, bearing.elevation) == pytest.approx((26.57, 10.14), abs=0.02)
    (tmp_path / "camera.yml").write_text("camera_matrix: [1, 2]")
    with pytest.raises(StreamspotError, match="3x3"):
        Calibration(tmp_path / "camera.yml")


def test_ready_configs_are_listed_copied_and_valid(tmp_path, monkeypatch):
    names = [line["name"] for line in streamspot("configs").lines]
    assert names == ["conveyor", "gate", "meter", "recording", "robot", "vehicle", "webcam"]
    codes = [streamspot("configs", "vehicle", cwd=tmp_path).returncode for _ in range(2)]
    assert codes == [0, 1]
    with pytest.raises(UsageError, match="CAMERA_PASSWORD is not set"):
        make_config(file=tmp_path / "vehicle.toml")
    monkeypatch.setenv("CAMERA_PASSWORD", "p@ss")
    monkeypatch.setenv("CAMERA_URL", "rtsp://camera.invalid/main")
    assert ":p@ss@" in make_config(file=tmp_path / "vehicle.toml").sources[0].url
    for name, text in presets().items():
        (tmp_path / name).write_text(text)
        assert make_config(file=tmp_path / name).sources


def test_flags_override_a_config_saved_on_windows(clip, tmp_path):
    text = f"\ufeffFrames = true\r\n\r\n[[sources]]\r\nURL = '{clip}'\r\nname = 'door'\r\n"
    (tmp_path / "run.toml").write_bytes(text.encode())
    assert make_config(file=tmp_path / "run.toml").frames
    lines = streamspot("run", "--config", tmp_path / "run.toml", "--no-frames").lines
    assert len(story(lines)) == len(lines) == 2 and lines[0]["source"] == "door"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pubish = 'x'\nsources = ['0']", "did you mean 'publish'"),
        ("[[sources]]\nurl = '0'\ntransprot = 'udp'", "did you mean 'transport'"),
        ("[[sources]]\nurl = '0'\nview = true", "above the first source"),
        ("port = 'high'\nsources = ['0']", "Expected `int`"),
        ("sources = [{url = '0', name = 'a'}, {url = '1', name = 'A'}]", "used twice"),
        ("view = yes", "line 1"),
    ],
)
def test_a_wrong_config_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        make_config(file=tmp_path / "run.toml")
