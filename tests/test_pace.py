"""A looped file's seam, and cameras whose frames come slowly or unevenly."""

import threading
from itertools import cycle, islice
from types import SimpleNamespace

import pytest

from streamspot import watch
from streamspot.sources import health
from streamspot.sources.feed import Feed
from streamspot.sources.seam import Seam
from streamspot.sources.settings import SourceConfig
from testbed.processes import collect_until
from testbed.scenes import drifting, sign, write_video


def test_the_seam_of_a_looped_file_is_a_cut_where_the_picture_jumps(tmp_path):
    """The backdrop stays, so the pixels alone show no cut."""
    frames = [sign("Spaces", centre=(200 + 10 * step, 180)) for step in range(20)]
    with watch(write_video(tmp_path / "a.mp4", frames), loop=True) as events:
        found = collect_until(events, lambda event: event.type == "lost")
        assert (found[-1].reason, found[-1].frame) == ("cut", 19)
        assert next(events).type == "appeared"


@pytest.mark.parametrize("frames", [[sign("EXIT")], [sign("EXIT")] * 5, [*drifting("EXIT")]])
def test_a_seam_that_is_like_any_other_step_is_no_cut(tmp_path, frames):
    source = SourceConfig(str(write_video(tmp_path / "a.mp4", frames)), loop=True)
    played = list(islice(Feed(source, health.Health(), threading.Event()), len(frames) + 1))
    assert played[-1].is_rewound and not any(map(Seam().jumps_to, played))


@pytest.fixture
def camera(monkeypatch):
    """A Health on a clock of its own, and a function that gives its state before each frame."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(health, "time", clock)
    source = health.Health()

    def states(gaps):
        found = []
        for gap in gaps:
            clock.now += gap
            found.append(source.state)
            source.received(True, 0, first_patience=5)
            source.finished(0, clock.now)
        return found

    states([0])
    return source, states


@pytest.mark.parametrize("gaps", [[3], [4.5], [2.4, 0.9, 1.5, 3], [0.001] * 30 + [3]])
def test_a_slow_or_uneven_camera_stays_live_until_it_stops(camera, gaps):
    _, states = camera
    assert set(states(islice(cycle(gaps), 200))) == {"live"}
    assert states([10]) == ["stalled"]


def test_a_fast_camera_is_soon_stalled_also_after_a_pause_or_an_outage(camera):
    source, states = camera
    assert states([0.04] * 50 + [2.1])[-2:] == ["live", "stalled"]
    assert states([0.04] * 250 + [2.1])[-1] == "stalled"
    source.failed("away")
    assert states([60] + [0.04] * 50 + [2.1])[-2:] == ["live", "stalled"]
