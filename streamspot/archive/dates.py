"""A recording's own date, and the dates that a user types. One without a zone is in UTC."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from streamspot.errors import UsageError

EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
# An iPhone's first tag survives editing, which resets the second.
TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date")
UNSET_UNTIL = 1971  # a clock that was never set gives 1904 or 1970

Moment = str | date


def recorded_at(*tag_sets: dict[str, str]) -> int | None:
    tags = {key.lower(): value for each in reversed(tag_sets) for key, value in each.items()}
    for name in TAGS:
        with suppress(KeyError, ValueError):
            if (moment := datetime.fromisoformat(tags[name].strip())).year > UNSET_UNTIL:
                return _microseconds(moment)
    return None


def bounds_of(moment: Moment) -> tuple[int, int]:
    """The first and last microsecond of a day, or of a moment."""
    text = moment if isinstance(moment, str) else moment.isoformat()
    try:
        start = _microseconds(datetime.fromisoformat(text))
    except ValueError:
        raise UsageError(f"a date is like 2026-03-14 or 2026-03-14T09:30, not {text!r}") from None
    is_day = len(text) <= len("2026-03-14")
    return start, start + (timedelta(days=1) // MICROSECOND - 1 if is_day else 0)


def datetime_of(microseconds: int) -> datetime:
    return EPOCH + microseconds * MICROSECOND


def _microseconds(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MICROSECOND
