"""One word's text over time: when it can be trusted, and when it has really changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from streamspot.entries import is_code
from streamspot.geometry import Floats
from streamspot.spotting.readings import Reading
from streamspot.spotting.tuning import CLEAR
from streamspot.text import is_number, plain
from streamspot.tracking.spellings import is_double, is_misreading, is_much_longer, is_piece, key_of
from streamspot.tracking.tuning import (
    CHANGE_SECONDS,
    COVERED_SECONDS,
    GROWTH,
    IN_VIEW_SECONDS,
    OPEN_SECONDS,
    PART_LIKENESS,
    SURE_AFTER_WAIT,
    SURE_AT_ONCE,
    UNANNOUNCED_SECONDS,
    UNSEEN_SECONDS,
    WAIT_SECONDS,
)
from streamspot.tracking.vote import TextVote


@dataclass(slots=True)
class _Candidate:
    """An unbroken run of readings that agree with each other, and not with the text."""

    since: float
    until: float  # when it was last in view
    vote: TextVote = field(default_factory=TextVote)


class Track:
    def __init__(self, reading: Reading, time: float) -> None:
        self.id: int | None = None  # given when it is announced
        self.text = reading.text  # as announced, or until then as it stands
        self.line = reading.text  # as last announced
        self.neighbours: Sequence[Track] = ()  # the words of its line, itself included
        self.best = reading  # the clearest of the readings that gave its text
        self.first_time = self.last_time = time
        self.last_box: Floats = reading.box
        self.confirmed_time = time  # when something that bears its text out was last in view
        self.sightings = 0
        self.surroundings: Floats | None = None  # when it was last read whole
        self.is_covered = self.is_at_edge = False
        self._open_time = -math.inf  # when a reading was last open-ended
        self._was_near_edge = False  # and whether the frame's edge made it so
        self._piece_time = -math.inf  # when such a one was only a piece of its text
        self.vote = TextVote()
        self._candidate: _Candidate | None = None
        self._covered_time = -math.inf
        self._since = time  # when its text last led the vote anew, or it was last cut off
        self._grown = time, 0.0  # when it last grew by GROWTH, and its height then
        self._confidence: float | None = None

    @property
    def key(self) -> str:
        return key_of(self.text)

    @property
    def spelling(self) -> str:
        """Its text as the vote spells it now. A code's separators are the last to be legible."""
        return self.vote.spelt(self.key) if self.vote.tally(self.key).count else self.text

    @property
    def plain(self) -> str:
        return plain(self.text)

    @property
    def confidence(self) -> float:
        if self._confidence is None:
            self._confidence = self.vote.confidence(self.key)
        return self._confidence

    def see(self, reading: Reading, time: float, cut_off: bool) -> None:
        """Only a new reading votes, and none that the frame's edge has cut off."""
        for then, earlier in reading.earlier:
            self._see(earlier, then, cut_off=False)
        self._see(reading, time, cut_off)

    def takes_shape_of(self, reading: Reading) -> bool:
        """Another length of text in a trusted word's place is a part of it, or runs on."""
        extra = len(key_of(reading.text)) - len(self.key)
        return not extra or (extra > 0 and not self.id) or self.confidence < SURE_AFTER_WAIT

    def is_in_doubt(self, time: float) -> bool:
        """Whether it is not seen in this frame, or has last been read as something else."""
        return self.confirmed_time < time or self._candidate is not None

    def give_up(self) -> None:
        """For a text in whose place another word stands."""
        self.confirmed_time = self._covered_time = self._piece_time = -math.inf

    def settle(self, time: float, needed: int) -> str | None:
        """Ends a frame. Returns the text before, if another has taken its place."""
        if self.was_covered_over():
            self._covered_time = time
        rival, previous = self._candidate, self.text
        if not (rival and rival.vote.count >= needed and self._has_won(rival, time)):
            return None
        self.vote, self.text, self.best = rival.vote, rival.vote.text, rival.vote.best
        self._candidate = self._confidence = None
        self.confirmed_time, self.is_covered = self.last_time, False
        return previous

    def may_be_told(self) -> bool:
        """Whether it could appear without another reading."""
        return not self.id and self.confidence >= SURE_AFTER_WAIT

    def has_pieces(self) -> bool:
        """Whether a shorter text in its place is no word itself. Until it is told, letters alone
        may be two words that were run together."""
        return bool(self.id) or (self.may_be_told() and any(map(str.isdigit, self.key)))

    def is_trustworthy(self, time: float, needed: int) -> bool:
        """It waits for a better view for as long as its view has lately been getting better."""
        # A text that the vote has put together, and no frame gave, needs twice the readings.
        if (self.vote.tally(self.key).count or self.vote.count // 2) < needed:
            return False
        is_unseen = (
            max(self.last_time, self._open_time + IN_VIEW_SECONDS) < time and not self.is_covered
        )
        is_leaving = self.confirmed_time < time if self.is_at_edge else is_unseen
        waited = math.inf if is_leaving else self._unimproved(time)
        if not is_leaving and (self.is_covered or self._may_go_on(time, time - self._since)):
            return False
        eased = (SURE_AT_ONCE - SURE_AFTER_WAIT) * min(1, waited / WAIT_SECONDS)
        return self.confidence >= SURE_AT_ONCE - eased

    def was_covered_over(self) -> bool:
        """Whether something was seen to move onto it. A sign that is taken away goes at once."""
        return self.is_covered and self._piece_time > self.confirmed_time - WAIT_SECONDS

    def is_unsettled(self, time: float) -> bool:
        """Whether it may soon appear or change."""
        if self.id:
            is_disputed = self._candidate and time - self._candidate.since < WAIT_SECONDS
            return bool(is_disputed) or self.vote.key != self.key
        return self.confidence >= SURE_AFTER_WAIT or self._unimproved(time) < WAIT_SECONDS

    def is_gone(self, time: float, stays: bool) -> bool:
        """A word that `stays` in its place outlasts what has covered it over."""
        if self.id is None:
            return time - self.last_time > UNANNOUNCED_SECONDS
        unseen = time - self.confirmed_time
        in_plain_view = time - self._covered_time if stays else math.inf
        return unseen > COVERED_SECONDS or min(unseen, in_plain_view) > UNSEEN_SECONDS

    def certainties(self) -> list[float]:
        """For each character of its text: the clearest reading's probability for it."""
        chances, sure = [0.5] * len(self.text), self.best.certainties.tolist()
        for start, first, size in Levenshtein.editops(
            self.text, self.best.text
        ).as_matching_blocks():
            chances[start : start + size] = sure[first : first + size]
        return chances

    def context(self) -> tuple[Sequence["Track"], Sequence[int]]:
        """The words among which a watchlist's phrase is looked for, and those that it must hold."""
        line = list(self.neighbours or [self])
        return line, [line.index(self)]

    def is_at_its_clearest(self, time: float) -> bool:
        return self.best.box is self.last_box and self.last_time == time

    def _see(self, reading: Reading, time: float, cut_off: bool) -> None:
        self.first_time, self.last_time = min(self.first_time, time), max(self.last_time, time)
        self.last_box = reading.box
        self.sightings += 1
        key = key_of(reading.text)
        runs_on = self._runs_into_neighbour(key)
        if runs_on or self._is_borne_out(key, reading):
            self.confirmed_time = self.last_time
        if reading.open_ended or (not self.id and is_code(key) and is_much_longer(key, self.key)):
            self._open_time, self._was_near_edge = self.last_time, reading.near_edge
            if is_piece(key, self.key):
                self._piece_time = self.last_time
        elif self._was_near_edge and not reading.carried:  # unlike a cover, an edge is never missed
            self._open_time = -math.inf
        if cut_off:
            self._since = self.last_time
        if self._candidate and key == self._candidate.vote.key:
            self._candidate.until = self.last_time
        if reading.carried or cut_off or runs_on:
            return
        if key == self.key:
            self._candidate = None
            if reading.confidence > self.best.confidence or key_of(self.best.text) != key:
                self.best = reading
        elif self._candidate and key == self._candidate.vote.key:
            self._candidate.vote.add(reading)
        elif reading.confidence >= SURE_AFTER_WAIT:
            self._candidate = _Candidate(time, time)
            self._candidate.vote.add(reading)
        if not (self.id and self.is_covered):
            self.vote.add(reading)
        self._confidence = None
        if self.id is None:
            height = float(reading.box[3])
            if self.vote.key != self.key:
                self._since = time
            if height > GROWTH * self._grown[1]:
                self._grown = time, height
            self.text = self.vote.text

    def _runs_into_neighbour(self, key: str) -> bool:
        """Whether a reading has the same line, only split into words in another way."""
        if not self.id or key in self.key or not is_piece(self.key, key):
            return False
        return key in "".join(word.key for word in self.neighbours)

    def _is_borne_out(self, key: str, reading: Reading) -> bool:
        """What is left of a number says nothing of the rest."""
        known = self.key
        if key == known:
            return True
        if is_piece(key, known) and (self.is_covered or key in known):
            is_whole = reading.confidence >= CLEAR and not (self.is_covered or reading.open_ended)
            return not (is_whole or is_number(known))
        return is_misreading(key, known)

    def _unimproved(self, time: float) -> float:
        return time - max(self._since, self._grown[0])

    def _may_go_on(self, time: float, lasted: float) -> bool:
        """Whether a text that has lasted so long may still be a piece of what is there."""
        return time - self._open_time < IN_VIEW_SECONDS and lasted < OPEN_SECONDS

    def _has_won(self, rival: _Candidate, time: float) -> bool:
        key, known, lasted = rival.vote.key, self.key, rival.until - rival.since + 1e-6
        new, usual = rival.vote.tally(key).confidence, self.vote.tally(known).confidence
        if self.was_covered_over() and is_piece(key, known):
            return False
        if self.id and self.is_gone(time, stays=True):
            return rival.vote.confidence(key) >= SURE_AFTER_WAIT and self.last_time == time
        if key in known and _letters(key) < _letters(known):
            return False  # as 10 after 100: a box may be short, so the old text has to run out
        if fuzz.partial_ratio(key, known) >= 100 * PART_LIKENESS and self._may_go_on(time, lasted):
            return False
        if is_double(key, known) and new < min(usual, CLEAR):
            return False
        # Blur makes one number of another for a while.
        is_faint = new < CLEAR and (is_number(key) or is_misreading(key, known))
        return lasted >= (WAIT_SECONDS if is_faint else CHANGE_SECONDS)


def _letters(key: str) -> int:
    return sum(c.isalpha() or c.isdecimal() for c in key)
