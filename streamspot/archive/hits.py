"""What a search gives."""

from datetime import datetime

import msgspec

from streamspot.messages import Quad


class Hit(msgspec.Struct):
    """A sighting that fits `entry`. Its times are seconds into the file."""

    path: str
    id: int
    text: str
    confidence: float
    first_time: float
    last_time: float
    quad: Quad
    recorded_at: datetime | None  # when the file began
    entry: str
    near_miss: bool
    label: str | None = None  # the entry's, in a watchlist that is a table
    clip: str | None = None


def clock(seconds: float) -> str:
    """As a player shows it: 1:07 or 1:02:07."""
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
