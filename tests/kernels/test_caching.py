"""Compiled kernels are cached, but never past a change to anything that went into them."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from napari_meanshift.kernels import jit
from napari_meanshift.kernels.runs import paint_runs

KERNELS = Path(jit.__file__).parent
SOURCES = {
    "model/constants.py": "OFFSET = 1",
    "kernels/callee.py": """
from napari_meanshift.kernels.jit import inline
from napari_meanshift.model.constants import OFFSET
@inline
def shifted(x): return x + OFFSET
""",
    "kernels/caller.py": """
from napari_meanshift.kernels.callee import shifted
from napari_meanshift.kernels.jit import kernel
@kernel
def doubled(x): return 2 * shifted(x)
""",
}


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "napari_meanshift"
    shutil.copytree(KERNELS.parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    return folder


def value_and_cache_hits(package, **variables):
    code = (
        "from napari_meanshift.kernels.caller import doubled\n"
        "print(doubled(10), sum(doubled.stats.cache_hits.values()))"
    )
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    printed = subprocess.check_output(
        [sys.executable, "-B", "-c", code], cwd=package.parent, env=inherited | variables
    )
    return tuple(map(int, printed.split()))


def test_a_changed_callee_or_constant_is_compiled_anew(package):
    assert value_and_cache_hits(package) == (22, 0)
    assert value_and_cache_hits(package) == (22, 1)
    (package / "model/constants.py").write_text("OFFSET = 2")
    assert value_and_cache_hits(package) == (24, 0)
    (package / "kernels/callee.py").write_text(SOURCES["kernels/callee.py"].replace("+", "*"))
    assert value_and_cache_hits(package) == (40, 0)


def test_kernels_run_where_no_cache_can_be_written(package):
    (blocked := package / "kernels/__pycache__").touch()  # a file stops even the superuser
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocked))
    assert value_and_cache_hits(package, **homes) == (22, 0)


@pytest.mark.parametrize("source", sorted(KERNELS.glob("*.py")), ids=lambda path: path.stem)
def test_kernels_import_from_the_package_only_in_the_way_that_the_cache_follows(source):
    for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            assert "napari_meanshift" not in ast.unparse(node)
        elif isinstance(node, ast.ImportFrom) and (node.level or "napari_meanshift" in node.module):
            assert (node.level, node.col_offset) == (0, 0)
            assert KERNELS.parents[1].joinpath(node.module.replace(".", "/") + ".py").is_file()


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="NUMBA_BOUNDSCHECK is not set")
def test_a_bounds_checked_run_uses_no_unchecked_kernel():
    ends, regions = np.array([[4], [1]], np.uint32)
    with pytest.raises(IndexError):
        paint_runs(ends, regions, np.zeros(2, np.int32)[:1], np.zeros(4, np.int32))
