"""Timing the command line, and printing tables."""

import argparse
import json
import os
import platform
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from streamspot.cores import usable_cores
from streamspot.sources.frame import SourceFrame
from streamspot.sources.health import Health
from streamspot.sources.settings import SourceConfig


@dataclass(frozen=True)
class Run:
    seconds: float
    working: float  # start-up apart: from naming its device to its last line, or its exit
    megabytes: float  # at the peak
    lines: list[dict]


# A child starts with its parent's peak of memory, so a small process stands between.
MEASURE = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(usage.ru_maxrss * 1024 / 1e6)
sys.exit(bool(status))
"""


def command(*arguments: object, repeats: int = 1) -> Run:
    """The median of some runs of `streamspot ARGUMENTS`."""
    program = [sys.executable, "-S", "-c", MEASURE, sys.executable, "-m", "streamspot"]
    runs = []
    for _ in range(repeats):
        started = time.perf_counter()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([*program, *map(str, arguments)], **pipes) as process:
            output = [(time.perf_counter(), line) for line in process.stdout]
        if process.returncode:
            raise RuntimeError(b"".join(line for _, line in output[-5:]).decode())
        ended, peak = output[-1]
        ready = next(
            (moment for moment, line in output if line.startswith(b"streamspot: device")), started
        )
        results = [(moment, json.loads(line)) for moment, line in output if line.startswith(b"{")]
        # A run may go on in silence after its last event.
        timed = arguments[0] != "run" or "--frames" in arguments
        last = results[-1][0] if results and timed else ended
        runs.append(Run(ended - started, last - ready, float(peak), [line for _, line in results]))
    return sorted(runs, key=lambda run: run.working)[len(runs) // 2]


def arguments_and_runs(description: str) -> tuple[list[str], int]:
    parser = argparse.ArgumentParser(usage=description)
    parser.add_argument("arguments", nargs="+")
    parser.add_argument("--runs", type=int, default=3, help="of each, in turn; medians are given")
    given, _ = parser.parse_known_args()
    return given.arguments, given.runs


def best_seconds(work, repeats: int = 10) -> float:
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines() if os.name == "posix" else []
    fields = dict(map(str.strip, line.split(":", 1)) for line in lines if ":" in line)
    name = fields.get("model name", platform.processor())
    return f"{name}, family {fields.get('cpu family', '?')}, {usable_cores()} cores"


def print_table(title: str, rows: list[dict]) -> None:
    def cell(value: object) -> str:
        return (
            f"{value:.{1 if abs(value) >= 3 else 2}f}" if isinstance(value, float) else str(value)
        )

    columns = list(dict.fromkeys(name for row in rows for name in row))
    print(f"\n{title} ({cpu_name()})\n")
    for line in (columns, ["---"] * len(columns), *([r.get(c, "") for c in columns] for r in rows)):
        print("|", " | ".join(map(cell, line)), "|", flush=True)


def frames_of(path: Path) -> Iterator[SourceFrame]:
    from streamspot.sources.feed import Feed  # the CUDA benchmark runs where PyAV is missing

    return filter(None, Feed(SourceConfig(str(path)), Health(), threading.Event()))
