"""Live cameras through mediamtx, which must be on the PATH.

python -m benchmarks.live                   delay, and recovery after an outage
python -m benchmarks.live MINUTES OUTAGES   the soak
"""

import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.common import print_table
from streamspot import Appeared, Frame, subscribe
from streamspot.demo import demo_frames
from tests.cameras import RtspServer
from tests.helpers import collect_until, free_port, running, wait_until
from tests.scenes import drifting, write_video

SECONDS, WARM_UP = 20, 4


def delays(server: RtspServer, clip: Path, cameras: int) -> dict:
    """From `captured_at`, the arrival or by RTCP a little before it, to a subscriber."""
    endpoint, names = f"tcp://127.0.0.1:{free_port()}", [f"camera{n}" for n in range(cameras)]
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(server.camera(name, clip))
        stack.enter_context(
            running("run", *map(server.url, names), "--frames", "--publish", endpoint)
        )
        messages = stack.enter_context(subscribe(endpoint, frames=True))
        collect_until(messages, lambda message: message.time > WARM_UP)
        found, until = [], time.time() + SECONDS
        for message in messages:
            if isinstance(message, Frame):
                found.append(1000 * (time.time() - message.captured_at))
            if time.time() > until:
                break
    median, worst = np.percentile(found, [50, 99]).tolist()
    rate = len(found) / SECONDS / cameras
    return {
        "cameras": cameras,
        "frames/s each": rate,
        "median, ms": median,
        "99th percentile, ms": worst,
    }


def recovery(server: RtspServer, clip: Path) -> dict:
    endpoint, waits = f"tcp://127.0.0.1:{free_port()}", []
    with (
        running("run", server.url("door"), "--publish", endpoint),
        subscribe(endpoint, status=True) as messages,
    ):
        collect_until(messages, lambda message: message.type == "status")
        for away in (0.1, 0.7, 1.9, 3.3, 6.5, 12.2):
            time.sleep(away)
            with server.camera("door", clip) as first_keyframe:
                collect_until(messages, lambda message: isinstance(message, Appeared))
                waits.append(time.time() - first_keyframe)
            collect_until(messages, lambda message: message.type == "lost")
    return {"outages": len(waits), "median, s": float(np.median(waits)), "longest, s": max(waits)}


def soak(server: RtspServer, folder: Path, minutes: float, outages: int) -> None:
    clip, endpoint = (
        write_video(folder / "soak.mp4", drifting("EXIT")),
        f"tcp://127.0.0.1:{free_port()}",
    )
    outputs = [
        "--frames",
        "--publish",
        endpoint,
        "--view",
        "--port",
        0,
        "--crops",
        folder / "crops",
    ]
    outputs += ["--record", folder / "out.mp4", "--segment-seconds", 120]
    period, rows = 60 * minutes / outages, []
    with (
        running("listen", endpoint) as listener,
        running("run", server.url("door"), *outputs) as run,
    ):
        process = psutil.Process(run.pid)
        for outage in range(outages):
            started = time.monotonic()
            # The subscriber stalls for the middle half of the soak.
            listener.send_signal(
                signal.SIGSTOP if 0.25 < outage / outages < 0.75 else signal.SIGCONT
            )
            with server.camera("door", clip):
                time.sleep(0.8 * period)
                if (outage + 1) % (outages // 10) == 0:
                    megabytes = process.memory_info().rss / 1e6
                    usage = {
                        "MB": megabytes,
                        "threads": process.num_threads(),
                        "files": process.num_fds(),
                    }
                    rows.append({"outages": outage + 1, **usage})
            time.sleep(max(0, started + period - time.monotonic()))
        run.terminate()
        run.wait()
        wait_until(lambda: listener.lines[-1]["type"] == "lost")
    print_table(f"A soak of {minutes:g} minutes", rows)
    counts = []
    for name, lines in (("publisher", run.lines), ("stalling subscriber", listener.lines)):
        appeared, lost = (
            Counter(m["id"] for m in lines if m["type"] == k) for k in ("appeared", "lost")
        )
        counts.append(
            {"": name, "appeared": appeared.total(), "each has one lost": appeared == lost}
        )
    print_table("Events", counts)


def main(folder: Path) -> None:
    with RtspServer(folder) as server:
        if sys.argv[1:]:
            return soak(server, folder, float(sys.argv[1]), int(sys.argv[2]))
        drive = [cv2.resize(frame, (1280, 720)) for seconds, frame in demo_frames() if seconds < 5]
        clip = write_video(folder / "drive.mp4", drive + drive[::-1], keyframes=30)
        print_table(
            "720p at 30 frames/s over RTSP", [delays(server, clip, count) for count in (1, 4)]
        )
        print_table(
            "From a returning camera's first keyframe to an event", [recovery(server, clip)]
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
