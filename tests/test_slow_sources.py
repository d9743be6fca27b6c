"""Sources that give a few frames a second, or fewer."""

import pytest

from streamspot import Stream
from testbed.scenes import backdrop, paint_sign
from tests.test_tracking import once, read, told

WORDS = ["Hotel", "EXIT", "Gate", "Departures"]


@pytest.mark.parametrize(("rate", "step"), [(1, 0), (1, 80), (2, 0), (4, 0)])
def test_each_word_that_is_shown_for_two_seconds_is_told(rate, step):
    """With a `step` of 0, each takes the place of the one before."""
    stream, events = Stream(), []
    for index in range(2 * rate * len(WORDS)):
        number = index // (2 * rate)
        frame = paint_sign(backdrop(), WORDS[number], (320, 60 + step * number))
        events += stream.update(frame, index / rate)
    assert [event.text for event in events if event.type != "lost"] == WORDS


def test_one_view_is_enough_at_a_frame_a_second_only_if_it_is_clear():
    frames = [[], [], [read("EXIT"), read("noise", y=500, confidence=0.5)], [], [], []]
    assert told(frames, list(range(6))) == once("EXIT")


def test_one_stall_does_not_make_a_flash_count():
    times = [0, 0.03, 0.06, 0.09, 2, 2.03, 2.06]
    assert told([[]] * 4 + [[read("EXIT")], [], []], times) == []
