"""Whole signs: in pictures, and over time."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from streamspot import Stream, UsageError, Word, signs_of, watch
from streamspot.geometry import quad_points, quads_of
from streamspot.outputs.files.typeface import face_for
from streamspot.outputs.network.subscriber import _TextFilter
from streamspot.pipeline.event_builder import EventBuilder
from testbed.processes import streamspot
from testbed.scenes import backdrop, write_video
from testbed.scripts import scripted
from tests.helpers import story, streamed
from tests.test_tracking import read

BLUE, RED = (20, 50, 120), (170, 20, 25)


def panel(image, lines, left, top=80, colour=BLUE, width=200, margin=22):
    cv2.rectangle(image, (left, top), (left + width, top + 46 * len(lines) + 20), colour, -1)
    for row, text in enumerate(lines):
        place = (left + margin, top + 46 * row + 45)
        cv2.putText(image, text, place, (255, 255, 255), face_for(text), 34, 600)
    return image


@pytest.mark.parametrize("colour", [BLUE, RED])
def test_two_panels_side_by_side_are_two_signs(tmp_path, colour):
    image = panel(backdrop(), ["NO", "ENTRY"], 100, width=145, margin=14)
    Image.fromarray(panel(image, ["Gate", "B12"], 252, colour=colour)).save(tmp_path / "a.png")
    (found,) = streamspot("spot", tmp_path / "a.png").lines
    assert [sign["text"] for sign in found["signs"]] == ["NO ENTRY", "Gate B12"]
    assert [found["lines"][i]["text"] for i in found["signs"][1]["lines"]] == ["Gate", "B12"]


@pytest.mark.parametrize("seed", range(8))
def test_a_turned_sign_reads_in_its_own_order_and_leaves_a_distant_word_out(seed):
    rng = np.random.default_rng(seed)
    angle, height = rng.uniform(-np.pi, np.pi), rng.uniform(12, 60)
    places = {"SPEED": 0, "LIMIT": 1.3j, "25": 2.6j, "Cafe": 6j}
    centres = [900 + 900j + place * height * np.exp(1j * angle) for place in places.values()]
    boxes = np.array([[c.real, c.imag, 3 * height, height, angle] for c in centres])
    words = [Word(t, 0.9, q) for t, q in zip(places, quad_points(quads_of(boxes)), strict=True)]
    signs = signs_of([words[index] for index in rng.permutation(4)])
    assert sorted(sign.text for sign in signs) == ["Cafe", "SPEED LIMIT 25"]


def test_no_words_form_no_signs():
    assert signs_of([]) == signs_of([], backdrop()) == []


def test_a_sign_that_slides_through_is_told_once_and_whole():
    frames = [panel(backdrop(), ["NO WAY", "Gate 12"], x) for x in range(650, -260, -8)]
    events = streamed(frames, unit="sign")
    assert story(events) == [("appeared", "NO WAY Gate 12"), ("lost", "NO WAY Gate 12")]
    assert events[0].lines == ("NO WAY", "Gate 12") and events[0].id == events[1].id


def test_a_sign_outlives_a_covered_line_and_changes_with_its_number():
    frames = [panel(backdrop(), ["Spaces", "27" if i < 90 else "64"], 200) for i in range(120)]
    for frame in frames[15:65]:
        frame[90:135, 205:395] = BLUE
    events = streamed(frames, unit="sign")
    assert story(events) == [
        ("appeared", "Spaces 27"),
        ("changed", "Spaces 64"),
        ("lost", "Spaces 64"),
    ]
    assert events[0].time < 0.4 and events[1].previous == "Spaces 27"


def test_a_watchlist_matches_across_lines_and_lists_every_entry(tmp_path):
    image = panel(panel(backdrop(), ["NO", "ENTRY", "34A-368.37"], 30, width=260), ["Cafe"], 400)
    clip, entries = write_video(tmp_path / "a.mp4", [image] * 20), ["no entry", "34A36837", "exit"]
    options = {"unit": "sign", "watchlist": entries, "crops": tmp_path}
    first, _ = watch(clip, **options)
    assert [match.entry for match in first.matches] == entries[:2]
    assert first.match == first.matches[0]
    (crop,) = tmp_path.glob("*.jpg")
    assert Image.open(crop).height > 110
    rest = [e for e in watch(clip, unmatched=True, **options) if e.type == "appeared"]
    assert {event.text: bool(event.match) for event in rest} == {first.text: True, "Cafe": False}


@pytest.mark.parametrize("options", [{"unit": "line"}, {"unmatched": True}])
def test_options_that_cannot_work_are_refused(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        Stream(**options)


def test_a_sign_gives_up_a_value_that_has_gone_out():
    frames = [panel(backdrop(), ["Spaces", "27" if i < 15 else " "], 200) for i in range(65)]
    assert [event.text for event in streamed(frames, unit="sign")] == [
        "Spaces 27",
        "Spaces",
        "Spaces",
    ]


def test_a_subscriber_hears_of_a_sign_that_holds_its_word():
    events = streamed([panel(backdrop(), ["STOP", "HERE"], 200)] * 12, unit="sign")
    assert [len(_TextFilter(text)(events[0])) for text in ("stop", "stop here", "top")] == [1, 1, 0]


@pytest.mark.parametrize("watchlist", [[], ["no way"]])
def test_a_sign_that_still_waits_at_the_end_is_told(tmp_path, watchlist):
    frames = [panel(backdrop(), ["NO WAY"], left) for left in range(476, 463, -1)]
    clip = write_video(tmp_path / "a.mp4", frames)
    events = list(watch(clip, unit="sign", watchlist=watchlist, crops=tmp_path))
    assert story(events) == [("appeared", "NO WAY"), ("lost", "NO WAY")]
    assert events[0].frame == len(frames) - 1 and Image.open(events[1].crop).width > 90


def signs_told(frames):
    builder = EventBuilder("gate", "run", unit="sign")
    reports = [builder.update(*scripted(each, i / 30)) for i, each in enumerate(frames)]
    return [event.text for report in reports for event in report.events]


@pytest.mark.parametrize(("small", "told"), [("Oregon", []), ("2027", ["2027 7MNK214"])])
def test_a_state_that_is_legible_later_does_not_change_its_plate(small, told):
    plate = read("7MNK214", height=40)
    frames = [[plate]] * 20 + [[plate, read(small, y=268, height=14)]] * 30
    assert signs_told(frames) == ["7MNK214", *told]


@pytest.mark.parametrize("unit", ["word", "sign"])
def test_what_is_told_only_when_it_has_gone_has_the_crop_of_its_last_frame(unit):
    builder, reports = EventBuilder("gate", "run", unit=unit, with_crops=True), []
    for index in range(20):
        is_there = index < 5
        spotted, picture = scripted([read("EXIT", confidence=0.45)] * is_there, index / 30)
        picture = replace(picture, pixels=picture.pixels.copy())
        picture.pixels[295:305, 380:420] = 200 * is_there
        reports.append(builder.update(spotted, picture))
    (report,) = (each for each in reports if each.events)
    assert report.stamp.time > 4 / 30 and not report.clearer
    assert report.late_crops[report.events[0].id].max() == 200
