"""What happens between searches: which frames are skipped, and that no event suffers for it."""

import numpy as np
import pytest

from streamspot import Stream
from streamspot.spotting.image_spotter import ImageSpotter
from testbed.scenes import backdrop, paint_sign, sign
from tests.helpers import ONE_EXIT, story, streamed


@pytest.fixture
def searched(monkeypatch):
    """The share of the frame in each search."""
    shares, start = [], ImageSpotter.detect

    def counting(spotter, windows, searches):
        shares.extend(1 if each.within is None else each.within.mean() for each in searches)
        return start(spotter, windows, searches)

    monkeypatch.setattr(ImageSpotter, "detect", counting)
    return shares


def test_a_word_sliding_in_and_out_of_the_frame_is_told_whole():
    frames = [sign("Departures", centre=(x, 180)) for x in range(760, -130, -9)]
    assert story(streamed(frames)) == [("appeared", "Departures"), ("lost", "Departures")]


def test_a_passing_pole_makes_no_events():
    frames = [sign("Departures") for _ in range(90)]
    for index, frame in enumerate(frames[15:]):
        frame[:, 130 + 5 * index : 190 + 5 * index] = 60
    assert story(streamed(frames)) == [("appeared", "Departures"), ("lost", "Departures")]


def test_a_cut_ends_the_old_words_even_if_the_same_text_is_in_the_same_place():
    after = paint_sign(255 - backdrop(seed=5) // 2, "EXIT", (320, 180), 24)
    events = streamed([sign("EXIT", height=24)] * 15 + [after] * 15)
    assert story(events) == ONE_EXIT * 2 and events[1].frame == 15


def test_a_still_scene_is_searched_seldom_yet_every_frame_has_its_words(searched):
    chance, stream, still = np.random.default_rng(0), Stream(device="cpu"), sign("EXIT") * 0.9
    for index in range(120):
        stream.update((still + chance.integers(0, 8, still.shape)).astype(np.uint8), index / 30)
        assert index < 6 or [word.text for word in stream.words] == ["EXIT"]
    assert len(searched) <= 4


def test_only_what_moves_or_comes_into_view_is_searched(searched):
    scene = backdrop((1340, 720))
    for x, y in np.mgrid[150:1200:300, 60:700:300].reshape(2, -1).T:
        paint_sign(scene, "Dock", (x, y), 22)
    events = streamed([scene[:, index : index + 1280] for index in range(30)], device="cpu")
    assert story(events).count(("appeared", "Dock")) == 12 and sum(searched) < 3.5
    searched.clear()
    moving = [sign("Dock", (1280, 720), (300 + 6 * index, 300), 22) for index in range(30)]
    assert story(streamed(moving, device="cpu")) == [("appeared", "Dock"), ("lost", "Dock")]
    assert len(searched) == 10 and sum(searched) < 2.5


def test_a_long_number_whose_last_digit_changes_is_read_whole():
    texts = [text for text in ("4711000128", "4711000129") for _ in range(12)]
    events = streamed([sign(text, (1280, 720), height=30) for text in texts], device="cpu")
    assert [event.text for event in events] == [texts[0], texts[-1], texts[-1]]


@pytest.mark.parametrize("start", [30, 31, 32])
def test_a_new_word_appears_as_soon_as_if_every_frame_were_searched(start):
    frames = [sign("Gate", centre=(150 + 5 * index, 90)) for index in range(42)]
    for frame in frames[start:]:
        paint_sign(frame, "EXIT", (320, 260))
    events = [event for event in streamed(frames, device="cpu") if event.text == "EXIT"]
    assert story(events) == ONE_EXIT
    assert (events[0].frame, events[1].first_time) == (start + 2, start / 30)


@pytest.mark.parametrize(("speed", "start"), [(14, 10), (17, 11), (20, 12), (23, 13)])
def test_a_fast_pole_drags_no_word_along(speed, start):
    stream, events = Stream(device="cpu"), []
    for index in range(50):
        frame, left = sign("Easy", height=26), max(0, speed * (index - start))
        frame[:, left : left + 70] = 235
        events += stream.update(frame, index / 30)
        assert all(abs(np.mean(word.quad, axis=0)[0] - 320) < 20 for word in stream.words)
    assert story(events + stream.close()) == [("appeared", "Easy"), ("lost", "Easy")]


def passer_by(frame, left, width=230):
    cloth = backdrop((width * 8, 360 * 8), seed=3)[::8, ::8] // 2
    start, end = max(left, 0), min(left + width, 640)
    if start < end:
        frame[:, start:end] = cloth[:, start - left : end - left]
    return frame


@pytest.mark.parametrize("start", [-230, 215])
def test_a_wide_slow_passer_by_makes_no_events(start):
    scene = sign("STATIONERY", height=26)
    frames = [passer_by(scene.copy(), left, 330) for left in range(start, 520, 4)]
    assert story(streamed(frames)) == [("appeared", "STATIONERY"), ("lost", "STATIONERY")]


def test_a_faint_change_in_a_still_scene_is_told_at_once():
    frames = [120 + sign(text, height=24) // 14 for text in ("1288", "1289") for _ in range(30)]
    events = streamed(frames)
    assert [event.text for event in events] == ["1288", "1289", "1289"]
    assert events[1].time < 1.6


def test_one_odd_frame_is_no_change():
    frames = [sign("1289" if index == 24 else "1288") for index in range(70)]
    assert story(streamed(frames)) == [("appeared", "1288"), ("lost", "1288")]


def test_a_new_subtitle_takes_the_place_of_a_word_that_it_is_a_part_of():
    frames = [sign(text, height=30) for text in ("go there", "the cat") for _ in range(25)]
    stream = Stream()
    for index, frame in enumerate(frames):
        stream.update(frame, index / 30)
    assert sorted(word.text for word in stream.words) == ["cat", "the"]


def test_a_word_that_comes_out_beside_its_place_keeps_its_id():
    before, after = (sign("CASK", centre=(x, 180), height=20) for x in (300, 375))
    frames = [passer_by(before.copy(), left, 330) for left in range(-330, 150, 8)]
    frames += [passer_by(after.copy(), left, 330) for left in range(150, 600, 4)]
    assert story(streamed(frames)) == [("appeared", "CASK"), ("lost", "CASK")]
