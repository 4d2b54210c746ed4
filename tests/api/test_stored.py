import json
import os
import pickle
import shutil
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import zarr
from skimage import data as photographs

import napari_meanshift as ms
from napari_meanshift.io.store.shelf import DiskShelf
from napari_meanshift.samples import dividing_cells

METHODS = [ms.Palette(), ms.Regions(), ms.Regions(grouping="components"), ms.Objects()]


@pytest.fixture(scope="module")
def cells():
    return np.ascontiguousarray(dividing_cells().data[::3, :120, :150][:8])


@pytest.fixture
def store(tmp_path):
    return tmp_path / "my labels.ome.zarr"


def equal(first, second):
    return np.array_equal(np.asarray(first), np.asarray(second))


class Stop(Exception):  # noqa: N818
    pass


def stop_at(frames):
    def progress(done, _total):
        if done >= frames:
            raise Stop

    return progress


def interrupted(data, method, store, **options):
    with pytest.raises(Stop):
        ms.segment(data, method, axes="TYX", out=store, progress=stop_at(3), **options)


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.parametrize("chunks", [(1, -1, -1), (3, 50, 41)])
def test_a_stored_result_is_the_one_in_memory(cells, store, method, chunks):
    expected = ms.segment(cells, method, axes="TYX")
    result = ms.segment(da.from_array(cells, chunks), method, axes="TYX", out=store)
    assert equal(result.labels, expected.labels)
    assert equal(result.classes, expected.classes)
    assert (result.settings, result.stats) == (expected.settings, expected.stats)
    assert result.lineage == expected.lineage
    assert result.table.equals(expected.table)
    assert expected.centers is None or result.centers.equals(expected.centers)


def test_any_axis_order_some_frames_and_a_mask(cells, store):
    data, mask = cells.transpose(2, 0, 1), np.random.default_rng(0).random((150, 120)) < 0.9
    options = {"axes": "XTY", "mask": mask, "frames": range(2, 7)}
    expected = ms.segment(data, ms.Palette(), **options)
    result = ms.segment(zarr.array(data, chunks=(64, 3, 64)), ms.Palette(), out=store, **options)
    assert equal(result.labels, expected.labels)
    assert equal(result.classes, expected.classes)
    assert result.first_frame == 2
    assert ms.read(store).axes == "TYX"


def test_a_chunk_of_many_frames_is_decoded_once(cells, store):
    decoded = []
    lazy = da.from_array(cells, (4, -1, -1)).map_blocks(
        lambda block: decoded.append(block.size) or block, meta=cells[:0]
    )
    ms.segment(lazy, ms.Palette(), axes="TYX")
    assert sum(decoded) == cells.size


@pytest.mark.parametrize("pixels", [1 << 23, 1 << 14])
def test_smooth_writes_a_pyramid_of_the_same_values(tiles_of, store, pixels):
    photograph, settings = photographs.astronaut()[:131, :301], ms.Smoothing(spatial_bandwidth=2)
    expected = ms.smooth(photograph, settings, spacing={"X": "2 um", "Y": "2 um"})
    tiles_of(pixels)
    lazy = da.from_array(photograph, (50, 77, 1))
    flat = ms.smooth(lazy, settings, spacing={"X": "2 um", "Y": "2 um"}, out=store)
    assert equal(flat, expected)
    group = zarr.open(store, mode="r")
    assert equal(group["1"], expected[::2, ::2].transpose(2, 0, 1))
    levels = group.attrs["ome"]["multiscales"][0]["datasets"]
    assert [level["coordinateTransformations"][0]["scale"] for level in levels] == [
        [1, 2, 2],
        [1, 4, 4],
    ]
    assert sorted(path.name for path in store.iterdir()) == ["0", "1", "meanshift", "zarr.json"]


