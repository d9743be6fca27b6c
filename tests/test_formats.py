"""A watchlist's formats guide the reading, and the ready configs work on a clip of their kind."""

from pathlib import Path

import numpy as np
import pytest

from streamspot import watch
from streamspot.pipeline.presets import presets
from streamspot.spotting.readings import Reading
from streamspot.spotting.text.likelihood import Likelihood
from streamspot.tracking.track import Track
from streamspot.tracking.watchlist import Watchlist
from testbed.scenes import backdrop, sign, write_video
from tests.test_signs import BLUE, panel

BRITISH = r"/[A-Z]{2}\d\d [A-Z]{3}/"


def match_of(entry, text, certainty=0.999):
    words = [
        Track(Reading(word, np.ones(5), np.full(len(word), certainty), 0.9, 0.9), 0)
        for word in text.split()
    ]
    return next(iter(Watchlist([entry], Likelihood("\0")).matches(words, range(len(words)))), None)


@pytest.mark.parametrize(
    ("entry", "read", "fitted"),
    [
        (BRITISH, "KTIO ABC", "KT10 ABC"),
        (BRITISH, "KT10 A8C", "KT10 ABC"),
        (BRITISH, "KT10ABC", "KT10 ABC"),
        ("KT10ABC", "KTIO ABC", "KT10 ABC"),
        ("34A36837", "34A-368.37", "34A-368.37"),
        (r"/\d\d[A-Z]\d{5}/", "89C 203.39", "89C20339"),
        (r"/\d+\.\d/", "1O2.5", "102.5"),
    ],
)
def test_an_entry_gets_the_reading_that_fits_it(entry, read, fitted):
    match = match_of(entry, read)
    assert match.text == fitted
    changes = "".join(filter(str.isalnum, read)) != "".join(filter(str.isalnum, fitted))
    assert 0.1 <= match.score < 1 if changes else match.score == 1


@pytest.mark.parametrize(
    ("entry", "read"),
    [
        (r"/A2\d/", "A31"),
        ("KT12 ABC", "KT13 ABC"),
        (r"/\d+/", "12.5"),
        (r"/\d+/", "-18"),
        (r"/\d+/", "SOS"),
        (r"/\d{4}/", "12 50"),
        (r"/\d+\.\d/", "125"),
        (r"/Room \d{3}/", "Room 2.14"),
        ("Room 214", "Room 2.14"),
        ("/[A-Z]{7}/", "NO ENTRY"),
    ],
)
@pytest.mark.parametrize("certainty", [0.6, 0.999])
def test_no_digit_sign_or_point_is_bent(entry, read, certainty):
    assert match_of(entry, read, certainty) is None


def test_a_doubtful_look_alike_scores_higher_than_a_clear_one():
    assert match_of(BRITISH, "KT10 A8C", 0.6).score > match_of(BRITISH, "KT10 A8C").score


@pytest.fixture
def run_config(tmp_path, monkeypatch):
    def run(name, frames):
        monkeypatch.chdir(tmp_path)  # the configs save crops
        monkeypatch.setenv("CAMERA_URL", str(write_video(tmp_path / "clip.mp4", frames)))
        (tmp_path / "run.toml").write_text(presets()[name])
        return list(watch(config=tmp_path / "run.toml", publish="tcp://127.0.0.1:*"))

    return run


def test_the_gate_tells_a_known_car_from_a_stranger_and_names_their_crops(run_config):
    cars = ["KT10 ABC", "HX57 WEN", "TAXI"]
    frames = [sign(plate, centre=(320, y), height=36) for plate in cars for y in range(130, 420, 9)]
    events = run_config("gate", frames)
    told = {e.text: [m.text for m in e.matches] for e in events if e.type == "appeared"}
    assert told == {"KT10 ABC": ["KT10 ABC"] * 2, "HX57 WEN": ["HX57 WEN"], "TAXI": []}
    crops = [event.crop for event in events if event.type == "lost"]
    assert len(events) == 6 and all(Path(crop).read_bytes()[:2] == b"\xff\xd8" for crop in crops)


def test_the_conveyor_links_each_lot_to_its_date_and_reports_the_smudged_label(run_config):
    labels = [["OATS", "L240817B", "2027-03-18"], ["OATS", "", ""]]
    frames = []
    for left in range(640, -700, -14):
        frames.append(backdrop())
        for place, lines in enumerate(labels):
            panel(frames[-1], [line or " " for line in lines], left + 400 * place, width=260)
    events = [event for event in run_config("conveyor", frames) if event.type != "lost"]
    assert [sorted(m.text for m in e.matches) for e in events] == [["2027-03-18", "L240817B"], []]


def test_the_meter_gives_each_value_and_loses_one_that_is_gone(run_config):
    frames = [sign(value, height=60) for value in ("12.5", "12.6", "-4.2") for _ in range(20)]
    dark = frames[-1].copy()
    dark[140:220, 245:395] = BLUE
    events = run_config("meter", frames + [dark] * 50)
    assert [event.text for event in events] == ["12.5", "12.6", "-4.2", "-4.2"]
    assert events[-1].reason == "unseen"
