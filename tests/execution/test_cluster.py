import os
import platform
import signal
import time
from itertools import count
from unittest.mock import patch

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster

import napari_meanshift as ms
from napari_meanshift.api.batch import run_batch
from napari_meanshift.execution.cluster import Cluster
from napari_meanshift.io.store.folder import Draft
from napari_meanshift.samples import dividing_cells


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture(scope="module")
def cells():
    return np.ascontiguousarray(dividing_cells().data[:24, :120, :150])


def readers(cells, folder, pause=0.0):
    """Wrap the frames so that each process that reads one leaves a file."""

    class Witness:
        shape, dtype = cells.shape, cells.dtype

        def __getitem__(self, key):
            if key[1:] != (slice(0, 120), slice(0, 150)):  # which is only the first glance
                (folder / f"{os.getpid()}.pid").touch()
            time.sleep(pause)
            return cells[key]

    return Witness()


@pytest.mark.parametrize("method", [ms.Palette(), ms.Regions(), ms.Objects()], ids=repr)
def test_both_workers_share_a_time_lapse(client, cells, tmp_path, method):
    expected = ms.segment(cells, method, axes="TYX")
    result = ms.segment(readers(cells, tmp_path), method, axes="TYX", out=tmp_path / "a.ome.zarr")
    assert np.array_equal(result.labels, expected.labels)
    assert result.lineage == expected.lineage
    assert set(client.run(os.getpid).values()) <= {int(p.stem) for p in tmp_path.glob("*.pid")}


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="about glibc's allocator")
def test_workers_reuse_their_scratch_memory(client):
    def faults_of_scratch_array(_):
        import resource

        for _ in range(3):
            before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
            np.ones(3_000_000, np.uint8)  # too small for NumPy to ask for huge pages
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    (faults,) = Cluster(client, None, lambda: None).map(faults_of_scratch_array, [0], 1)
    assert faults < 100


def test_tiles_of_several_frames_are_shared_out(client, cells, tmp_path, tiles_of):
    settings, frames = ms.Smoothing(spatial_bandwidth=2), cells[:3]
    expected = ms.smooth(frames, settings, axes="TYX")
    tiles_of(1 << 14)
    flat = ms.smooth(readers(frames, tmp_path), settings, axes="TYX", out=tmp_path / "a.ome.zarr")
    assert np.array_equal(flat, expected)
    assert set(client.run(os.getpid).values()) <= {int(p.stem) for p in tmp_path.glob("*.pid")}


def test_objects_in_tiles_remember_the_last_frame_across_workers(client, cells, tmp_path, tiles_of):
    expected = ms.segment(cells[:4], ms.Objects(), axes="TYX").labels
    tiles_of(1 << 14)
    result = ms.segment(cells[:4], ms.Objects(), axes="TYX", out=tmp_path / "a.ome.zarr")
    assert expected.any()
    assert np.array_equal(result.labels, expected)


@pytest.mark.parametrize("persist", [False, True])
def test_a_dask_array_may_already_lie_on_the_cluster(client, cells, tmp_path, persist):
    lazy = da.from_array(cells, (5, 64, 64))
    lazy = lazy.persist() if persist else lazy
    result = ms.segment(lazy, ms.Palette(), axes="TYX", out=tmp_path / "a.ome.zarr")
    assert np.array_equal(result.labels, ms.segment(cells, ms.Palette(), axes="TYX").labels)


def test_workers_that_cannot_find_the_input_stop_the_run(client, cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    relative = zarr.create_array("input.zarr", data=cells)
    with pytest.raises(ValueError, match="absolute path"):
        ms.segment(relative, ms.Palette(), axes="TYX", out="a.ome.zarr")


def test_a_task_may_run_a_segmentation_of_its_own(client, cells, tmp_path):
    def task(name):
        return ms.segment(cells, ms.Palette(), axes="TYX", out=tmp_path / name).labels[:]

    first, second = client.gather(client.map(task, ["a.ome.zarr", "b.ome.zarr"]))
    assert np.array_equal(first, ms.segment(cells, ms.Palette(), axes="TYX").labels)
    assert np.array_equal(first, second)


def test_an_error_comes_back_and_the_run_resumes_without_the_cluster(cluster, cells, tmp_path):
    class Faulty:
        shape, dtype = cells.shape, cells.dtype

        def __getitem__(self, key):
            if key[0] == 14:
                raise OSError("unplugged")
            return cells[key]

    run = {"method": ms.Palette(), "axes": "TYX"}
    with Client(cluster) as client:
        with pytest.raises(OSError, match="unplugged"):
            ms.segment(Faulty(), out=tmp_path / "a.ome.zarr", **run)
        deadline = time.monotonic() + 60
        while any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values()):
            assert time.monotonic() < deadline, "a task still waits for the failed one"
            time.sleep(0.1)
    result = ms.segment(cells, out=tmp_path / "a.ome.zarr", **run)
    assert np.array_equal(result.labels, ms.segment(cells, **run).labels)


