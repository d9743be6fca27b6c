"""The messages of a run: the same on stdout, over ZeroMQ and in Python.

This module imports nothing heavy, since subscribers load it.
"""

import builtins
from typing import Any, Literal

import msgspec

VERSION = 1

Point = tuple[float, float]
Quad = tuple[Point, Point, Point, Point]
Unit = Literal["word", "sign"]
State = Literal["connecting", "live", "stalled", "ended"]
Reason = Literal["unseen", "cut", "outage", "ended", "stopped"]


class Word(msgspec.Struct, frozen=True):
    """`confidence` is the chance that the text is exactly right. `quad` runs clockwise from the
    word's own top left."""

    text: str
    confidence: float
    quad: Quad


class Match(msgspec.Struct, frozen=True):
    """A word's entry on the watchlist. `score` is 1 if read exactly, less for a near miss.
    `label` is the entry's second column, if the watchlist is a table. `text` is the reading that
    fits the entry."""

    entry: str
    score: float
    label: str | None = None
    text: str | None = None


class Bearing(msgspec.Struct, frozen=True):
    """Degrees from the optical axis to the word's centre: to the right, and upwards."""

    azimuth: float
    elevation: float


class TrackedWord(Word, frozen=True, omit_defaults=True):
    """A word or sign in view. Its `id` is never used twice in a source's run."""

    id: int
    line: str = ""
    match: Match | None = None
    bearing: Bearing | None = None
    matches: tuple[Match, ...] = ()  # every entry that fits, best first
    lines: tuple[str, ...] = ()  # of a sign


class Line(Word, frozen=True):
    """Words that belong together, joined by spaces. `words` are their indices, in reading order."""

    words: tuple[int, ...]


class Sign(Word, frozen=True):
    """Lines on one surface, joined by spaces. `lines` are their indices, in reading order."""

    lines: tuple[int, ...]


class Message(msgspec.Struct, frozen=True, kw_only=True, tag_field="type", tag=str.lower):
    v: int = VERSION
    source: str
    run: str
    seq: int
    frame: int
    time: float
    captured_at: float | None
    width: int
    height: int

    def fields_of(self, kind: "builtins.type[Message]") -> dict[str, Any]:
        """Its values for the fields of a base class."""
        return {name: getattr(self, name) for name in kind.__struct_fields__}

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def topic(self) -> str:
        return topic_of("text" if isinstance(self, Event) else self.type, self.source)


class Event(Message, frozen=True, kw_only=True):
    id: int
    text: str
    confidence: float
    quad: Quad
    line: str
    match: Match | None = None
    bearing: Bearing | None = None
    repaired: bool = False  # made up by a subscriber that missed the real one
    matches: tuple[Match, ...] = ()
    lines: tuple[str, ...] = ()

    def as_appeared(self) -> "Appeared":
        """For a subscriber that has not heard of the word before."""
        return msgspec.structs.replace(Appeared(**self.fields_of(Event)), repaired=True)


class Appeared(Event, frozen=True, kw_only=True):
    """A word has come into view, and its text can be trusted."""


class Changed(Event, frozen=True, kw_only=True):
    """A word's settled text is no longer `previous`."""

    previous: str


class Lost(Event, frozen=True, kw_only=True):
    """A word is gone. It was seen from `first_time` to `last_time`, last at `quad`.
    Only the reasons `unseen` and `cut` say that it is out of view: after the others, nobody is
    looking. Messages of version 0.1.0 have no `reason`. `crop` is the path of its saved picture."""

    first_time: float
    last_time: float
    reason: Reason | None = None
    crop: str | None = None


class Frame(Message, frozen=True, kw_only=True):
    """The words seen in one frame."""

    words: list[TrackedWord]


class Status(Message, frozen=True, kw_only=True):
    """The heartbeat. `words` are those that have appeared and are not lost, after the source's
    first `events` events."""

    state: State
    words: list[TrackedWord]
    events: int
    input_fps: float
    processed_fps: float
    dropped: int
    delay: float


AnyEvent = Appeared | Changed | Lost
AnyMessage = Appeared | Changed | Lost | Frame | Status

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(AnyMessage).decode


def topic_of(kind: str, source: str) -> str:
    return f"{kind}/{source}/"


def schema() -> dict[str, Any]:
    return dict(msgspec.json.decode(encode(msgspec.json.schema(AnyMessage))))
