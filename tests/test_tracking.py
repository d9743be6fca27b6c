"""The tracker on scripted readings, where the truth is exact."""

import gc
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from streamspot.keyframes.camera import CameraMotion, MotionEstimator
from streamspot.keyframes.pyramid import Pyramid
from streamspot.spotting.readings import Reading
from streamspot.tracking.track import Track
from streamspot.tracking.tracker import Tracker
from streamspot.tracking.vote import TextVote
from testbed.scenes import backdrop
from testbed.scripts import scripted


def read(text, x=400, y=300, confidence=0.95, height=20, doubtful=None):
    certainties = np.full(len(text), 0.99, np.float32)
    if doubtful is not None:
        certainties[doubtful] = 0.5
    box = np.array([x, y, 0.7 * height * len(text), height, 0], np.float32)
    return Reading(text, box, certainties, 0.9, confidence)


def told(frames, times=None, cameras=None):
    """(kind, id, text) of each event, with the events' frames as `told.frames`."""
    tracker, events, told.frames = Tracker(), [], []
    for index, readings in enumerate([*frames, None]):
        if readings is None:
            news = tracker.close()
        else:
            camera = cameras[index] if cameras else CameraMotion()
            news = tracker.update(
                *scripted(readings, times[index] if times else index / 30, camera)
            )
        events += [(item.kind, item.track.id, item.track.text) for item in news]
        told.frames += [index] * len(news)
    return events


def once(text, number=1):
    return [("appeared", number, text), ("lost", number, text)]


def test_a_clear_word_appears_at_its_third_frame_and_a_flash_never():
    assert told([[read("EXIT")]] * 10) == once("EXIT") and told.frames[0] == 2
    assert told([[read("EXIT")]] * 2 + [[]] * 30) == []


def test_weak_readings_continue_a_track_but_start_none():
    weak = [[read("EXIT", confidence=0.15)]] * 90
    assert told(weak) == []
    assert told([[read("EXIT")]] * 5 + weak + [[read("EXIT")]] * 5) == once("EXIT")


def test_a_small_word_that_moves_more_than_its_size_keeps_its_id():
    assert told([[read("A7", 40 + 45 * i, height=12)] for i in range(26)]) == once("A7")


@pytest.mark.parametrize("seed", range(5))
def test_twins_keep_their_ids_under_a_shaking_camera_and_dropped_frames(seed):
    chance, tracker, sides, shift, time = np.random.default_rng(seed), Tracker(), set(), 0.0, 0.0
    for _ in range(100):
        jolt = chance.uniform(-70, 70) - shift
        shift, time = shift + jolt, time + chance.integers(1, 5) / 30
        readings = [
            read("EXIT", x + shift + chance.normal()) for x in chance.permutation([500, 570])
        ]
        camera = CameraMotion(np.array([[1, 0, jolt], [0, 1, 0]], np.float32))
        tracker.update(*scripted(readings, time, camera))
        sides |= {(t.id, t.last_box[0] - shift > 535) for t in tracker.announced()[0]}
    assert len(sides) == 2


def test_filters_use_real_time_steps():
    times = np.cumsum(np.random.default_rng(0).choice([1 / 60, 1 / 30, 0.2], 30)).tolist()
    frames = [[read("EXIT", 100 + 300 * t), read("EXIT", 170 + 300 * t)] for t in times]
    assert sorted(told(frames, times)) == sorted(once("EXIT") + once("EXIT", 2))


@pytest.mark.parametrize(("hidden", "tracks"), [(30, 1), (60, 2)])
def test_a_word_hidden_for_up_to_a_second_comes_back_under_its_id(hidden, tracks):
    frames = [[] if 20 <= i < 20 + hidden else [read("EXIT", 100 + 6 * i)] for i in range(100)]
    assert told(frames) == [event for n in range(tracks) for event in once("EXIT", n + 1)]


def test_the_vote_is_right_when_no_single_frame_was():
    vote = TextVote()
    for text, place in [("PLATFQRM", 5), ("PLAIFORM", 3), ("PLATFORN", 7), ("PLATTFORM", 4)]:
        vote.add(read(text, confidence=0.5, doubtful=place))
    assert vote.text == "PLATFORM"


def test_a_long_half_cover_does_not_outvote_the_whole_word():
    whole, part = read("Departures"), replace(read("Depar", 400 - 35), open_ended=True)
    assert told([[whole]] * 5 + [[part]] * 200) == once("Departures")


def test_scraps_of_a_word_being_covered_do_not_send_its_track_after_the_cover():
    word = [[read("INSPIRON")]] * 10
    scraps = [[read("W", x, confidence=0.2)] for x in (425, 440, 450)]
    assert told(word + scraps + [[]] * 12 + word) == once("INSPIRON")


@pytest.mark.parametrize("stood", [4, 30, 3000])
def test_a_real_change_is_told_within_half_a_second(stood):
    events = told([[read("12:41")]] * stood + [[read("12:42")]] * 30)
    assert events == [("appeared", 1, "12:41"), ("changed", 1, "12:42"), ("lost", 1, "12:42")]
    assert told.frames[1] - stood <= 15


@pytest.mark.parametrize("seed", range(10))
def test_noise_makes_no_change(seed):
    chance = np.random.default_rng(seed)
    texts = chance.choice(["B-128", "B-123", "8-128", "B128"], 300, p=[0.7, 0.1, 0.1, 0.1])
    frames = [
        [read(str(t), confidence=chance.uniform(0.4, 0.8) + 0.15 * (t == "B-128"))] for t in texts
    ]
    assert told([[read("B-128")]] * 3 + frames) == once("B-128")


