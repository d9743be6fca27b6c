"""A user's regular expression, on text from a scene that must not be able to stall it."""

import logging
from functools import lru_cache

import regex

from streamspot.errors import UsageError

log = logging.getLogger(__name__)

# A sound pattern takes microseconds. One that has overrun once will again, so it then gets less.
SECONDS, SECONDS_AFTER_OVERRUN = 0.05, 0.0002


def is_pattern(entry: str) -> bool:
    return len(entry) > 2 and entry[0] == entry[-1] == "/"


class Pattern:
    def __init__(self, entry: str) -> None:
        """`entry` is between slashes."""
        self.entry, self._seconds = entry, SECONDS
        try:
            self._compiled = regex.compile(entry[1:-1], regex.IGNORECASE)
        except regex.error as error:
            raise UsageError(f"the watchlist's pattern {entry} is not valid: {error}") from None
        # The words of a line ask about the same runs of words.
        self.fits = lru_cache(maxsize=1024)(self._fits)

    def begins(self, text: str) -> bool:
        """Whether a text that fits may start so."""
        return self._seconds == SECONDS and self.fits(text, partial=True)

    def _fits(self, text: str, partial: bool = False) -> bool:
        try:
            # The limit is on the whole process's CPU time, so other threads are not let in.
            return bool(
                self._compiled.fullmatch(
                    text, partial=partial, concurrent=False, timeout=self._seconds
                )
            )
        except TimeoutError:
            if self._seconds == SECONDS:
                log.warning(
                    "the watchlist's pattern %s is too slow on long text, which then does not "
                    "match; avoid a repeat inside a repeat",
                    self.entry,
                )
            self._seconds = SECONDS_AFTER_OVERRUN
            return False
