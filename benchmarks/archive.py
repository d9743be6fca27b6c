"""The figures of `index` and `find`.

python -m benchmarks.archive DATA [find] [cores] [folder] [files] [cluster] [hours] [--scale S]

DATA/clips holds real videos. With no part named, all run. A scale under 1 is for a quick trial.
"""

import argparse
import os
import random
import resource
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from benchmarks.common import print_table
from streamspot.archive.format import parts_in
from testbed.indexes import write_index
from testbed.processes import COMMAND
from testbed.scenes import drifting, write_video

# A full part has this many rows if its crops are large, and otherwise more.
PART_ROWS, DISTINCT_PARTS, SIGNS_PER_FILE, ROWS_PER_HIT = 20_000, 5, 100, 10_000
COPIES = 3  # of each real clip, or the start-up and the last file would be much of the time
LETTERS = "EEEEEETTTTAAAAOOOOIIIINNNSSSHHHRRRDDLLCUMWFGYPBVKX0123456789"


@dataclass(frozen=True)
class Timing:
    seconds: float  # from the command's start to its exit
    cpu_seconds: float
    lines: list[dict]
    moments: list[float]  # of the lines

    @property
    def video_seconds(self) -> float:
        return sum(line["seconds"] for line in self.lines)


def timed(*arguments: object, cores: int = 2, **options) -> Timing:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", allowed, *COMMAND, *map(str, arguments)]
    began, used = time.perf_counter(), cpu()
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        output = [(time.perf_counter() - began, line) for line in process.stdout]
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    lines = [msgspec.json.decode(line) for _, line in output]
    return Timing(time.perf_counter() - began, cpu() - used, lines, [at for at, _ in output])


class Benchmark:
    def __init__(self, data: Path, scratch: Path, scale: float) -> None:
        self.data, self.scratch, self.scale = data, scratch, scale

    def find(self) -> None:
        """Parts are links to a few, which have no crops and hardly a text twice."""
        rng, count = random.Random(0), PART_ROWS * DISTINCT_PARTS
        words = ["".join(rng.choices(LETTERS, k=rng.randint(2, 9))) for _ in range(50_000)]
        texts = [" ".join(rng.choices(words, k=rng.choice([1, 1, 2, 2, 3]))) for _ in range(count)]
        texts[::ROWS_PER_HIT] = ["FIRE EXIT"] * (count // ROWS_PER_HIT)
        distinct = self.scratch / "distinct"
        parts = []
        for first in range(0, count, PART_ROWS):
            starts = range(first, first + PART_ROWS, SIGNS_PER_FILE)
            files = {f"/fleet/van/{n}.mp4": texts[n : n + SIGNS_PER_FILE] for n in starts}
            parts += parts_in(write_index(distinct.with_suffix(f".{first}"), files))
        rows = []
        for size in (round(self.scale * each) for each in (1_000_000, 10_000_000)):
            folder = write_index(self.scratch / f"rows{size}", {})
            for number in range(size // PART_ROWS):
                (folder / f"part-{number:06}.parquet").hardlink_to(parts[number % len(parts)])
            for query in (["exit"], ["exit", "--exact"], ["fire exit"], ["harbour"]):
                best = min((timed("find", folder, *query) for _ in range(3)), key=_seconds)
                row = {"rows": f"{size:,}", "find": " ".join(query), "hits": len(best.lines)}
                rows.append(row | {"s": best.seconds, "CPU s": best.cpu_seconds})
        print_table("The whole command, with the index in the page cache", rows)

    def cores(self) -> None:
        one, two = self._on_one_core, self._on_two_cores
        row = {"one core, s": one.seconds, "two cores, s": two.seconds}
        row |= {"CPU s": one.cpu_seconds, "CPU s on two": two.cpu_seconds}
        print_table("Two cores against one", [row | {"ratio": one.seconds / two.seconds}])

    def folder(self) -> None:
        run = timed("run", *sorted(self._clips.iterdir()), "--unit", "sign")
        rows = [
            {"command": name, "s": each.seconds, "CPU s": each.cpu_seconds}
            for name, each in (("index", self._on_two_cores), ("run", run))
        ]
        print_table("A folder against `run`", rows)

    def hours(self) -> None:
        both = self._on_two_cores
        row = {
            "files": len(both.lines),
            "video, s": both.video_seconds,
            "s on two cores": both.seconds,
        }
        row["hours per core-hour"] = both.video_seconds / (2 * both.seconds)
        print_table("Real clips, start-up included", [row])

    def files(self) -> None:
        rows = [self._per_file("first run", self._index(self._short_files, "short"))]
        again = timed("index", self._short_files, "--out", self.scratch / "short.index")
        print_table("Short files", [*rows, {"": "again, with nothing new", "s": again.seconds}])

    def cluster(self) -> None:
        from testbed.ray_cluster import RayCluster

        with RayCluster(nodes=2) as cluster:
            options = "--cluster", cluster.address
            timing = self._index(self._short_files, "ray", *options, env=cluster.environment)
        print_table("Short files on Ray", [self._per_file("two nodes of one core", timing)])

    def _per_file(self, name: str, timing: Timing) -> dict:
        count, working = len(timing.lines), timing.moments[-1] - timing.moments[0]
        row = {"": name, "files": count, "s": timing.seconds, "to the first, s": timing.moments[0]}
        return row | {"core-ms for each further file": 2000 * working / (count - 1)}

    def _index(self, folder: Path, name: str, *arguments: str, **options) -> Timing:
        out = self.scratch / f"{name}.index"
        return timed("index", folder, "--out", out, *arguments, **options)

    @cached_property
    def _on_one_core(self) -> Timing:
        return self._index(self._clips, "one", cores=1)

    @cached_property
    def _on_two_cores(self) -> Timing:
        return self._index(self._clips, "two")

    @cached_property
    def _clips(self) -> Path:
        clips = sorted((self.data / "clips").glob("*.m[op][4v]"), key=lambda p: p.stat().st_size)
        folder = self.scratch / "clips"
        folder.mkdir()
        clips *= COPIES
        for number, clip in enumerate(clips[: max(2, round(self.scale * len(clips)))]):
            shutil.copy(clip, folder / f"{number}-{clip.name}")
        timed("run", self._short_clip)  # the kernels are compiled once
        return folder

    @cached_property
    def _short_clip(self) -> Path:
        """Three frames of one sign, the least that gives a row."""
        return write_video(self.scratch / "short.mp4", drifting("EXIT", 3, (256, 128)), rate=2)

    @cached_property
    def _short_files(self) -> Path:
        folder = self.scratch / "short"
        folder.mkdir()
        for number in range(round(self.scale * 2000)):
            shutil.copy(self._short_clip, folder / f"{number}.mp4")
        return folder


def _seconds(timing: Timing) -> float:
    return timing.seconds


if __name__ == "__main__":
    PARTS = ["find", "cores", "folder", "hours", "files", "cluster"]
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--scale", type=float, default=1.0)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as place:
        benchmark = Benchmark(given.data, Path(place), given.scale)
        for part in given.parts or PARTS:
            getattr(benchmark, part)()
