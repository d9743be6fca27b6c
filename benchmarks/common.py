"""Timing the command line, and printing tables."""

import json
import os
import platform
import subprocess
import sys
import tempfile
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
    cpu_seconds: float
    megabytes: float  # at the peak
    lines: list[dict]


# A child starts with its parent's peak of memory, so a small process stands between.
MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stderr=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6,
      file=sys.stderr)
sys.exit(bool(status))
"""


def command(*arguments: object, repeats: int = 1) -> Run:
    """The fastest of some runs of `streamspot ARGUMENTS`."""
    runs = []
    for _ in range(repeats):
        program = [sys.executable, "-m", "streamspot", *map(str, arguments)]
        with tempfile.TemporaryFile() as output:
            measured = [sys.executable, "-S", "-c", MEASURE, *program]
            result = subprocess.run(measured, stdout=output, stderr=subprocess.PIPE, check=True)
            output.seek(0)
            runs.append(Run(*map(float, result.stderr.split()), [*map(json.loads, output)]))
    return min(runs, key=lambda run: run.seconds)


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