def test_a_stored_hierarchy_is_cut_into_memory_or_another_store(cells, store):
    expected = ms.segment(cells, ms.Regions(n_regions=7), axes="TYX").labels
    result = ms.segment(cells, ms.Regions(), axes="TYX", out=store)
    assert equal(result.cut(7).labels, expected)
    other = result.cut(20, out=store.with_name("other.ome.zarr"))
    with pytest.raises(ms.WriteError, match="never overwritten"):
        result.cut(7, out=store, overwrite=True)
    shutil.rmtree(store)
    assert equal(other.cut(7).labels, expected)


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.parametrize("workers", [1, 3])
def test_an_interrupted_run_resumes_even_after_a_move(cells, store, method, workers):
    expected, seen = ms.segment(cells, method, axes="TYX"), []
    interrupted(cells, method, store, workers=workers)
    store = store.rename(store.with_name("moved.ome.zarr"))
    (first_chunk,) = store.glob("unfinished-*/0/c/0/0/0")
    written = first_chunk.stat().st_mtime_ns
    result = ms.segment(cells, method, axes="TYX", out=store, progress=lambda n, _: seen.append(n))
    assert equal(result.labels, expected.labels)
    assert result.lineage == expected.lineage
    assert sorted(set(seen) - {0}) == [3, 4, 5, 6, 7, 8]
    assert (store / "0/c/0/0/0").stat().st_mtime_ns == written


def test_a_large_frame_resumes_from_its_finished_tiles(tiles_of, monkeypatch, store):
    from napari_meanshift.methods.smoothing.tiles import TiledFilter

    picture, settings = photographs.camera()[:64, :512], ms.Smoothing(spatial_bandwidth=2)
    expected, boxes, features = ms.smooth(picture, settings), [], TiledFilter.features

    def counted(self, box, team):
        boxes.append(box)
        if len(boxes) == 6:
            raise Stop
        return features(self, box, team)

    tiles_of(64 * 64)
    monkeypatch.setattr(TiledFilter, "features", counted)
    with pytest.raises(Stop):
        ms.smooth(picture, settings, out=store, workers=1)
    other = picture.copy()
    other[-1, 0] += 1
    with pytest.raises(ms.WriteError, match="other input"):
        ms.smooth(other, settings, out=store)
    assert equal(ms.smooth(picture, settings, out=store), expected)
    assert len(boxes) == 8 + 1


def test_an_unfinished_store_is_no_image(cells, store):
    interrupted(cells, ms.Palette(), store)
    group = zarr.open(store, mode="r")
    assert "ome" not in group.attrs
    assert "0" not in group
    assert group.attrs["meanshift"]["finished"] is False


def one_pixel_changed(cells, time):
    other = cells.copy()
    other[time, 5, 5] += 1
    return other


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: {"method": ms.Palette(bits=5)}, r"other settings \(bits was 6, and is now 5\)"),
        (lambda c: {"method": ms.Objects()}, "another method"),
        (lambda c: {"data": one_pixel_changed(c, 1)}, "other input"),
        (lambda c: {"data": one_pixel_changed(c, -1)}, "other input"),
        (lambda c: {"data": c[:-1]}, "shape was"),
        (lambda c: {"mask": one_pixel_changed(np.full(c.shape, -1), 2)}, "another mask"),
        (lambda c: {"spacing": {"Y": 2, "X": 1}}, "spacing"),
    ],
)
def test_another_run_is_refused_and_nothing_is_lost(cells, store, finished, change, cause):
    run = {"data": cells, "method": ms.Palette(), "axes": "TYX", "out": store}
    ms.segment(**run) if finished else interrupted(cells, ms.Palette(), store)
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*")}
    with pytest.raises(ms.WriteError, match=cause):
        ms.segment(**run | change(cells))
    assert {path: path.stat().st_mtime_ns for path in store.rglob("*")} == before
    assert equal(ms.segment(**run).labels, ms.segment(**run | {"out": None}).labels)
    other = run | change(cells)
    assert equal(
        ms.segment(**other, overwrite=True).labels, ms.segment(**other | {"out": None}).labels
    )


def test_another_release_does_not_resume(cells, store, monkeypatch):
    interrupted(cells, ms.Palette(), store)
    monkeypatch.setattr("napari_meanshift.api.resuming._code", lambda: "newer")
    with pytest.raises(ms.WriteError, match="another release"):
        ms.segment(cells, ms.Palette(), axes="TYX", out=store)


