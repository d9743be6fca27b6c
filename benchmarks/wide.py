"""Every interface, from small to large: sizes, numbers of words, sources and cores, and start-up.

python -m benchmarks.wide
"""

import gc
import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

import streamspot
from benchmarks.common import best_seconds, command, frames_of, print_table
from streamspot.spotting.readings import Reading
from streamspot.tracking.tracker import Tracker
from testbed.processes import free_port
from testbed.scenes import backdrop, paint_sign, write_video
from testbed.scripts import scripted

FRAMES, TEXTS = 60, ["Exit", "Gate", "B12", "Hotel", "Dock", "Lift", "408"]
CASES = [(320, 240, 2), (1280, 720, 0), (1280, 720, 10), (1920, 1080, 10), (1920, 1080, 100)]
CASES += [(3840, 2160, 10), (3840, 2160, 500)]


def frames(width: int, height: int, words: int, moving: bool = True) -> list[np.ndarray]:
    scene, columns = backdrop((width + FRAMES, height)), max(1, round((words * 1.2) ** 0.5))
    for index in range(words):
        x = FRAMES + (index % columns + 0.5) * (width - FRAMES) / columns
        y = (index // columns + 0.5) * height / -(-words // columns)
        paint_sign(scene, TEXTS[index % len(TEXTS)], (x, y), 22)
    return [scene[:, index * moving :][:, :width] for index in range(FRAMES)]


def per_frame(work, count: int = FRAMES) -> float:
    return 1000 * best_seconds(work, 1) / count


def time_case(folder: Path, case: tuple[int, int, int], spotter) -> dict:
    pictures = frames(*case)
    clip, stream = write_video(folder / "clip.mp4", pictures), streamspot.Stream()
    cv2.imwrite(str(folder / f"{case}.jpg"), pictures[0])
    run = command("run", clip, "--frames")
    row = {
        "size": "{}×{}".format(*case),
        "words": case[2],
        "told": sum(line["type"] == "lost" for line in run.lines),
    }
    row["Spotter"] = per_frame(lambda: spotter(pictures[0]), 1)
    row["Stream"] = per_frame(
        lambda: [stream.close(), *(stream.update(p, i / 30) for i, p in enumerate(pictures))]
    )
    row["run"] = 1000 * run.working / FRAMES
    outputs = {
        "watch": {},
        "publish": {"publish": f"tcp://127.0.0.1:{free_port()}", "frames": True},
        "record": {"record": folder / "out.mp4", "overwrite": True},
        "view": {"view": True, "port": 0},
    }
    for name, options in outputs.items():
        with streamspot.watch(clip, **options | {"frames": True}) as messages:
            moments = [time.perf_counter() for message in messages if message.type == "frame"]
        row[name] = 1000 * (moments[-1] - moments[0]) / (FRAMES - 1)
    return row | {"MB": round(run.megabytes)}


def time_cores(folder: Path, clip: Path) -> None:
    cores, rows = sorted(os.sched_getaffinity(0)), []
    images = [folder / f"{CASES[2]}.jpg"] * 100
    for count in sorted({1, 2, 4, 8, len(cores)} & set(range(len(cores) + 1))):
        os.sched_setaffinity(0, cores[:count])  # the command inherits it
        row = {"cores": count, "spot": 1000 * command("spot", *images, repeats=2).working / 100}
        rows.append(
            row | {"run": 1000 * command("run", clip, "--frames", repeats=3).working / FRAMES}
        )
    print_table("ms a 720p image or frame", rows)


def time_the_rest(folder: Path) -> None:
    moving = write_video(folder / "moving.mp4", frames(1280, 720, 10))
    rows = [
        {
            "sources": n,
            "ms a frame": 1000 * run.working / FRAMES / n,
            "MB": round(run.megabytes),
        }
        for n in (1, 2, 4, 8)
        for run in [command("run", *[moving] * n, "--frames")]
    ]
    print_table("Several 720p files at once", rows)

    time_cores(folder, moving)

    for image in folder.glob("*.jpg"):
        (folder / f"gt_{image.stem}.txt").touch()
    one = command("spot", folder / f"{CASES[2]}.jpg", repeats=3)
    row = {"spot, first result": one.seconds}
    row |= {
        f"{name}, one image of each size": command(name, folder).seconds
        for name in ("spot", "evaluate")
    }
    print_table("Seconds, with start-up", [row])

    costs = {}
    for name, is_moving in (("moving", True), ("still", False)):
        pictures = frames(1280, 720, 10, is_moving)
        grain = np.random.default_rng(0).integers(0, 7, (4, 720, 1280, 1), np.uint8).repeat(3, 3)
        noisy = (cv2.add((pictures + pictures[::-1])[i % 120], grain[i % 4]) for i in range(360))
        clip = write_video(folder / f"{name}.mp4", noisy, keyframes=60)
        started = time.process_time()
        for _ in frames_of(clip):
            pass
        decoding = time.process_time() - started
        with streamspot.watch(clip) as messages:
            started = time.process_time()
            list(messages)
        costs[name] = 1000 * (time.process_time() - started - decoding) / 360
    print_table(
        "CPU ms a frame, decoding apart", [costs | {"ratio": costs["still"] / costs["moving"]}]
    )


def time_tracker() -> None:
    def reading(text: str, x: float, y: float) -> Reading:
        return Reading(
            text, np.array([x, y, 50, 18, 0], np.float32), np.ones(len(text), "f"), 0.9, 0.95
        )

    chance, tracker, times = np.random.default_rng(0), Tracker(), []
    for index in range(300):
        places = (
            np.mgrid[:20, :10].reshape(2, -1).T * (80, 90)
            + 60
            + chance.normal(index, 1, (200, 2)) * (1, 0.1)
        )
        readings = [
            reading(f"W{n}", *place) for n, place in enumerate(places) if chance.random() < 0.97
        ]
        started = time.perf_counter()
        tracker.update(*scripted(readings, index / 30, size=(2000, 1080)))
        times.append(time.perf_counter() - started)
    tracker, row = Tracker(), {"200 words, ms a frame": 1000 * float(np.mean(times))}
    for index in range(100_001):
        number = index // 6
        readings = [reading(f"W{number}", 100 + 150 * (number % 7), 50 + 50 * (number % 13))]
        tracker.update(*scripted(readings, index / 30))
        if index in (10_000, 100_000):
            gc.collect()
            row[f"MB after {index:,} frames"] = psutil.Process().memory_info().rss / 1e6
    print_table("The tracker alone", [row])


if __name__ == "__main__":
    time_tracker()
    with tempfile.TemporaryDirectory() as scratch:
        spotter = streamspot.Spotter()
        print_table("ms a frame", [time_case(Path(scratch), case, spotter) for case in CASES])
        time_the_rest(Path(scratch))
