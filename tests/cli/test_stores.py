"""The commands on data that goes into a store."""

import socket
from pathlib import Path

import numpy as np
import pytest
import tifffile
from distributed import LocalCluster
from typer.testing import CliRunner

import napari_meanshift as ms
from made_results import blocks, interrupted
from napari_meanshift.cli import app
from napari_meanshift.model.frames import FrameSource


@pytest.fixture(autouse=True)
def a_stack_in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", blocks(40).data, photometric="minisblack", metadata={"axes": "TYX"})


def run(words, code=0):
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output


def assert_holds(path, settings):
    np.testing.assert_array_equal(
        ms.load(path).labels, ms.segment(ms.read("a.tif"), settings).labels
    )


@pytest.mark.parametrize("flags", ["", "--skip-done", "--skip-done --overwrite"])
def test_a_rerun_resumes(flags):
    interrupted(ms.read("a.tif"), ms.Palette(), "b.ome.zarr")
    assert "Resuming" in run(f"palette a.tif -o b.ome.zarr {flags}")
    assert_holds("b.ome.zarr", ms.Palette())
    assert "is done" in run(f"palette a.tif -o b.ome.zarr {flags}")


def test_other_settings_need_overwrite():
    interrupted(ms.read("a.tif"), ms.Palette(), "b.ome.zarr")
    for kept in ("an unfinished run", "a finished result"):
        assert f"{kept} with" in run("regions a.tif -o b.ome.zarr", 1)
        run("palette a.tif -o b.ome.zarr")
    assert "--overwrite" in run("regions a.tif -o b.ome.zarr --skip-done", 1)
    run("regions a.tif -o b.ome.zarr --skip-done --overwrite")
    run("run b.ome.zarr a.tif -o c.ome.zarr")
    assert_holds("c.ome.zarr", ms.Regions())


def test_ctrl_c_says_how_to_resume(monkeypatch):
    read = FrameSource.read

    def until_late(self, time, box=None):
        if time == 30:
            raise KeyboardInterrupt
        return read(self, time, box)

    monkeypatch.setattr(FrameSource, "read", until_late)
    assert "Repeat the command to resume" in run("palette a.tif -o b.ome.zarr", 130)


def test_what_does_not_fit_goes_into_a_store_unless_a_format_is_asked_for(memory_of):
    memory_of(100_000)
    assert "would not fit in memory" in run("palette a.tif -o out/")
    assert_holds("out/a.ome.zarr", ms.Palette())
    assert "Skipped" in run("palette a.tif -o out/ --skip-done")
    run("palette a.tif -o out/ --format meanshift")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.meanshift.tif", "a.ome.zarr"]
    run("smooth a.tif -o smooth/")
    np.testing.assert_array_equal(ms.read("smooth/a.ome.zarr").data, ms.smooth(ms.read("a.tif")))


def test_a_chosen_store_never_replaces_the_input(memory_of):
    run("smooth a.tif -o a.ome.zarr")
    memory_of(100_000)
    assert "input" in run("smooth a.ome.zarr -o ./ --overwrite", 1)


def test_frames_that_a_format_cannot_take_are_refused_before_any_work(
    memory_of, tiles_of, monkeypatch
):
    tiles_of(512)
    memory_of(10_000)
    monkeypatch.setattr(FrameSource, "read", None)
    assert "--format ome-zarr" in run("regions a.tif -o b.ome.tif", 1)
    assert "Nor can it go in tiles" in run("track a.tif -o b.ome.zarr", 1)
    assert [path.name for path in Path().iterdir()] == ["a.tif"]


def test_a_scheduler_does_the_work():
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        flag = f"--scheduler {cluster.scheduler_address}"
        assert "only to an .ome.zarr" in run(f"palette a.tif -o b.csv {flag}", 2)
        assert not cluster.scheduler.n_tasks
        assert "on a cluster" in run(f"palette a.tif -o out/ {flag}")
        assert cluster.scheduler.n_tasks
    assert_holds("out/a.ome.zarr", ms.Palette())


@pytest.mark.parametrize("listens", [False, True])
def test_a_scheduler_that_does_not_answer(monkeypatch, listens):
    monkeypatch.setattr("napari_meanshift.cli.scheduler._CONNECT_SECONDS", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        output = run(f"palette a.tif -o b.ome.zarr --scheduler {address}", 2)
    assert f'No Dask scheduler answers at "{address}"' in output
    assert not Path("b.ome.zarr").exists()


def test_a_blank_address_is_refused():
    assert "needs an address" in run(["palette", "a.tif", "-o", "b.ome.zarr", "--scheduler", ""], 2)
