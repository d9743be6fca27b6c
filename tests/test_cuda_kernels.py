"""The CUDA kernels, without a GPU. Numba picks its target at import, hence the child processes."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra")


def test_each_kernel_compiles_to_ptx_for_each_target():
    output = subprocess.check_output([sys.executable, ROOT / "tests" / "cuda_ptx.py"], text=True)
    assert set(output.splitlines()) == {
        f"{kernel}_kernel sm_{target} True"
        for kernel in ("cells_over", "roi_rotate", "standardise", "greedy_ctc")
        for target in (75, 87, 90)
    }


def test_the_kernels_equal_their_references_in_the_simulator():
    command = [sys.executable, "-m", "pytest", "-q", "tests/cuda_simulated.py"]
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]