def test_a_run_that_finished_nothing_does_not_block_the_next(cells, store):
    with pytest.raises(Stop):
        ms.segment(cells, ms.Palette(), axes="TYX", out=store, progress=stop_at(0))
    assert ms.segment(cells, ms.Palette(bits=5), axes="TYX", out=store).given.bits == 5


def test_a_run_that_stopped_while_finishing_is_finished(cells, store):
    with pytest.raises(Stop):
        ms.segment(cells, ms.Palette(), axes="TYX", out=store, progress=stop_at(8))
    next(store.glob("unfinished-*/0")).rename(store / "0")
    result = ms.segment(cells, ms.Palette(), axes="TYX", out=store)
    assert equal(result.labels, ms.segment(cells, ms.Palette(), axes="TYX").labels)


def test_raw_data_and_other_files_are_never_replaced(cells, store, tmp_path):
    raw = zarr.create_array(store, data=cells)
    with pytest.raises(ms.WriteError):
        ms.segment(da.from_zarr(raw), ms.Palette(), axes="TYX", out=store, overwrite=True)
    group = zarr.create_group(tmp_path / "raw.zarr")
    level = group.create_array("0", data=cells)
    with pytest.raises(ms.WriteError, match="holds an input"):
        ms.segment(level, ms.Palette(), axes="TYX", out=tmp_path / "raw.zarr", overwrite=True)
    with pytest.raises(ms.WriteError, match="holds an image"):
        ms.segment(cells, ms.Palette(), axes="TYX", out=tmp_path / "raw.zarr", overwrite=True)
    assert equal(raw, cells)
    assert equal(level, cells)


@pytest.mark.parametrize(
    "view",
    [
        lambda path: da.from_zarr(str(path / "0"))[:, ::-1] + 1,
        lambda path: da.from_zarr(path, "0", inline_array=True),
        lambda path: da.from_array(zarr.open(path, mode="r")["0"]).rechunk(64),
        lambda path: da.from_array(ms.read(path).data),
        lambda path: ms.load(path).classes,
    ],
)
def test_a_store_is_not_replaced_by_what_is_read_from_it(cells, store, view):
    labels = ms.segment(cells, ms.Palette(), axes="TYX", out=store).labels[:]
    run = {"method": ms.Palette(), "axes": "TYX", "out": store, "overwrite": True}
    for given in ({"data": view(store)}, {"data": cells, "mask": view(store)}):
        for frames in (None, range(2)):
            with pytest.raises(ms.WriteError, match="holds an input"):
                ms.segment(**run, **given, frames=frames)
    assert equal(ms.load(store).labels, labels)


def test_dask_tells_a_store_from_the_one_that_it_replaced(cells, store):
    run = {"axes": "TYX", "out": store, "overwrite": True}
    names = {
        ms.smooth(data.transpose(0, 2, 1), **run | {"axes": "TXY"}).name
        for data in (cells[:1], cells[1:2])
    }
    assert len(names) == 2


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_run_is_kept_out_of_a_store_that_is_being_written(cells, store, overwrite):
    run, tried = {"data": cells, "method": ms.Palette(), "axes": "TYX"}, set()

    def intrude(done, _total):
        with pytest.raises(ms.WriteError, match="Another run is writing"):
            ms.segment(**run, out=store, overwrite=overwrite)
        tried.add(done)

    assert equal(ms.segment(**run, out=store, progress=intrude).labels, ms.segment(**run).labels)
    assert tried == set(range(9))
    assert list(store.parent.iterdir()) == [store]


def test_a_store_cannot_be_made_below_a_file(cells, store):
    store.touch()
    with pytest.raises(ms.WriteError, match="cannot be written"):
        ms.segment(cells, ms.Palette(), axes="TYX", out=store / "a.ome.zarr")


