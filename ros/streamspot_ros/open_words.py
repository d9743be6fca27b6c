"""One source's words as the bridge has told them, so that every `appeared` gets its `lost`."""

from streamspot_ros.conversion import Json

HEADER = ("v", "source", "run", "frame", "time", "captured_at", "width", "height")
# A `status` leaves these out where they are empty.
EMPTY = {"line": "", "match": None, "bearing": None, "matches": [], "lines": []}
WORD = ("id", "text", "confidence", "quad", *EMPTY)
REASONS = {"live": "unseen", "ended": "ended"}


class OpenWords:
    """Follows `streamspot.subscribe`, which Python 3.10 cannot import."""

    def __init__(self) -> None:
        self._words: dict[int, Json] = {}
        self._first_times: dict[int, float] = {}
        self._header: Json = {}

    def receive(self, message: Json) -> list[Json]:
        """The events to pass on. Those made up for missed ones are `repaired`."""
        self._header = self._header | {key: message[key] for key in HEADER}
        if message["type"] == "status":
            self._header["seq"] = message["events"]
            present = {word["id"] for word in message["words"]}
            lost = self.lose(REASONS.get(message["state"], "outage"), present)
            return lost + [event for word in message["words"] for event in self._update(word)]
        self._header["seq"] = message["seq"]
        is_known = message["id"] in self._words
        repairs = self._update(message)
        if message["type"] == "lost":
            del self._words[message["id"]], self._first_times[message["id"]]
            return [message] if is_known else [*repairs, message]
        is_expected = repairs and all(
            repairs[0].get(key) == message.get(key) for key in ("type", "previous")
        )
        return [message] if is_expected else repairs

    def lose(self, reason: str, present: frozenset[int] | set[int] = frozenset()) -> list[Json]:
        return [
            self._made_up(
                "lost",
                self._words.pop(number),
                first_time=self._first_times.pop(number),
                last_time=self._header["time"],
                reason=reason,
            )
            for number in list(self._words)
            if number not in present
        ]

    def _update(self, fields: Json) -> list[Json]:
        """Notes the word, and gives the event that tells what is new about it."""
        word = EMPTY | {key: fields[key] for key in WORD if key in fields}
        known, self._words[word["id"]] = self._words.get(word["id"]), word
        if known is None:
            self._first_times[word["id"]] = self._header["time"]
            return [self._made_up("appeared", word)]
        if known["text"] != word["text"]:
            return [self._made_up("changed", word, previous=known["text"])]
        return []

    def _made_up(self, kind: str, word: Json, **more: object) -> Json:
        return {"type": kind} | self._header | word | more | {"repaired": True}
