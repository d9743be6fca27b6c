"""`streamspot.Spotter`: the words of still images."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from streamspot.errors import StreamspotError
from streamspot.geometry import quad_points, quads_of
from streamspot.messages import Word
from streamspot.pixels import Color, checked_color, rgb_of
from streamspot.sources.images import read_image
from streamspot.spotting.devices import Device, search_on, usable_cores
from streamspot.spotting.lines import chains_of
from streamspot.spotting.readings import MIN_CONFIDENCE, Reading, boxes_in


@dataclass(frozen=True)
class SpottedImage:
    width: int
    height: int
    words: list[Word]


class Spotter:
    """Finds and reads words. Call it with an array or an image's path, from any thread.

    `parallel` is how many calls run at once. The default gives every core to one call, which
    answers soonest; one call for each core gets through many images faster.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        device: Device = "auto",
        color: Color = "rgb",
        min_confidence: float = MIN_CONFIDENCE,
        parallel: int = 1,
    ) -> None:
        self.color, self.min_confidence = checked_color(color), min_confidence
        self.parallel = parallel
        self.search = search_on(device, model, parallel)

    @classmethod
    def for_files(cls, count: int, model: str | Path | None, device: Device) -> "Spotter":
        """The fastest spotter for this many files."""
        return cls(model, device, parallel=usable_cores() if count > 2 * usable_cores() else 1)

    def __call__(
        self, image: ArrayLike | os.PathLike[str], color: Color | None = None
    ) -> list[Word]:
        """The words, in reading order."""
        if isinstance(image, str | os.PathLike):
            return self._spot_file(Path(image)).words
        return self.words_of(self.search(rgb_of(image, checked_color(color or self.color))))

    def spot_files(self, paths: Iterable[Path]) -> Iterator[SpottedImage | StreamspotError]:
        """Each file's words, or why it could not be read, in order."""
        pending: deque[Future[SpottedImage]] = deque()
        # One more thread than calls, to decode the next file meanwhile.
        with ThreadPoolExecutor(self.parallel + 1) as pool:
            for path in paths:
                pending.append(pool.submit(self._spot_file, path))
                if len(pending) > 2 * self.parallel:
                    yield _outcome(pending.popleft())
            yield from map(_outcome, pending)

    def words_of(self, readings: Sequence[Reading]) -> list[Word]:
        kept = [reading for reading in readings if reading.confidence >= self.min_confidence]
        boxes = boxes_in(kept)
        quads = quad_points(quads_of(boxes))
        return [
            Word(kept[index].text, round(kept[index].confidence, 3), quads[index])
            for chain in chains_of(boxes)
            for index in chain
        ]

    def _spot_file(self, path: Path) -> SpottedImage:
        image = read_image(path)
        return SpottedImage(image.shape[1], image.shape[0], self.words_of(self.search(image)))


def _outcome(future: Future[SpottedImage]) -> SpottedImage | StreamspotError:
    try:
        return future.result()
    except StreamspotError as error:
        return error
