"""A vote among the readings of one word, character by character."""

import re
from collections import defaultdict
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from streamspot.geometry import Floats
from streamspot.spotting.readings import Reading, logistic, logit
from streamspot.text import folded, is_number, plain
from streamspot.tracking.spellings import is_much_longer, is_piece, key_of
from streamspot.tracking.tuning import (
    MAX_SPELLINGS,
    NO_TEXT_VOTES,
    PIECE_WEIGHT,
    VOTE_CALIBRATION,
)


@dataclass(slots=True)
class Tally:
    """Of the readings that share a key."""

    best: Reading | None = None
    count: int = 0
    weight: float = 0.0  # their odds of being right, added up
    confidence: float = 0.0  # their mean, by weight


_NO_VOTES = Tally()


class TextVote:
    def __init__(self) -> None:
        self.text = self.key = ""
        self.count = 0
        self._tallies: dict[str, Tally] = {}
        self._spellings: dict[str, dict[str, float]] = defaultdict(dict)  # of each key, weighted

    @property
    def best(self) -> Reading:
        return self._best_of(max(self._tallies, key=lambda key: self._tallies[key].weight))

    def add(self, reading: Reading) -> None:
        key, tallies, confidence = key_of(reading.text), self._tallies, reading.confidence
        if key not in tallies and len(tallies) == MAX_SPELLINGS:
            weakest = min(tallies, key=lambda key: tallies[key].weight)
            del tallies[weakest], self._spellings[weakest]
        tally, spellings = tallies.setdefault(key, Tally()), self._spellings[key]
        # Nearly the odds of being right, so that one clear view beats many blurred ones.
        weight = (confidence + 0.01) / (1.1 - confidence)
        self.count += 1
        tally.count += 1
        tally.weight += weight
        tally.confidence += (confidence - tally.confidence) * weight / tally.weight
        if reading.text in spellings or len(spellings) < MAX_SPELLINGS:
            # A code's confidence leaves out the doubt about its separators.
            share = 0 if reading.joined else min(reading.certainties.tolist(), default=1)
            spellings[reading.text] = spellings.get(reading.text, 0) + weight * share
        if tally.best is None or confidence > tally.best.confidence:
            tally.best = reading
        if reading.text != self.text:
            self.text = self._count()
            self.key = key_of(self.text)

    def tally(self, key: str) -> Tally:
        return self._tallies.get(key, _NO_VOTES)

    def spelt(self, key: str) -> str:
        return max(self._spellings[key], key=self._spellings[key].__getitem__)

    def evidence(self, key: str) -> tuple[float, ...]:
        """What the confidence is a logistic function of."""
        weights, tally = self._weights(), self.tally(key)
        if not tally.count:
            # No frame gave this text, yet each of its characters won: as sure as the best loser.
            mean = max((each.confidence for each in self._tallies.values()), default=0)
            return 1.0, logit(mean), 0.7 * (key == self.key)
        none = NO_TEXT_VOTES * weights[key] / tally.weight
        return 1.0, logit(tally.confidence), weights[key] / (sum(weights.values()) + none)

    def confidence(self, key: str) -> float:
        return logistic(VOTE_CALIBRATION, self.evidence(key))

    def _weights(self) -> dict[str, float]:
        """A piece of a longer reading is no vote against it, so it counts for little."""
        weights = {}
        for key, tally in self._tallies.items():
            share = 1.0
            for whole, other in self._tallies.items():
                if other.weight > 0.1 * tally.weight and is_piece(key, whole):
                    is_clear = other.confidence > tally.confidence - 0.1
                    is_scrap = is_clear and is_much_longer(whole, key)
                    share = min(share, PIECE_WEIGHT if is_scrap else (len(key) / len(whole)) ** 4)
            weights[key] = tally.weight * share
        return weights

    def _best_of(self, key: str) -> Reading:
        best = self._tallies[key].best
        assert best
        return best

    def _count(self) -> str:
        """Lines every key's best reading up with the leader's, and takes each place's winner."""
        weights = self._weights()
        leader = max(weights, key=weights.__getitem__)
        if weights[leader] > 0.6 * sum(weights.values()):
            return self.spelt(leader)
        letters = _letters(self._best_of(leader).text)
        # Even places lie between the leader's characters, and odd ones on them.
        places: list[dict[str, float]] = [defaultdict(float) for _ in range(2 * len(letters) + 1)]
        for key, weight in weights.items():
            best = self._best_of(key)
            for place, vote in zip(
                places, _votes(letters, best.text, best.certainties), strict=True
            ):
                place[vote[0]] += weight * vote[1]
        text = "".join(map(_winner, places))
        if key_of(text) in weights:  # or a vote on each letter's case could mix two casings
            return self.spelt(key_of(text))
        # The sign of one reading and the point of another would make a number that nobody saw.
        is_made_up = is_number(plain(text)) and _form(text) not in map(_form, weights)
        return self.spelt(leader) if is_made_up or not text else text


def _votes(leader: list[str], text: str, certainties: Floats) -> list[tuple[str, float]]:
    """For each place, what the text has there and the reader's probability for it."""
    votes, chances = [("", 0.8)] * (2 * len(leader) + 1), certainties.tolist()
    for kind, start, _, first, last in Levenshtein.opcodes(leader, _letters(text)).as_list():
        if kind == "insert":
            votes[2 * start] = (text[first:last], min(chances[first:last]))
            continue
        for offset, index in enumerate(range(first, last)):
            votes[2 * (start + offset) + 1] = (text[index], chances[index])
    return votes


def _letters(text: str) -> list[str]:
    """Each on its own, since the lower case of a text can be longer than the text."""
    return list(map(folded, text))


def _form(text: str) -> str:
    return re.sub(r"\w", "0", plain(text))


def _winner(votes: dict[str, float]) -> str:
    if len(votes) == 1:
        return next(iter(votes))

    def strength(choice: str) -> tuple[float, float]:
        in_any_case = sum(w for other, w in votes.items() if folded(other) == folded(choice))
        return in_any_case, votes[choice]

    return max(votes, key=strength)
