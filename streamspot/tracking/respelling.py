"""The other texts that a reading may stand for, likeliest first."""

import heapq
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from streamspot.spotting.readings import logistic
from streamspot.tracking.tuning import FIT_CALIBRATION

# The odds of mistaking one for another, however sure the reader is. Many typefaces have one shape
# for each of the first groups.
LOOKALIKES = (
    dict.fromkeys(["0O", "1I"], 0.6)
    | dict.fromkeys(["0D", "0Q", "OD", "OQ", "8B", "5S", "2Z", "1L"], 0.1)
    | dict.fromkeys(["6G", "4A", "7T", "1T", "4L", "MN", "MH", "UV"], 0.0)  # only when in doubt
)
SEPARATORS, SEPARATOR_ODDS = " -.", 0.9
MIN_ODDS, MAX_LENGTH, MAX_STEPS = 0.02, 24, 100


class Fit(NamedTuple):
    text: str
    log_odds: float  # against what was read
    changes: int  # of letters and digits

    def evidence(self) -> tuple[float, ...]:
        return 1.0, self.log_odds

    @property
    def score(self) -> float:
        """The chance that it is right, where the user expects such a text."""
        return logistic(FIT_CALIBRATION, self.evidence()) if self.changes else 1.0


def best_fit(
    text: str,
    certainties: Sequence[float],
    is_code: bool,
    begins: Callable[[str], bool],
    fits: Callable[[str], bool],
) -> Fit | None:
    """The likeliest respelling that `fits`. `begins` says whether a start may lead to one.

    Look-alikes take each other's place, and a doubtful letter may be left out. A digit never
    becomes another digit. Only in a code do separators come and go, and Hotel is no code.
    """
    if len(text) > MAX_LENGTH:
        return None
    in_words = {index for run in re.finditer("[a-z]{3,}", text) for index in range(*run.span())}
    queue = [(0.0, 0, "", 0)]  # cost, minus the place, start, changes
    for _ in range(MAX_STEPS):
        if not queue:
            break
        cost, back, start, changes = heapq.heappop(queue)
        if start and not begins(start):
            continue
        if -back == len(text):
            # Letters alone are a word, whose spaces and marks are its own.
            if fits(start) and any(map(str.isdigit, start + text)):
                return Fit(start, -cost, changes)
            continue
        read = text[-back]
        marks = {"": 1.0}
        if is_code and start[-1:].isalnum() and read.isalnum() and not begins(start + read):
            marks |= {mark: SEPARATOR_ODDS for mark in SEPARATORS if begins(start + mark)}
        options = _options(read, certainties[-back], is_code)
        for option, odds in options[:1] if -back in in_words else options:
            changed = changes + (read.isalnum() and option != read)
            for mark, its_odds in marks.items():
                total = cost - math.log(odds * its_odds)
                if total < -math.log(MIN_ODDS) and 2 * changed <= len(text):
                    heapq.heappush(queue, (total, back - 1, start + mark + option, changed))
    return None


def _options(read: str, certainty: float, is_code: bool) -> list[tuple[str, float]]:
    """The character, and what else may stand in its place, each with its odds."""
    doubt = min(1.0, (1 - certainty) / max(certainty, 1e-6)) + 1e-9
    options = [(read, 1.0)]
    capital = "I" if read == "l" else read.upper()
    for pair, odds in LOOKALIKES.items():
        if len(capital) == 1 and capital in pair:
            options.append((pair.replace(capital, ""), min(0.9, odds + doubt / 2)))
    if is_code and not read.isalnum():
        options += [(mark, SEPARATOR_ODDS) for mark in ["", *SEPARATORS] if mark != read]
    elif is_code and read.isalpha():  # a bolt, a crest or a border
        options.append(("", doubt / 2))
    return options
