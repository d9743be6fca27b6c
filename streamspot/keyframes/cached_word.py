"""A word that is kept between keyframes, and when it is worth reading again."""

from dataclasses import dataclass

from streamspot.geometry import Floats
from streamspot.keyframes.tuning import (
    DOUBTFUL_TRIES,
    EDGE_SHIFT,
    ILLEGIBLE,
    ILLEGIBLE_TRIES,
    LEGIBLE,
    MAX_CHANGE,
    MAX_FINE_CHANGE,
    MIN_READINGS,
    RESTING_SECONDS,
    SETTLED_SECONDS,
)
from streamspot.spotting.readings import Reading
from streamspot.spotting.tuning import CLEAR


@dataclass(slots=True)
class CachedWord:
    reading: Reading
    template: Floats  # when it was last searched for and read
    read_at: float
    edge: Floats | None = None  # where it stood then, if it may go on beyond the frame
    tries: int = 0
    readings: int = 0  # the tries that were legible
    streak: int = 0  # of equal readings
    stood: int = 0  # frames for which it has moved only with the camera
    look: Floats | None = None  # its template with room at its ends, while the picture is still
    noise: float = 0.0  # the largest change in that which left its text the same

    def take(self, reading: Reading) -> None:
        if reading.text != self.reading.text:
            if self.streak >= MIN_READINGS:  # a settled word starts again
                self.tries = self.readings = 0
            self.streak, self.noise = 0, 0.0
        self.reading, self.look = reading, None
        self._count(reading)

    def take_earlier(self, time: float, reading: Reading) -> None:
        self.reading.earlier = ((time, reading), *self.reading.earlier)
        self._count(reading)

    def carried_to(self, box: Floats) -> Reading:
        old = self.reading  # `dataclasses.replace` would take five times as long
        read = old.certainties, old.score, old.confidence, old.logits
        return Reading(old.text, box, *read, True, old.open_ended, old.near_edge)

    def is_legible(self) -> bool:
        return self.reading.confidence >= LEGIBLE

    def is_young(self) -> bool:
        needed = 2 * MIN_READINGS if self.reading.open_ended else MIN_READINGS
        return self.readings < needed and self.is_legible()

    def is_doubtful(self) -> bool:
        unsettled = self.streak < MIN_READINGS or self.reading.open_ended
        return unsettled and self.readings < DOUBTFUL_TRIES and self.is_legible()

    def lacks_readings(self) -> bool:
        """Whether the frames before this keyframe could settle it."""
        is_read = not self.reading.carried and self.edge is None
        return is_read and self.streak < MIN_READINGS and self.is_doubtful()

    def max_change(self) -> float:
        """A digit changes with hardly any change of pixels."""
        return MAX_FINE_CHANGE if any(map(str.isdigit, self.reading.text)) else MAX_CHANGE

    def may_rest(self, time: float) -> bool:
        """Whether it needs no reading now, if it looks as it did."""
        reading, waited = self.reading, time - self.read_at
        if reading.confidence < ILLEGIBLE:
            return self.tries >= ILLEGIBLE_TRIES and waited < RESTING_SECONDS
        if (
            self.streak >= (MIN_READINGS if reading.confidence >= CLEAR else 2 * MIN_READINGS)
            and not reading.open_ended
        ):
            return waited < SETTLED_SECONDS
        return self.tries >= DOUBTFUL_TRIES and waited < RESTING_SECONDS

    def has_left_its_edge(self) -> bool:
        if self.edge is None:
            return False
        x, y, _, height, _ = self.reading.box.tolist()
        return bool(max(abs(x - self.edge[0]), abs(y - self.edge[1])) > EDGE_SHIFT * height)

    def _count(self, reading: Reading) -> None:
        self.tries += 1
        self.readings += reading.confidence >= LEGIBLE
        self.streak += reading.text == self.reading.text
