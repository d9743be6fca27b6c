"""`streamspot run` beside RapidOCR with BoT-SORT.

python -m benchmarks.video CLIP[=WORD...]... [--runs 3]    speed, and which listed words are told
python -m benchmarks.video FOLDER [--no-rival]             accuracy, also on every frame
"""

import sys
import time
import tomllib
from pathlib import Path
from statistics import median
from unittest.mock import patch

from msgspec import to_builtins

from benchmarks.common import arguments_and_runs, command, frames_of, print_table
from benchmarks.rival import RapidOcr, rival_messages
from benchmarks.tracking import row_of, scored
from streamspot import Lost
from streamspot.evaluation.video_labels import labelled_videos
from streamspot.evaluation.video_scoring import evaluate_videos
from streamspot.spotting.engines.openvino_engine import OpenVinoEngine
from streamspot.text import plain

VISIBLE = tomllib.loads(Path(__file__).with_name("clip_words.toml").read_text("utf-8"))


def false_events(clip: Path, messages: list[dict]) -> int:
    """Each `appeared` or `changed` whose text is not in the clip, if its words are known."""
    visible = set(map(plain, VISIBLE.get(clip.stem, "").split()))
    told = [plain(m["text"]) for m in messages if m["type"] in ("appeared", "changed")]
    return sum(text not in visible for text in told) if visible else 0


def speed(clips: list[str], runs: int = 3) -> None:
    """Both readers take the same number of runs, in turn, and their medians are compared."""
    rows = []
    for clip in clips:
        name, _, listed = clip.partition("=")
        words = set(map(plain, filter(None, listed.split(","))))
        our_seconds, their_seconds = [], []
        for _ in range(runs):
            run, rival = command("run", name, "--frames"), RapidOcr()
            started = time.perf_counter()
            messages = rival_messages(rival, frames_of(Path(name)))
            their_seconds.append(time.perf_counter() - started)
            our_seconds.append(run.working)
        ours = [plain(line["text"]) for line in run.lines if line["type"] == "lost"]
        theirs = [plain(message.text) for message in messages if isinstance(message, Lost)]
        rows.append(
            {
                "clip": Path(name).name,
                "RapidOCR, s": median(their_seconds),
                "streamspot, s": median(our_seconds),
                "words listed": len(words),
                "told by RapidOCR": len(words.intersection(theirs)),
                "told by streamspot": len(words.intersection(ours)),
                "its false events": false_events(Path(name), to_builtins(messages)),
                "our false events": false_events(Path(name), run.lines),
                "its tracks": len(theirs),
                "our tracks": len(ours),
            }
        )
    rows.append(
        {name: sum(row[name] for row in rows) if name != "clip" else "all" for name in rows[0]}
    )
    for row in rows:
        row["ratio"] = row["RapidOCR, s"] / row["streamspot, s"]
    print_table("Video", rows)


def accuracy(folder: Path, with_rival: bool) -> None:
    videos = labelled_videos(folder)
    rows = [row_of("streamspot", evaluate_videos(videos, device="cpu")[0])]
    with patch("streamspot.spotting.devices._cpu_engine", lambda w, n: OpenVinoEngine(w, n, "f32")):
        exact, _ = evaluate_videos(videos, device="cpu", every_frame=True)
    rows.append(row_of("streamspot, full precision on every frame", exact))
    if with_rival:
        rival = RapidOcr()
        results = [rival_messages(rival, frames_of(path)) for path, _ in videos]
        rows.append(scored("RapidOCR and BoT-SORT", [truth for _, truth in videos], results))
    print_table("Filmed photos, all words", rows)


if __name__ == "__main__":
    names, runs = arguments_and_runs(__doc__)
    if Path(names[0]).is_dir():
        accuracy(Path(names[0]), with_rival="--no-rival" not in sys.argv)
    else:
        speed(names, runs)
