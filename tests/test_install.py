"""The package as users get it, away from the checkout."""

import json
import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT, story


def install(source, target):
    options = ["--no-deps", "--no-build-isolation", "--no-compile", "--quiet", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return os.environ | {"PYTHONPATH": str(target)}


def test_a_wheel_runs_the_demo_even_where_nothing_can_be_cached(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path / "site"
    environment = install(next(tmp_path.glob("*.whl")), site)
    assert {p.parent.name for p in site.glob("*/__init__.py")} == {
        "streamspot",
        "streamspot_kernels",
    }
    # Root can write anywhere, so files stand where the caches' folders would go.
    for blocked in (site / "streamspot_kernels" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    environment |= dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "STREAMSPOT_CACHE"], str(tmp_path / "home")
    )
    program = [sys.executable, site / "bin" / "streamspot"]
    result = subprocess.run([*program, "demo"], cwd=tmp_path, env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert ("appeared", "STOP") in story(map(json.loads, result.stdout.splitlines()))
    subprocess.run([*program, "configs", "robot"], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "robot.toml").read_text() == (ROOT / "pipelines" / "robot.toml").read_text()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_a_git_url_installs_the_weights_and_the_page(tmp_path):
    environment = install(f"git+{ROOT.as_uri()}", tmp_path / "site")
    script = "import streamspot.spotting.weights as w; print(w.Weights.load().path)"
    path = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert path.decode().startswith(str(tmp_path))
    assert (tmp_path / "site" / "streamspot" / "outputs" / "page" / "overlay.js").is_file()
