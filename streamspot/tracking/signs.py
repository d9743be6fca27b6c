"""Follows whole signs, on top of the words that the tracker follows."""

import math
from collections.abc import Collection, Sequence
from itertools import count

import numpy as np

from streamspot.entries import bare, is_code
from streamspot.geometry import Floats, enclosing
from streamspot.keyframes.video_spotter import FrameReadings
from streamspot.sources.frame import Picture
from streamspot.spotting.readings import boxes_in
from streamspot.spotting.text.lines import chains_of
from streamspot.spotting.text.signs import groups_of, in_order
from streamspot.spotting.tuning import LINE_HEIGHT_RATIO
from streamspot.text import is_number, reading_order
from streamspot.tracking.places import RecentPlaces
from streamspot.tracking.track import Track
from streamspot.tracking.tracker import Reason, Tracker, TrackEvent
from streamspot.tracking.tuning import (
    IN_VIEW_SECONDS,
    LEGIBLE_HEIGHT,
    MOTION_SECONDS,
    SIGN_PATIENCE_SECONDS,
    SIGN_SETTLE_SECONDS,
    WAIT_SECONDS,
)

Layout = list[list[Track]]  # a sign's words, line by line


class SignTrack:
    def __init__(self, number: int, first_time: float) -> None:
        self.id, self.first_time, self.last_time = number, first_time, first_time
        self.members: set[Track] = set()  # its words that are not lost
        self.words: list[Track] = []  # those that gave its text, in reading order
        self.lines: tuple[str, ...] = ()
        self.text = self.line = ""
        self.confidence = 0.0
        self.last_box: Floats = np.zeros(5, np.float32)
        self._keys: list[str] = []

    def say(self, layout: Layout) -> None:
        self.words = [word for line in layout for word in line]
        self.lines = tuple(" ".join(word.spelling for word in line) for line in layout)
        self.text = self.line = " ".join(self.lines)
        self.confidence = math.prod(word.confidence for word in self.words)
        self.members = set(self.words)
        self._keys = [word.key for word in self.words]

    def already_says(self, words: Sequence[Track]) -> bool:
        """Whether these are some of its words in order, or the same text split in another way."""
        known = iter(self._keys)
        said, new = "".join(self._keys), "".join(word.key for word in words)
        is_respaced = bare(new) == bare(said) if is_code(self.text) else new == said
        return is_respaced or all(word.key in known for word in words)

    def is_small_print(self, word: Track) -> bool:
        """Whether a new word is like the state's name on a plate, which is legible only later."""
        if word in self.words or any(map(str.isdigit, word.text)) or not is_code(self.text):
            return False
        tallest = max(other.last_box[3] for other in self.words)
        return bool(word.last_box[3] * LINE_HEIGHT_RATIO < tallest)

    def has_lost_value(self, word: Track) -> bool:
        """Whether a word that is lost was a number of it, and the rest of it is still seen."""
        is_hidden = word.is_covered or word.is_at_edge
        is_seen = any(
            other.confirmed_time > word.confirmed_time + WAIT_SECONDS for other in self.members
        )
        return word in self.words and is_number(word.key) and is_seen and not is_hidden

    def context(self) -> tuple[Sequence[Track], Sequence[int]]:
        return self.words, range(len(self.words))

    def is_at_its_clearest(self, time: float) -> bool:
        seen = all(word.confirmed_time == time and not word.is_covered for word in self.words)
        return seen and any(word.is_at_its_clearest(time) for word in self.words)