@pytest.mark.parametrize("seed", range(10))
def test_every_id_has_one_appeared_then_changes_then_one_lost(seed):
    chance, places = np.random.default_rng(seed), [(200, 200), (230, 205), (900, 500), (5, 5)]
    frames = [
        [
            read(
                str(chance.choice(["12", "13", "EXIT"], p=[0.8, 0.1, 0.1])),
                x,
                y,
                chance.uniform(0.5),
            )
            for x, y in places
            if chance.random() < 0.8
        ]
        for _ in range(300)
    ]
    events = told(frames, cameras=[CameraMotion(cut=chance.random() < 0.02) for _ in frames])
    assert events
    for number in Counter(number for _, number, _ in events):
        kinds, _, texts = zip(*(event for event in events if event[1] == number), strict=True)
        assert kinds == ("appeared", *["changed"] * (len(kinds) - 2), "lost")
        assert texts[-1] == texts[-2]


def test_a_still_scene_keeps_its_words_and_their_last_time():
    tracker, carried = Tracker(), replace(read("EXIT"), carried=True)
    frames = [[read("EXIT")]] * 3 + [[carried]] * 200 + [[read("EXIT")]]
    news = [n for i, f in enumerate(frames) for n in tracker.update(*scripted(f, i / 30))]
    assert [item.kind for item in news + tracker.close()] == ["appeared", "lost"]
    assert news[0].track.last_time == 203 / 30 and news[0].track.sightings < 50


def test_dead_tracks_are_let_go():
    tracker = Tracker()
    for index in range(2000):
        number = index // 5
        readings = [read(f"W{number}", 100 + 150 * (number % 7), 50 + 50 * (number % 13))]
        tracker.update(*scripted(readings, index / 30))
    gc.collect()
    assert 0 < sum(type(thing) is Track for thing in gc.get_objects()) < 30


def test_the_cameras_motion_is_measured_from_the_picture():
    scene, watcher = backdrop((900, 500))[..., 0], MotionEstimator()
    watcher.motion(Pyramid(scene[50:410, 100:740].copy()))
    motion = watcher.motion(Pyramid(scene[58:418, 75:715].copy()))
    np.testing.assert_allclose(motion.moved(read("A").box[None])[0, :2], (425, 292), atol=1)
    assert not motion.cut


def test_a_loss_says_whether_the_word_went_unseen_or_the_scene_was_cut():
    tracker, frames = Tracker(), [[read("EXIT")]] * 5 + [[]] * 45 + [[read("EXIT")]] * 10
    news = [
        item
        for index, readings in enumerate(frames)
        for item in tracker.update(*scripted(readings, index / 30, CameraMotion(cut=index == 55)))
    ]
    reasons = [item.reason for item in news + tracker.close() if item.kind == "lost"]
    assert reasons == ["unseen", "cut", None]


def test_a_carried_copy_is_no_evidence():
    once_read = [[read("EXIT")]] + [[replace(read("EXIT"), carried=True)]] * 60
    assert told(once_read) == []
    odd = [[read("1289")]] + [[replace(read("1289"), carried=True)]] * 20
    assert told([[read("1288")]] * 5 + odd + [[read("1288")]] * 5) == once("1288")


def test_spellings_of_a_plate_support_each_other_and_beat_an_early_piece():
    texts = ["23126", "23126", "34A-231.26", "34A23126", "34A-23126", "34A-231.26", "34A231.26"]
    frames = [[read(text, 470 - 7 * len(text), confidence=0.7)] for text in texts]
    assert told(frames + frames[2:] * 6) == once("34A-231.26")


def test_a_word_that_is_being_uncovered_is_told_once_it_is_whole():
    pieces = ["ST", "STA", "STATIO", "STATIONI"]
    frames = [[replace(read(text, 330 + 7 * len(text)), open_ended=True)] for text in pieces]
    slowly = [frame for frame in frames for _ in range(15)]
    assert told(slowly + [[read("STATIONERY")]] * 40) == once("STATIONERY")


def test_a_value_that_can_no_longer_be_read_is_lost():
    events = told([[read("47.0")]] * 10 + [[read("Wm", confidence=0.1)]] * 90)
    assert events == once("47.0") and told.frames[1] < 50


def test_two_words_that_are_run_together_stay_two():
    apart = [read("the", 370), read("line", 425)]
    events = told([apart] * 10 + [[read("theline", 400)]] * 60 + [apart] * 10)
    assert sorted(events) == sorted(once("the") + once("line", 2))


def plate_in(*texts, confidence=0.7):
    """Pieces of one line, side by side."""
    ends = 300 + 14 * np.cumsum([len(text) for text in texts])
    return [
        read(t, end - 7 * len(t), confidence=confidence) for t, end in zip(texts, ends, strict=True)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_a_code_keeps_its_words_however_it_is_split(seed):
    splits = [["KL45P5711"], ["KL", "45P5711"], ["KL45", "P", "5711"], ["KL45P", "5711"]]
    order = np.random.default_rng(seed).integers(4, size=30).tolist()
    frames = [plate_in(*splits[i], confidence=0.9) for i in order for _ in range(4)]
    events = told(frames)
    assert [text for kind, _, text in events if kind != "lost"] == splits[order[0]]


def test_a_plate_that_blurs_as_it_leaves_keeps_its_text():
    blurred = [read("8803", confidence=0.7), read("8803", confidence=0.75)]
    frames = [[read("8603", confidence=0.8)]] * 20 + [[each] for each in blurred * 2]
    assert told(frames + [[read("NL0F", confidence=0.01)]] * 20) == once("8603")


def test_a_number_that_is_run_together_with_its_label_keeps_its_sign():
    frames = [plate_in("Temp", "-18", confidence=0.95)] * 10
    events = told(frames + [plate_in("Temp-18", confidence=0.95)] * 60)
    assert sorted(events) == sorted(once("Temp") + once("-18", 2))
