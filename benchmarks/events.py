"""Today's events beside those of an earlier commit, each with its own weights and default settings.

    python -m benchmarks.events CLIPS DATA [--against COMMIT]

CLIPS is a `report` folder of `benchmarks.clips`. DATA holds the real clips and icdar_video.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path

from rapidfuzz import fuzz

from benchmarks.codes import plate
from benchmarks.common import print_table
from benchmarks.video import VISIBLE
from streamspot import messages
from streamspot.evaluation.video_labels import labelled_videos
from streamspot.evaluation.video_scoring import VideoScores
from streamspot.text import plain

ROOT, RELEASE = Path(__file__).parents[1], "82f47ad"
PART_LIKENESS = 60  # per cent: a car has other words than its plate
Messages = list[messages.AnyMessage]


def checked_out(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def run(tree: Path, clips: list[Path], *options: str) -> list[Messages]:
    """Each clip's messages, from the code in `tree`."""
    program = [sys.executable, "-m", "streamspot", "run", "--frames", "--device", "cpu", *options]
    paths = {"PYTHONPATH": os.pathsep.join(map(str, [tree, tree / "kernels"]))}
    arguments = [*program, *(str(clip.resolve()) for clip in clips)]
    output = subprocess.run(
        arguments, cwd=tree, env=os.environ | paths, capture_output=True, check=True
    )
    by_source = defaultdict(list)
    for message in map(messages.decode, output.stdout.splitlines()):
        by_source[message.source].append(message)
    return [by_source[clip.stem] for clip in clips]


def labelled_row(tree: Path, folder: Path, *options: str) -> dict:
    videos, scores = labelled_videos(folder), VideoScores()
    clips, truths = zip(*videos, strict=True)
    for truth, told in zip(truths, run(tree, list(clips), *options), strict=True):
        scores.add(truth, told)
    figures = scores.figures()
    return {
        "events due": scores.due,
        "missing": scores.due - scores.right,
        "wrong or needless": scores.given - scores.right,
        "event F": figures["events"]["f"],
        "IDF1": figures["tracking"]["idf1"],
        "median delay, ms": figures["delay_ms"]["median"],
    }


def real_row(clip: Path, told: Messages) -> dict:
    """A false event has a text that is not among the clip's listed words."""
    visible = [plain(word) for word in VISIBLE[clip.stem].split()]
    texts = [plain(m.text) for m in told if m.type in ("appeared", "changed")]
    return {
        "words told": len(set(texts) & set(visible)),
        "false events": sum(text not in visible for text in texts),
        "events": len(texts),
    }


def plates_row(tree: Path, folder: Path, *options: str) -> dict:
    """Once: a single event has the plate as its text or a line, and no other has a part of it."""
    clips, truths = zip(*labelled_videos(folder), strict=True)
    whole = once = 0
    for truth, told in zip(truths, run(tree, list(clips), *options), strict=True):
        label = plate(max((text for each in truth.values() for text in each.texts), key=len))
        news = [m for m in told if m.type in ("appeared", "changed")]
        news = [m for m in news if fuzz.partial_ratio(plate(m.text), label) >= PART_LIKENESS]
        right = [label in map(plate, (m.text, m.line, *m.lines)) for m in news]
        whole, once = whole + any(right), once + (right == [True])
    return {"plates": len(clips), "told whole": whole, "in one right event": once}


def main(clips: Path, data: Path, trees: dict[str, Path]) -> None:
    folders = [clips / kind for kind in ("pans", "windows", "approaches", "boards")]
    rows = [
        {"clips": folder.name, "code": name} | labelled_row(tree, folder)
        for folder in [*folders, data / "icdar_video"]
        for name, tree in trees.items()
    ]
    signs = labelled_row(ROOT, clips / "signs", "--unit", "sign")
    print_table("Labelled clips", [*rows, {"clips": "signs", "code": "today, signs"} | signs])
    cases = [(name, tree, []) for name, tree in trees.items()]
    rows = [
        {"clips": kind, "code": name} | plates_row(tree, clips / kind, *options)
        for kind in ("plates", "cars")
        for name, tree, options in [*cases, ("today, signs", ROOT, ["--unit", "sign"])]
    ]
    print_table("Real plates, filmed", rows)
    real = [data / "clips" / f"{name}.mp4" for name in VISIBLE]
    told = {name: run(tree, real) for name, tree in trees.items()}
    rows = [
        {"clip": clip.stem, "code": name} | real_row(clip, told[name][index])
        for index, clip in enumerate(real)
        for name in trees
    ]
    print_table("Real clips", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("clips", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--against", default=RELEASE)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        earlier = checked_out(given.against, Path(folder))
        main(given.clips, given.data, {given.against: earlier, "today": ROOT})