class SignTracker:
    """Words are grouped only while some of them have news, so a settled scene costs little."""

    def __init__(self, words: Tracker) -> None:
        self._words, self._ids = words, count(1)
        self._signs: list[SignTrack] = []
        self._news: dict[Track, float] = {}  # since when each has had a text that no sign has
        self._places = RecentPlaces()
        self._waiting: list[list[Track]] = []  # the words of signs that may not be whole yet
        self._illegible = np.zeros((0, 5), np.float32)  # what the last search could not read

    def update(
        self, events: list[TrackEvent[Track]], spotted: FrameReadings, picture: Picture
    ) -> list[TrackEvent[SignTrack]]:
        """Takes what the tracker made of this picture."""
        time = picture.stamp.time
        self._news |= {event.track: time for event in events if event.kind != "lost"}
        result = self.lose(events)
        self._places.add(time, dict(zip(self._words.tracks, self._words.boxes(), strict=True)))
        self._news = {word: since for word, since in self._news.items() if word in self._places.now}
        self._waiting = []
        if spotted.searched:
            self._illegible = boxes_in(self._words.unclaimed)
        if any(time - since >= SIGN_SETTLE_SECONDS - 1e-6 for since in self._news.values()):
            for words, has_more in self._groups(picture):
                if self._is_whole(words, has_more, picture):
                    result += self._report(words, time)
                else:
                    self._waiting.append(words)
        for sign in self._signs:
            if seen := [word for word in _by_id(sign.members) if word.last_time == time]:
                sign.last_time = time
                sign.last_box = enclosing(np.array([word.last_box for word in seen]))
        return result

    def lose(self, events: list[TrackEvent[Track]]) -> list[TrackEvent[SignTrack]]:
        """A sign is lost with the last of its words. Before that, it gives up only a value that is
        in plain view and can no longer be read."""
        reasons: dict[Track, Reason | None] = {
            e.track: e.reason for e in events if e.kind == "lost"
        }
        result = []
        told = {word for sign in self._signs for word in sign.members} if reasons else set()
        for words in self._waiting if reasons else ():  # at a cut or the end, no better view comes
            if told.isdisjoint(words) and all(word in reasons for word in words if word.id):
                result += self._report(words, max(word.last_time for word in words))
        self._waiting = []
        for sign in self._signs if reasons else ():
            gone = [word for word in reasons if word in sign.members]
            sign.members.difference_update(gone)
            if not sign.members:
                result.append(TrackEvent("lost", sign, reason=reasons[gone[-1]]))
            elif any(map(sign.has_lost_value, gone)) and sign.members.isdisjoint(self._news):
                result.append(self._changed(sign, self._laid_out(sign.members)))
        self._signs = [sign for sign in self._signs if sign.members]
        return result

    def announced(self) -> tuple[list[SignTrack], Floats]:
        whole = [enclosing(self._places.boxes(_by_id(sign.members))) for sign in self._signs]
        return list(self._signs), np.array(whole, np.float32).reshape(-1, 5)

    def news(self) -> list[Track]:
        """The words whose texts no sign has told yet."""
        return list(self._news)

    def _groups(self, picture: Picture) -> list[tuple[list[Track], bool]]:
        """The words of each sign with news, and whether it has writing that is not yet legible."""
        recent, image = picture.stamp.time - IN_VIEW_SECONDS, picture.rgb()
        words = [w for w in self._places.now if w in self._news or w.last_time >= recent]
        boxes = np.concatenate([self._places.boxes(words), self._illegible])
        chains, groups = chains_of(boxes, image), []
        for group in groups_of(np.array([enclosing(boxes[chain]) for chain in chains]), image):
            lines = [[words[i] for i in chains[line] if i < len(words)] for line in group]
            has_more = any(i >= len(words) for line in group for i in chains[line])
            if any(word in self._news for line in lines for word in line):
                groups += [(part, has_more) for part in self._by_motion(list(filter(None, lines)))]
        return [each for each in groups if self._news.keys() & each[0]]

    def _by_motion(self, lines: Layout) -> Layout:
        parts: Layout = []
        for line in lines:
            part = next((each for each in parts if self._places.move_together(each, line)), None)
            if part is None:
                parts.append(line)
            else:
                part += line
        return parts

    def _is_whole(self, words: list[Track], has_more: bool, picture: Picture) -> bool:
        """Whether waiting is unlikely to add to it."""
        time, places = picture.stamp.time, self._places
        waits = [time - self._news[word] + 1e-6 for word in words if word in self._news]
        if all(time - word.last_time >= IN_VIEW_SECONDS / 2 for word in words):
            return True  # it is going, so no better view will come
        if min(waits) < SIGN_SETTLE_SECONDS:
            return False
        told = {word for sign in self._signs for word in sign.members}
        pending = [word for word in words if not word.id]
        if told.isdisjoint(words) and places.is_sliding_in(words, picture.stamp[-2:]):
            return False
        # A new value is told at once, unless a word that may belong to it has only just come.
        patience = MOTION_SECONDS if told >= self._news.keys() & words else SIGN_PATIENCE_SECONDS
        if max(waits) < patience and any(word.is_unsettled(time) for word in words):
            return False
        if not told.isdisjoint(words):
            return True
        is_doubtful = has_more or bool(pending) or places.boxes(words)[:, 3].min() < LEGIBLE_HEIGHT
        age = time - min(word.first_time for word in words)
        return not (is_doubtful and (age < MOTION_SECONDS or places.is_approached(words)))

    def _report(self, group: list[Track], time: float) -> list[TrackEvent[SignTrack]]:
        words = {word for word in group if word.id}
        for word in words:
            self._news.pop(word, None)
        words = {word for word in words if time - word.last_time <= IN_VIEW_SECONDS} or words
        sign = max(self._signs, key=lambda each: len(words & each.members), default=None)
        sign = sign if sign and words & sign.members else None
        # Two signs that come close stay two.
        words -= {word for other in self._signs if other is not sign for word in other.members}
        if sign is None:
            sign = SignTrack(next(self._ids), min(word.first_time for word in words))
            sign.say(self._laid_out(words))
            sign.last_box = enclosing(np.array([word.last_box for word in sign.words]))
            sign.last_time = max(word.last_time for word in words)
            self._signs.append(sign)
            return [TrackEvent("appeared", sign)]
        # What covers a part of a sign must not take words from it.
        words |= {
            w
            for w in sign.members
            if w.was_covered_over() or time - w.confirmed_time <= IN_VIEW_SECONDS
        }
        layout = self._laid_out(words)
        if sign.already_says([w for line in layout for w in line if not sign.is_small_print(w)]):
            sign.members |= words
            return []
        return [self._changed(sign, layout)]

    def _changed(self, sign: SignTrack, layout: Layout) -> TrackEvent[SignTrack]:
        previous = sign.text
        sign.say(layout)
        return TrackEvent("changed", sign, previous)

    def _laid_out(self, members: Collection[Track]) -> Layout:
        words = _by_id(members)
        boxes = self._places.boxes(words)
        chains = chains_of(boxes)
        order = in_order([*range(len(chains))], np.array([enclosing(boxes[c]) for c in chains]))
        lines = [[words[index] for index in chains[line]] for line in order]
        return [[line[i] for i in reading_order([word.text for word in line])] for line in lines]


def _by_id(words: Collection[Track]) -> list[Track]:
    """A set's order differs from run to run."""
    return sorted(words, key=lambda word: word.id or 0)