def test_the_labels_are_the_same_after_a_worker_is_killed(client, cells, tmp_path):
    victims = list(client.run(os.getpid).values())[:1]

    def progress(done, _total):
        if done >= 6 and victims:
            time.sleep(0.05)  # into its next task
            os.kill(victims.pop(), signal.SIGTERM)

    slow, store = readers(cells, tmp_path, pause=0.05), tmp_path / "a.ome.zarr"
    result = ms.segment(slow, ms.Palette(), axes="TYX", out=store, progress=progress)
    assert not victims
    assert np.array_equal(result.labels, ms.segment(cells, ms.Palette(), axes="TYX").labels)


def test_a_lost_scheduler_fails_the_input_in_a_sentence(cells, tmp_path):
    tifffile.imwrite(source := tmp_path / "cells.tif", cells, metadata={"axes": "TYX"})
    options = {"n_workers": 0, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as own, Client(own) as client:

        def restart_once_busy(*_):
            if client.futures and own.scheduler.tasks:
                client.restart()

        with patch.object(Cluster, "await_worker"):
            (outcome,) = run_batch(
                [source], tmp_path / "a.ome.zarr", ms.Palette(), progress=restart_once_busy
            )
    assert outcome.status == "failed"
    assert "Repeat the run to resume it" in outcome.message


def test_a_batch_uses_the_whole_cluster_however_small_this_machine_is(
    client, tmp_path, cells, monkeypatch
):
    seen, threads = [], Cluster.threads.fget
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    monkeypatch.setattr(Cluster, "threads", property(lambda c: seen.append(threads(c)) or seen[-1]))
    tifffile.imwrite(tmp_path / "a.tif", cells[:2], metadata={"axes": "TYX"})
    (outcome,) = run_batch([tmp_path / "a.tif"], tmp_path / "out", ms.Palette())
    assert (outcome.status, set(seen)) == ("done", {2})


def test_states_that_ran_ahead_on_other_input_are_not_resumed_from(
    cluster, cells, tmp_path, monkeypatch
):
    run, store = {"method": ms.Palette(), "axes": "TYX"}, tmp_path / "a.ome.zarr"

    commit = Draft.commit

    def commit_only_the_first(draft, times):
        if times.start == 0:
            commit(draft, times)

    def stop(done, _total):
        if done == 8:
            raise KeyboardInterrupt

    monkeypatch.setattr(Draft, "commit", commit_only_the_first)
    with pytest.raises(KeyboardInterrupt):
        ms.segment(cells[:8], out=store, progress=stop, **run)
    monkeypatch.undo()
    other = cells[:8].copy()
    other[1] //= 4

    class Late:
        shape, dtype = other.shape, other.dtype

        def __getitem__(self, key):
            time.sleep(3 * (key[0] == 1))  # longer than the next frame waits for a signal
            return other[key]

    with Client(cluster):
        ms.segment(Late(), out=store, **run)
    assert np.array_equal(
        ms.segment(other, out=store, **run).labels, ms.segment(other, **run).labels
    )


@pytest.mark.parametrize("pixels", [1 << 23, 1 << 14])
def test_a_worker_of_several_threads_may_join_late_in_this_process(
    cells, tmp_path, tiles_of, pixels
):
    tiles_of(pixels)
    expected = ms.segment(cells[:6], ms.Palette(), axes="TYX").labels
    options = {"n_workers": 0, "threads_per_worker": 3, "dashboard_address": None}
    options |= {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster):
        calls = count()
        result = ms.segment(
            da.from_array(cells[:6], (2, 64, 64)),
            ms.Palette(),
            axes="TYX",
            out=tmp_path / "a.ome.zarr",
            progress=lambda *_: next(calls) == 5 and cluster.scale(1),
        )
    assert np.array_equal(result.labels, expected)
