"""The package as users get it: away from the checkout, and without torch."""

import json
import os
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from PIL import Image

from testbed.processes import free_port, running, wait_until
from testbed.scenes import sign
from tests.helpers import ROOT, story
from tests.released import released_weights


def needed_by(requirements, extras=("",)):
    for requirement in map(Requirement, requirements):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": e}) for e in extras):
            found = distribution(requirement.name)
            yield found
            yield from needed_by(found.requires or (), ("", *requirement.extras))


def install(source, folder):
    """A new environment with links to the declared dependencies, and nothing else. Gives its
    command and its site-packages."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for found in {each.name: each for each in needed_by(declared)}.values():
        for top in {path.parts[0] for path in found.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(found.locate_file(top))
    options = ["--no-deps", "--no-build-isolation", "--no-compile", "--quiet", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    assert subprocess.run([folder / "bin/python", "-I", "-c", "import torch"]).returncode
    return [folder / "bin/python", "-I", site / "bin/streamspot"], site


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    return install(next(folder.glob("*.whl")), folder / "venv")


def run(command, *arguments, cwd, **options):
    result = subprocess.run(
        [*command, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, **options
    )
    result.lines = list(map(json.loads, result.stdout.splitlines()))
    return result


def test_a_wheel_spots_scores_publishes_and_listens(installed, clip, tmp_path):
    command, site = installed
    assert {p.name for p in site.iterdir() if not p.is_symlink() and "." not in p.name} == {
        "bin",
        "streamspot",
        "streamspot_kernels",
    }
    Image.fromarray(sign("Hotel")).save(tmp_path / "a.png")
    old = released_weights(tmp_path / "old.safetensors")
    spotted = run(command, "spot", "a.png", "--labels", "icdar", "--model", old, cwd=tmp_path)
    assert spotted.lines[0]["words"][0]["text"] == "Hotel"
    assert run(command, "evaluate", ".", cwd=tmp_path).lines[0]["end_to_end"]["f"] == 100
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    with running("listen", endpoint, command=command) as listener:
        publishing = ["--publish", endpoint, "--wait-for-subscribers", 1, "--record", "out.mp4"]
        assert run(command, "run", clip, *publishing, cwd=tmp_path).returncode == 0
        wait_until(lambda: ("lost", "EXIT") in story(listener.lines))
    assert run(command, "index", clip, "--out", "index", cwd=tmp_path).returncode == 0
    assert run(command, "find", "index", "exit", cwd=tmp_path).lines[0]["text"] == "EXIT"
    run(command, "configs", "robot", cwd=tmp_path, check=True)
    assert (tmp_path / "robot.toml").read_text() == (ROOT / "pipelines" / "robot.toml").read_text()


def test_what_lacks_its_extra_says_so_in_one_line(installed, clip, tmp_path):
    command, _ = installed
    result = run(command, "index", clip, "--out", "index", "--cluster", "auto", cwd=tmp_path)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert 'pip install ".[cluster]"' in result.stderr
    result = run(command, "train", "--data", ".", "--out", "x", "--minutes", 1, cwd=tmp_path)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert 'pip install ".[train]"' in result.stderr
    script = """if True:
        import logging, streamspot.spotting.devices as devices
        devices._driver_problem = lambda: None
        logging.basicConfig()
        print(devices.spotter_on("auto").engine.name.startswith("cpu") * 1)
    """
    result = run(command[:2], "-c", script, cwd=tmp_path)
    assert result.lines == [1] and result.stderr.count("\n") == 1
    assert 'pip install ".[cuda]"' in result.stderr


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_a_git_url_runs_the_demo_even_where_nothing_can_be_cached(tmp_path):
    command, site = install(f"git+{ROOT.as_uri()}", tmp_path / "venv")
    assert (site / "streamspot" / "outputs" / "web" / "page" / "overlay.js").is_file()
    # Root can write anywhere, so files stand where the caches' folders would go.
    for blocked in (site / "streamspot_kernels" / "__pycache__", tmp_path / "home"):
        Path(blocked).touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    result = run(command, "demo", cwd=tmp_path, env=os.environ | homes)
    assert result.returncode == 0, result.stderr
    assert ("appeared", "STOP") in story(result.lines)
