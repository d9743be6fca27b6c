"""What bounds `streamspot run` on many sources: its use of cores, Python's lock, and memory.

python -m benchmarks.scaling cores|lock|memory CLIP... [--runs 3]    (`lock` needs py-spy)
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.common import arguments_and_runs, command, frames_of, print_table

SOURCES = 8
SAMPLES_A_SECOND = 250
_START_UP = re.compile(r"_find_and_load|spotter_on|compile_model")


def frames_in(lines: list[dict]) -> int:
    return sum(line["type"] == "frame" for line in lines)


def cores(clip: str, runs: int) -> dict:
    allowed, rates = sorted(os.sched_getaffinity(0)), {1: [], 2: []}
    if len(allowed) < 2:
        sys.exit("this needs two cores")
    for count in [*rates] * runs:
        os.sched_setaffinity(0, allowed[:count])  # the command inherits it
        run = command("run", *[clip] * SOURCES, "--frames")
        rates[count].append(frames_in(run.lines) / run.working)
    os.sched_setaffinity(0, allowed)
    one, two = map(median, rates.values())
    return {"sources": SOURCES, "frames/s, one core": one, "two": two, "ratio": two / one}


def lock(clip: str, runs: int) -> dict:
    samples = sorted((_held(clip) for _ in range(runs)), key=Counter.total)[runs // 2]
    most = ", ".join(f"{name} {ms:.2f}" for name, ms in samples.most_common(6))
    return {"lock held, ms a frame": samples.total(), "most in": most}


def _held(clip: str) -> Counter:
    """Milliseconds a frame, by the innermost of our files. It prints events, and not frames."""
    frames = sum(1 for _ in frames_of(Path(clip)))
    with tempfile.NamedTemporaryFile("r") as stacks:
        spy = ["py-spy", "record", "--gil", "--nonblocking", "--full-filenames", "-f", "raw"]
        spy += ["-r", str(SAMPLES_A_SECOND), "-o", stacks.name]
        # py-spy may fail when its child has ended, but has written its samples by then.
        program = [sys.executable, "-m", "streamspot", "run", clip]
        spied = subprocess.run([*spy, "--", *program], capture_output=True, text=True)
        lines = stacks.read().splitlines()
    if not lines:
        sys.exit(f"py-spy took no samples: {spied.stderr}")
    held = Counter()
    for stack, _, count in (line.rpartition(" ") for line in lines):
        ours = re.findall(r"streamspot\w*/(?:[\w/]+/)?(\w+)\.py", stack)
        if ours and not _START_UP.search(stack):
            held[ours[-1]] += int(count) * 1000 / SAMPLES_A_SECOND / frames
    return held


def memory(clip: str, runs: int) -> dict:
    found = [command("run", clip, "--frames") for _ in range(runs)]
    frame = next(line for line in found[0].lines if line["type"] == "frame")
    peak = median(run.megabytes for run in found)
    return {"size": f"{frame['width']}×{frame['height']}", "peak, MB": round(peak)}


if __name__ == "__main__":
    (kind, *clips), runs = arguments_and_runs(__doc__)
    measure = {each.__name__: each for each in (cores, lock, memory)}.get(kind) or sys.exit(__doc__)
    print_table(kind.title(), [{"clip": Path(clip).name, **measure(clip, runs)} for clip in clips])
