"""What a source's panel says about it."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from streamspot.messages import Status
from streamspot.sources.health import Health
from streamspot.sources.settings import Rectangle

ENDINGS = {"finished": "The video has ended.", "stopped": "The run was stopped."}


class Areas(NamedTuple):
    zones: Sequence[Rectangle] = ()
    ignore: Sequence[Rectangle] = ()


class Panel(msgspec.Struct):
    source: str
    state: str
    cause: str  # why it is not live
    fps: float
    delay: float
    dropped: int
    zones: Sequence[Rectangle]
    ignore: Sequence[Rectangle]


def panel_of(status: Status, health: Health, areas: Areas) -> Panel:
    state: str = status.state
    cause = health.cause
    if state == "live":
        cause = ""
    elif state == "ended" and health.outcome == "failed":
        state = "failed"
    elif state == "ended":
        cause = ENDINGS[health.outcome]
    elif state == "connecting" and not cause:
        state, cause = "starting", "Loading the model. The first start on a computer takes longest."
    elif not cause:
        cause = f"No new picture for {health.processed.idle_seconds():.0f} s."
    # A slow camera has too few frames in the usual window.
    fps = status.processed_fps or health.processed.per_second(2 * health.patience)
    return Panel(status.source, state, cause, fps, status.delay, status.dropped, *areas)
