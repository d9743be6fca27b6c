"""The size of a fresh `pip install .`, and how long its first and second starts take.

python -m benchmarks.install
"""

import subprocess
import tempfile
import time
import venv
from pathlib import Path

import cv2

from benchmarks.common import print_table
from testbed.scenes import sign

ROOT = Path(__file__).parents[1]
LIMIT_MB = 1200


def seconds_of(command: list, folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def main(folder: Path) -> None:
    venv.create(folder / "venv", with_pip=True)
    tools = folder / "venv" / "bin"
    subprocess.run(
        [tools / "pip", "install", "-q", "-c", "requirements.lock", "."], cwd=ROOT, check=True
    )
    files = [
        path for path in (folder / "venv").rglob("*") if path.is_file() and not path.is_symlink()
    ]
    row = {"MB": round(sum(path.stat().st_size for path in files) / 1e6)}
    row["has torch"] = any((folder / "venv").glob("lib/*/site-packages/torch"))
    cv2.imwrite(str(folder / "sign.png"), sign("Hotel"))
    for start in ("first", "second"):
        row[f"{start} spot, s"] = seconds_of([tools / "streamspot", "spot", "sign.png"], folder)
    row["demo, s"] = seconds_of([tools / "streamspot", "demo"], folder)
    print_table("The base install", [row])
    if row["MB"] > LIMIT_MB:
        raise SystemExit(f"the install is over its limit of {LIMIT_MB} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
