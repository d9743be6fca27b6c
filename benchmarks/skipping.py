"""What skipping frames and regions costs: small, brief and changing signs, painted on real clips.

    python -m benchmarks.skipping CLIP...

A delay runs from the frame in which a text is painted to its event.
"""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.common import frames_of, print_table
from streamspot import Stream
from testbed.scenes import paint_sign

RATE, FRAMES, EACH_KIND = 30, 150, 8


class Cue(NamedTuple):
    kind: str
    text: str
    place: tuple[float, float]  # in fractions of the frame
    size: int
    frames: range


def cues(chance: np.random.Generator) -> Iterator[Cue]:
    grid = np.mgrid[0.12:0.9:0.15, 0.2:0.9:0.2].reshape(2, -1).T
    places, numbers = iter(chance.permutation(grid)), iter(chance.permutation(900) * 10 + 1000)
    for _ in range(EACH_KIND):
        small, brief, change = chance.integers(20, 100, 3).tolist()
        yield Cue("small, 12 px", str(next(numbers)), next(places), 12, range(small, small + 45))
        yield Cue("brief, 0.2 s", str(next(numbers)), next(places), 28, range(brief, brief + 6))
        value, place = next(numbers), next(places)
        yield Cue("", str(value + 8), place, 22, range(change))
        yield Cue("one digit changes", str(value + 9), place, 22, range(change, FRAMES))


def delays(clip: Path, shown: list[Cue], every_frame: bool) -> list[float | None]:
    stream, told = Stream(device="cpu", every_frame=every_frame), {}
    for index, frame in enumerate(islice(frames_of(clip), FRAMES)):
        image = frame.rgb().copy()
        for cue in (each for each in shown if index in each.frames):
            paint_sign(image, cue.text, cue.place * np.array(image.shape[1::-1]), cue.size)
        for event in stream.update(image, index / RATE):
            told.setdefault(event.text, index)
    return [(told[c.text] - c.frames.start) / RATE if c.text in told else None for c in shown]


def main(clips: list[Path]) -> None:
    results = []
    for seed, clip in enumerate(clips):
        shown = list(cues(np.random.default_rng(seed)))
        results += zip(shown, delays(clip, shown, False), delays(clip, shown, True), strict=True)
    rows = []
    for kind in dict.fromkeys(cue.kind for cue, _, _ in results if cue.kind):
        own = [(usual, full) for cue, usual, full in results if cue.kind == kind]
        later = [1000 * (usual - full) for usual, full in own if None not in (usual, full)]
        rows.append(
            {
                "text": kind,
                "shown": len(own),
                "told": sum(usual is not None for usual, _ in own),
                "told on every frame": sum(full is not None for _, full in own),
                "later by, ms: median": round(median(later)),
                "at most": round(max(later)),
                "over 100": sum(round(each) > 100 for each in later),
            }
        )
    print_table("Beside searching every frame in full", rows)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
