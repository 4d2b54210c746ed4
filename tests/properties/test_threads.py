"""Runs share a process with each other and with napari, and Ctrl-C ends them."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numba
import numpy as np
import pytest
import tifffile

import napari_meanshift as ms
from cases import METHODS, Case
from napari_meanshift.execution import team
from napari_meanshift.kernels import jit
from napari_meanshift.methods.palette import outlines
from napari_meanshift.methods.regions import grouping
from napari_meanshift.methods.smoothing import blurring

PATIENCE = 120  # seconds, after which a test counts as hung
with_signals = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def test_runs_at_once_beside_a_parallel_kernel_give_what_they_give_alone():
    @numba.njit(parallel=True)  # as napari has one to colour labels
    def draw(pixels):
        for i in numba.prange(len(pixels)):
            pixels[i] += 1

    draw(screen := np.zeros(1000))
    cases = [Case.of(method, seed) for seed in range(4) for method in METHODS] * 2
    with ThreadPoolExecutor(8) as pool:
        runs = [pool.submit(case.pixels, workers=3) for case in cases]
        for case, run in zip(cases, runs, strict=True):
            draw(screen)
            np.testing.assert_array_equal(run.result(), case.pixels())


@pytest.fixture
def uncached(tmp_path, monkeypatch):
    """Give `kernel`, with an empty cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "_digest", lambda _: "")
    return jit.kernel


def test_threads_may_compile_one_kernel_at_once(uncached):
    @uncached
    def total(values):
        return values.sum()

    arrays = [np.ones(5, dtype) for dtype in ("u1", "f4")] * 4
    with ThreadPoolExecutor(len(arrays)) as pool:
        assert list(pool.map(total, arrays)) == [5] * len(arrays)
    assert len(total.signatures) == 2


@pytest.fixture
def stuck():
    """Give a call that presses Ctrl-C, and returns only when the test is over."""
    is_over, once, returned = threading.Event(), threading.Lock(), []

    def call(*_):
        if once.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        if threading.current_thread() is not threading.main_thread():  # there, a kernel is deaf
            is_over.wait(PATIENCE)
        returned.append(True)
        raise SystemError

    def deaf(*arguments):
        try:
            call(*arguments)
        except KeyboardInterrupt:
            pytest.fail("The long call ran in the thread that has to hear Ctrl-C.")

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield deaf
    signal.signal(signal.SIGINT, handler)
    assert not returned
    is_over.set()


@with_signals
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("out", [None, "a.ome.zarr"])
@pytest.mark.parametrize(
    ("settings", "module", "name", "tile"),
    [
        (ms.Palette(), outlines, "dissolve_small_regions", 10**6),
        (ms.Palette(), outlines, "dissolve_small_regions", 512),
        (ms.Regions(grouping="adaptive"), grouping, "label_adaptively", 10**6),
        (ms.Smoothing(variant="fhms"), blurring, "sort_by_pixel", 10**6),
    ],
)
def test_ctrl_c_waits_for_no_long_call(
    settings, module, name, tile, out, workers, stuck, tiles_of, monkeypatch, tmp_path
):
    tiles_of(tile)
    monkeypatch.setattr(team, "_QUICK_PIXELS", 0)
    monkeypatch.setattr(module, name, stuck)
    case = Case.of("palette", 1)._replace(settings=settings)
    with pytest.raises(KeyboardInterrupt):
        case.run(workers=workers, out=out and tmp_path / out)


@with_signals
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_does_not_wait_for_the_compiler(workers, stuck, uncached, monkeypatch):
    case = Case.of("palette", 1)
    case.run()
    with monkeypatch.context() as patch:
        patch.setattr(numba.core.dispatcher.Dispatcher, "compile", stuck)
        never_compiled = uncached(lambda padded, grid: None)
    monkeypatch.setattr(outlines, "encode_runs", never_compiled)
    with pytest.raises(KeyboardInterrupt):
        case.run(workers=workers)


@pytest.mark.parametrize("method", METHODS)
def test_working_aside_changes_nothing(method, monkeypatch):
    case, reporters = Case.of(method, 1), set()
    expected = case.pixels()
    monkeypatch.setattr(team, "_QUICK_PIXELS", 0)
    for workers in (1, 2, 5):
        found = case.pixels(
            workers=workers, progress=lambda *_: reporters.add(threading.current_thread())
        )
        np.testing.assert_array_equal(found, expected)
    assert reporters == {threading.current_thread()}


@with_signals
@pytest.mark.parametrize("variant", ["cms", "cmms", "fhms"])
def test_ctrl_c_ends_a_command_that_would_take_hours(variant, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.random.default_rng(0).random((1200, 1200), np.float32))
    announcing = """
import signal
from napari_meanshift.cli import app
from napari_meanshift.methods.smoothing import backends
def run_filter(*arguments, run=backends.run_filter):
    print(flush=True)
    return run(*arguments)
backends.run_filter = run_filter
signal.signal(signal.SIGINT, signal.default_int_handler)
app()
"""
    flags = f"--variant {variant} --spatial-bandwidth 100 --max-iterations 1000 --tolerance 0"
    command = [sys.executable, "-c", announcing, "smooth", "a.tif", "-o", "b.tif", *flags.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.5)
            child.send_signal(signal.SIGINT)
            assert child.wait(PATIENCE) == 130
        finally:
            child.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


def test_many_parts_take_few_submissions_in_which_ctrl_c_could_leak_a_lock():
    with team.Team(3, ms.Image(np.zeros((2, 2))), 1) as crew:
        crew._pool = mock.Mock(wraps=crew._pool)
        assert crew.map(abs, range(0, -999, -1)) == list(range(999))
        assert crew._pool.submit.call_count <= 3
