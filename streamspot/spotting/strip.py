"""How words are laid side by side in the strip that the reader takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamspot.geometry import Floats

CROP_HEIGHT = 32
STEP = 4  # columns of a crop to one CTC step
SIDE_MARGIN, TOP_MARGIN = 0.2, 0.1  # around a box, in its heights
STRETCH = 1.1  # gives narrow letters enough steps
MIN_STEPS, MAX_STEPS = 8, 400
REACH = 12  # steps to each side that have a say in what the reader makes of a step


@dataclass(frozen=True)
class Strip:
    """The regions to sample, and the steps that each takes. One empty step follows each word."""

    regions: Floats
    starts: NDArray[np.int32]
    steps: NDArray[np.int32]
    length: int
    owners: NDArray[np.int32]  # each word's image in a batch

    @classmethod
    def of(
        cls, boxes: Floats, round_to: int = 1, owners: NDArray[np.int32] | None = None
    ) -> "Strip":
        """`round_to` lengthens the strip, so that a runtime meets few distinct shapes."""
        regions = regions_of(boxes)
        steps = steps_of(regions)
        ends = np.cumsum(steps + 1, dtype=np.int32)
        length = -(-int(ends[-1]) // round_to) * round_to
        owners = np.zeros_like(steps) if owners is None else owners
        return cls(regions, ends - steps - 1, steps, length, owners)

    def parts(self, longest: int) -> Iterator["Strip"]:
        """Its words in order, in strips of at most so many steps or of one word."""
        if self.length <= longest:
            yield self
            return
        first, ends = 0, self.starts + self.steps + 1
        while first < len(ends):
            offset = self.starts[first]
            last = max(first + 1, int(np.searchsorted(ends, offset + longest, "right")))
            own, length = slice(first, last), int(ends[last - 1] - offset)
            starts = self.starts[own] - offset
            yield Strip(self.regions[own], starts, self.steps[own], length, self.owners[own])
            first = last

    def mask(self) -> Floats:
        mask = np.zeros(self.length, np.float32)
        for start, steps in zip(self.starts.tolist(), self.steps.tolist(), strict=True):
            mask[start : start + steps] = 1
        return mask


def windows_over(mask: Floats, sizes: Sequence[int]) -> Iterator[tuple[int, int, slice]]:
    """Pieces of these rising sizes that read as the whole strip does: start, size, steps to keep.

    They part at a gap where one is near, and overlap where they have to part a word.
    """
    (gaps,), (inked,) = (mask == 0).nonzero(), mask.nonzero()
    start, done, total = 0, 0, int(inked[-1]) + 1 if len(inked) else 0
    while done < total:
        fitting = [size for size in sizes if start + size >= total]
        if fitting:
            yield start, fitting[0], slice(done, total)
            return
        end = start + sizes[-1]
        near = gaps[(gaps >= end - 2 * REACH) & (gaps <= end)]
        cut = int(near[-1]) if len(near) else end - REACH
        yield start, sizes[-1], slice(done, cut)
        start, done = (cut + 1, cut + 1) if len(near) else (cut - REACH, cut)


def regions_of(boxes: Floats) -> Floats:
    regions = np.array(boxes[:, :5], np.float32, order="C")
    regions[:, 2] += 2 * SIDE_MARGIN * boxes[:, 3]
    regions[:, 3] *= 1 + 2 * TOP_MARGIN
    return regions


def steps_of(regions: Floats) -> NDArray[np.int32]:
    natural = STRETCH * CROP_HEIGHT / STEP * regions[:, 2] / regions[:, 3]
    return np.minimum(np.maximum(np.rint(natural), MIN_STEPS), MAX_STEPS).astype(np.int32)
