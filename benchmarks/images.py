"""`streamspot spot` beside RapidOCR, for speed and accuracy.

python -m benchmarks.images FOLDER... [--runs 3]    (accuracy needs ICDAR labels)
"""

import time
from pathlib import Path
from statistics import median

import numpy as np
from msgspec import to_builtins

from benchmarks.common import arguments_and_runs, command, print_table
from benchmarks.rival import RapidOcr
from streamspot.evaluation.labels import labelled_photos
from streamspot.evaluation.scoring import PhotoScores
from streamspot.sources.images import images_in


def accuracy(photos: list, found: list[list[dict]]) -> dict:
    scores = PhotoScores()
    for (_, truth), words in zip(photos, found, strict=True):
        quads = np.array([word["quad"] for word in words], np.float32).reshape(-1, 4, 2)
        scores.add(truth, quads, [word["text"] for word in words])
    figures = scores.figures()
    return {
        "detection F": figures["detection"]["f"],
        "end-to-end F": figures["end_to_end"]["f"],
        "F, any overlap": figures["end_to_end_any_overlap"]["f"],
    }


def compare(folder: Path, runs: int) -> list[dict]:
    """Both readers start afresh for each run, since each is slow on a size that is new to it."""
    paths, ours, theirs = images_in(folder), [], []
    for _ in range(runs):
        run, rival = command("spot", folder), RapidOcr()
        started = time.perf_counter()
        read = [to_builtins(rival(path)) for path in paths]
        theirs.append(1000 * (time.perf_counter() - started) / len(paths))
        ours.append(1000 * run.working / len(paths))
    rows = [{"set": "/".join(folder.parts[-2:]), "reader": "RapidOCR"}, {"reader": "streamspot"}]
    if any(folder.glob("gt_*.txt")):
        photos = labelled_photos(folder)
        rows[0] |= accuracy(photos, read)
        rows[1] |= accuracy(photos, [line["words"] for line in run.lines])
    rows[0]["ms"], rows[1]["ms"] = median(theirs), median(ours)
    rows[1]["ratio"] = median(theirs) / median(ours)
    return rows


def main(folders: list[Path], runs: int) -> None:
    print_table("Images", [row for folder in folders for row in compare(folder, runs)])


if __name__ == "__main__":
    names, runs = arguments_and_runs(__doc__)
    main(list(map(Path, names)), runs)
