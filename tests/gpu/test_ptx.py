import json
import os
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def kernels():
    if not find_spec("numba_cuda"):
        pytest.skip("needs the cuda extra")
    script = Path(__file__).with_name("compile_kernels.py")
    real = os.environ | {"NUMBA_ENABLE_CUDASIM": "0"}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=real)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) or pytest.skip("needs a CUDA toolkit")


def test_every_kernel_compiles(kernels):
    names = Counter(name for name, ptx in kernels if ".entry" in ptx)
    assert names == {"_clear": 1, "_prepare": 1, "_load": 3, "_sweep": 3, "_unload": 3}


@pytest.mark.parametrize("slow", [".f64", ".local", "call"])
def test_the_sweeps_stay_in_float32_registers(kernels, slow):
    assert not any(slow in ptx for name, ptx in kernels if name == "_sweep")
