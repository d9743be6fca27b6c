"""Reads the words in live video, and tells robots and vehicles about them."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamspot.errors import StreamspotError, UsageError

if TYPE_CHECKING:
    from streamspot.archive.hits import Hit
    from streamspot.archive.indexing import index
    from streamspot.archive.search import find
    from streamspot.messages import (
        Appeared,
        Changed,
        Frame,
        Line,
        Lost,
        Sign,
        Status,
        TrackedWord,
        Word,
    )
    from streamspot.outputs.network.subscriber import subscribe
    from streamspot.pipeline.stream import Stream
    from streamspot.pipeline.watch import watch
    from streamspot.spotting.spotter import Spotter
    from streamspot.spotting.text.lexicon import Lexicon
    from streamspot.spotting.text.lines import lines_of
    from streamspot.spotting.text.signs import signs_of

__all__ = [
    "Appeared",
    "Changed",
    "Frame",
    "Hit",
    "Lexicon",
    "Line",
    "Lost",
    "Sign",
    "Spotter",
    "Status",
    "Stream",
    "StreamspotError",
    "TrackedWord",
    "UsageError",
    "Word",
    "find",
    "index",
    "lines_of",
    "signs_of",
    "subscribe",
    "watch",
]

# Loaded on first use, so that a subscriber never imports the decoder or the network, and the
# command line handles Ctrl-C from its first moment.
_MODULES = {
    **dict.fromkeys(
        ["Appeared", "Changed", "Frame", "Line", "Lost", "Sign", "Status", "TrackedWord", "Word"],
        "messages",
    ),
    "Hit": "archive.hits",
    "Lexicon": "spotting.text.lexicon",
    "Spotter": "spotting.spotter",
    "Stream": "pipeline.stream",
    "find": "archive.search",
    "index": "archive.indexing",
    "lines_of": "spotting.text.lines",
    "signs_of": "spotting.text.signs",
    "subscribe": "outputs.network.subscriber",
    "watch": "pipeline.watch",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'streamspot' has no attribute {name!r}")
    return getattr(import_module(f"streamspot.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
