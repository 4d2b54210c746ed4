"""Kernels touch nothing outside their arrays, even with whole vectors.

Each array that Python passes is moved against a page that may not be touched, so a stray access
ends the test run with a segmentation fault, and pytest prints where.
"""

import ctypes
import mmap
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numba.extending import is_jitted

import napari_meanshift as ms
from cases import Case, cells, clouds

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
PAGE = mmap.PAGESIZE
WIDTHS = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 65, 251]


def fenced(array, at_end):
    room = -(-array.nbytes // PAGE) * PAGE
    pages = np.frombuffer(mmap.mmap(-1, room + 2 * PAGE), np.uint8)
    for start in (0, PAGE + room):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages.ctypes.data + start), PAGE, 0)
    start = PAGE + (room - array.nbytes) * at_end
    copy = pages[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    copy.flags.writeable = array.flags.writeable
    return copy


def call_fenced(kernel, at_end, called, *arguments):
    copies = {}

    def moved(value):
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(moved, value))
        if not (isinstance(value, np.ndarray) and value.flags.c_contiguous):
            return value
        if id(value) not in copies:
            copies[id(value)] = value, fenced(value, at_end)
        return copies[id(value)][1]

    called.add(kernel.py_func.__module__.rpartition(".")[2])
    result = kernel(*moved(arguments))
    for original, copy in copies.values():
        if original.flags.writeable:
            original[...] = copy
    return result


def fence_all_kernels(patch, at_end, called):
    """Do this once they are compiled, since Numba would not know their stand-ins."""
    for name, module in list(sys.modules.items()):
        if name.startswith("napari_meanshift."):
            for attribute, value in list(vars(module).items()):
                if is_jitted(value):
                    patch.setattr(module, attribute, partial(call_fenced, value, at_end, called))


@pytest.mark.parametrize(
    ("method", "settings", "vectorised"),
    [
        ("palette", None, {"center_search", "color_table", "runs"}),
        ("regions", None, {"clusters", "neighborhood", "runs"}),
        ("objects", ms.Objects(diameter=11, polarity="bright"), {"neighborhood", "fragments"}),
        ("smooth", None, {"first_sweep", "shift"}),
        ("smooth", ms.Smoothing(variant="fhms", spatial_bandwidth=3), {"blurring"}),
        *(
            ("smooth", ms.Smoothing(spatial_bandwidth=reach, max_iterations=4), {"shift"})
            for reach in (0.5, 1, 4, 8.5)
        ),
    ],
)
def test_at_every_width(method, settings, vectorised, monkeypatch):
    called = set()
    for seed, width in enumerate(WIDTHS):
        shape = (3 if seed % 4 > 1 else 1, (1, 14, 19)[seed % 3], width)
        case = Case.of(method, seed, cells if method == "objects" else clouds, shape).unmasked()
        case = case._replace(settings=settings or case.settings)
        expected = case.pixels()
        for at_end in (False, True):
            with monkeypatch.context() as patch:
                fence_all_kernels(patch, at_end, called)
                np.testing.assert_array_equal(case.pixels(), expected)
    assert called >= vectorised


@pytest.mark.parametrize(("at_end", "step"), [(True, 12), (False, -1)])
def test_the_fence_stops_a_stray_byte(at_end, step):
    code = (
        "import ctypes, resource, numpy; from test_fenced import fenced\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        f"array = fenced(numpy.zeros(3, 'f4'), {at_end})\n"
        f"ctypes.string_at(array.ctypes.data + {step}, 1)"
    )
    here = Path(__file__).parent
    path = f"import sys; sys.path += {[str(here), str(here.parent)]}\n"
    assert subprocess.run([sys.executable, "-c", path + code], check=False).returncode < 0