@contextmanager
def files_of_at_most(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_value_that_does_not_fit_on_the_disk_is_not_shelved(tmp_path):
    with files_of_at_most(1000), pytest.raises(OSError, match="too large"):
        DiskShelf(tmp_path, "shelf").put("values", 0, np.ones(300))
    assert not any((tmp_path / "shelf").iterdir())


def test_a_run_that_filled_the_disk_says_so_and_resumes(cells, store):
    run = {"data": cells, "method": ms.Regions(), "axes": "TYX"}
    expected = ms.segment(**run)
    interrupted(cells, ms.Regions(), store)
    with files_of_at_most(1000), pytest.raises(ms.WriteError, match="Make room"):
        ms.segment(**run, out=store)
    assert equal(ms.segment(**run, out=store).cut(5).labels, expected.cut(5).labels)


def test_a_kill_at_any_change_of_the_folder_is_resumed(tiles_of, monkeypatch, store):
    """A copy of the folder before a file is renamed or deleted is what a kill there leaves."""
    frames = np.random.default_rng(0).integers(2, size=(2, 2, 4)).repeat(8, 1).repeat(8, 2) * 100
    run = {"data": frames.astype(np.uint8), "method": ms.Palette(), "axes": "TYX", "workers": 1}
    tiles_of(256)
    expected, copies = ms.segment(**run).labels, []

    def copying(change):
        def changed(*arguments, **options):
            if store.exists():
                copies.append(shutil.copytree(store, store.with_name(f"{len(copies)}.ome.zarr")))
            return change(*arguments, **options)

        return changed

    with monkeypatch.context() as patch:
        for owner, name in ((Path, "replace"), (Path, "rename"), (os, "rmdir")):
            patch.setattr(owner, name, copying(getattr(owner, name)))
        ms.segment(**run, out=store)
    assert len(copies) > 30
    for copy in copies:
        assert equal(ms.segment(**run, out=copy).labels, expected)


@pytest.mark.parametrize(
    ("out", "cause"), [("a.tif", "must end in"), ("s3://b/a.zarr", "is a URL")]
)
def test_only_a_zarr_folder_is_a_store(cells, out, cause):
    with pytest.raises(ms.WriteError, match=cause):
        ms.segment(cells, ms.Palette(), axes="TYX", out=out)


def test_what_cannot_be_exact_in_tiles_is_refused(tiles_of, cells, store):
    tiles_of(4096)
    with pytest.raises(ValueError, match=r'fhms.*Use "cms" or "cmms"'):
        ms.smooth(cells[0], ms.Smoothing(variant="fhms"), out=store)
    assert not store.exists()


def test_damaged_leaves_are_refused(cells, store):
    result = ms.segment(cells[0], ms.Regions(), out=store)
    (path,) = store.glob("meanshift/0/leaves*.npy")
    np.save(path, np.load(path) * np.uint32(2))
    with pytest.raises(ms.ReadError, match="damaged"):
        result.cut(5)


def test_a_later_format_is_refused(cells, store):
    ms.segment(cells, ms.Palette(), axes="TYX", out=store)
    document = json.loads((store / "zarr.json").read_text())
    document["attributes"]["meanshift"]["version"] = 2
    (store / "zarr.json").write_text(json.dumps(document))
    with pytest.raises(ms.ReadError, match="format version 2"):
        ms.segment(cells, ms.Palette(), axes="TYX", out=store)


@pytest.mark.parametrize("value", [print, shutil.rmtree, ms.segment, ms.Segmentation])
def test_a_shelf_yields_data_and_never_code(tmp_path, value):
    shelf = DiskShelf(tmp_path, "shelf")
    shelf.put("state", 0, [value])
    with pytest.raises(pickle.UnpicklingError):
        shelf.get("state", 0)


@pytest.mark.parametrize("method", [*METHODS, ms.Smoothing(spatial_bandwidth=2)], ids=repr)
def test_progress_moves_within_a_large_frame(cells, store, tiles_of, method):
    tiles_of(1 << 13)
    reports, run = [], ms.smooth if type(method) is ms.Smoothing else ms.segment
    run(cells[:2], method, axes="TYX", out=store, workers=1, progress=lambda *r: reports.append(r))
    done = [done for done, _ in reports]
    assert done == sorted(done)
    assert (reports[0], reports[-1]) == ((0, 2), (2, 2))
    assert 1 in done
    for frame in range(2):
        assert any(0.4 < share - frame < 1 for share in done)
