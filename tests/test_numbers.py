"""A number is its sign, point and unit: to the tracker, the vote, watchlists and lexicons."""

import time

import numpy as np
import pytest

from streamspot import Lexicon
from streamspot.spotting.readings import Reading
from streamspot.spotting.text.likelihood import Likelihood
from streamspot.text import plain
from streamspot.tracking.track import Track
from streamspot.tracking.vote import TextVote
from streamspot.tracking.watchlist import Entry, Watchlist
from testbed.scenes import segment_ink, sign
from tests.helpers import best_match, story, streamed
from tests.test_tracking import once, read, told

CLASSES = "\0 -.%$0123456789ghkopstw"
DIFFERENT = [
    ("4.5", "-4.5"),
    ("-4.5", "45"),
    ("+3", "-3"),
    ("±3", "3"),
    ("125.0", "1250"),
    ("1.25", "12.5"),
    (".5", "5"),
    ("50%", "$50"),
    ("₹450", "450"),
    ("¥5", "5₺"),
    ("18°", "18"),
    ("5m²", "5m"),
    ("5kg", "5g"),
    ("12'", '12"'),
    ("<5", ">5"),
    ("↑3", "↓3"),
    ("-4.2", "4.3"),
]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("(18).", "18"),
        ("“18”", "#18"),
        ("−18", "-18,"),
        ("...5", "5"),
        ("¡Exit!", "EXIT→"),
        ("ÇIKIŞ", "çıkış"),
        ("İzmir", "izmir"),
        ("Cafe\u0301", "CAFÉ"),
    ],
)
def test_case_and_outer_punctuation_do_not_count(first, second):
    assert plain(first) == plain(second)


@pytest.mark.parametrize(("first", "second"), DIFFERENT)
def test_each_new_value_is_told_within_half_a_second(first, second):
    # Displays align their digits to the right, so the shorter value lies inside the longer.
    frames = [[read(text, 400 - 7 * len(text))] for text in (first, second, first)]
    events = told([frame for frame in frames for _ in range(30)])
    assert [text for _, _, text in events] == [first, second, first, first]
    assert told.frames[1] <= 45 and told.frames[2] <= 75


def test_a_number_that_lacks_digits_is_a_new_one_only_if_it_stays():
    whole, part = [[read("100")]], [[read("10", 393)]]
    assert told(whole * 10 + part * 30 + whole * 10) == once("100")
    assert [text for _, _, text in told(whole * 10 + part * 60)] == ["100", "10", "10"]


def test_a_fainter_number_replaces_a_clear_one_only_if_it_stays():
    clear, faint = [[read("19.1", confidence=0.97)]] * 60, [[read("47.0", confidence=0.7)]]
    assert told(clear + faint * 12 + clear) == once("19.1")
    assert [text for _, _, text in told(clear + faint * 25)] == ["19.1", "47.0", "47.0"]


@pytest.mark.parametrize("seed", range(5))
def test_a_point_or_sign_that_is_missed_now_and_then_makes_no_change(seed):
    texts = np.random.default_rng(seed).choice(["-4.5", "4.5", "-45"], 300, p=[0.8, 0.1, 0.1])
    assert told([[read(str(text))] for text in ["-4.5"] * 3 + list(texts)]) == once("-4.5")


def test_a_rendered_display_gives_each_of_its_values():
    values = ["4.5", "-4.5", "45"]
    events = streamed([frame for value in values for frame in [sign(value, height=60)] * 20])
    assert [text for _, text in story(events)] == [*values, "45"]


def test_the_vote_makes_up_no_number():
    vote, texts = TextVote(), ["-45", "4.5", "-4.55"]
    for text in texts:
        vote.add(read(text, confidence=0.5))
    assert vote.text in texts


@pytest.mark.parametrize("seed", range(5))
def test_the_vote_takes_letters_whose_other_case_is_longer(seed):
    chance = np.random.default_rng(seed)
    for _ in range(50):
        vote = TextVote()
        for _ in range(4):
            vote.add(read("".join(chance.choice([*"İIıiẞßZ"], 4)), confidence=0.5))
        assert 2 <= len(vote.text) <= 6


def vague(text):
    """A reading whose probabilities fit anything nearly as well."""
    logits = np.zeros((3 * len(text), len(CLASSES)), np.float32)
    return Reading(text, np.ones(5), np.ones(len(text)), 0.9, 0.9, logits)


def line_of(*texts):
    tracks = [Track(vague(text), 0) for text in texts]
    for track in tracks:
        track.neighbours = tracks
    return tracks


@pytest.mark.parametrize(("first", "second"), DIFFERENT)
def test_a_watchlist_takes_no_number_for_another(first, second):
    for entry, other in ((first, second), (second, first)):
        watchlist = Watchlist([Entry(entry, "mine")], Likelihood(CLASSES))
        assert best_match(watchlist, *line_of(other)) is None
        assert best_match(watchlist, *line_of(f"({entry})")).label == "mine"


def test_patterns_and_spaced_entries_keep_signs_and_units_too():
    watchlist = Watchlist([r"/\d+/", "50 %", "$ 7"], Likelihood(CLASSES))
    matches = [best_match(watchlist, *line_of(text)) for text in ("18.", "-18", "50%", "$7", "$50")]
    assert [match and match.entry for match in matches] == [r"/\d+/", None, "50 %", "$ 7", None]


@pytest.mark.parametrize(
    "pattern", [r"/(\w+\s?)+\d/", r"/(\w+\s?){1,20}\d/", r"/(\w|[a-z ])+\d/", r"/(\w+ ?)+\1?\d/"]
)
def test_no_pattern_is_slow_on_a_long_line(pattern):
    watchlist = Watchlist([pattern], Likelihood(CLASSES))
    line, start = line_of(*(f"International{c}" for c in "abcdefghijkl")), time.thread_time()
    assert not any(best_match(watchlist, track) for track in line)
    assert time.thread_time() - start < 0.5
    assert best_match(watchlist, line_of("Gate", "12")[0]).entry == pattern


def test_a_lexicon_bends_no_number_but_mends_a_digit_in_a_word():
    lexicon, likelihood = Lexicon(["kWh", "6kWh", "-5kWh", "stop"]), Likelihood(CLASSES)
    for text in ("5kwh", "7gps"):
        reading = vague(text)
        assert lexicon.corrected(reading, likelihood) is reading
    assert lexicon.corrected(vague("5top"), likelihood).text == "stop"


@pytest.mark.parametrize("seed", range(6))
def test_a_display_whose_digits_go_dark_in_turn_is_told_once_and_whole(seed):
    chance, frames = np.random.default_rng(seed), []
    text, phase = str(chance.integers(2000, 10_000)), chance.integers(12)
    for index in range(60):
        ink, dark = segment_ink(text, 30), (index + phase) // 2 % 6
        ink[:, 21 + 48 * dark : 69 + 48 * dark] = 0
        frames.append(np.full((360, 640, 3), 70, np.uint8))
        frames[-1][100:220, 130 : 130 + ink.shape[1]] = 8 + ink[..., None] * (240, 40, 30)
    assert story(streamed(frames)) == [("appeared", text), ("lost", text)]
