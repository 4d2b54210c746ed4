"""Stores, opened again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import napari_meanshift as ms
from made_results import assert_same, blocks, dividing, interrupted
from napari_meanshift.io.store.records import StoredRecords

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.ome.zarr"


@pytest.mark.parametrize(
    "method", [ms.Palette(radius=100), ms.Regions(n_regions=4), ms.Objects(diameter=16)], ids=repr
)
def test_a_moved_store_loads_as_the_result_in_memory(path, method):
    image = ms.Image(blocks().data.transpose(1, 0, 2), "YTX", blocks().spacing, blocks().units)
    ms.segment(image, method, out=path)
    moved = shutil.move(path, path.with_name("b.ome.zarr"))
    expected = ms.segment(image, method)
    assert_same(ms.load(moved, image=image), expected)
    geometry = [name for name in expected.table if not name.endswith("_intensity")]
    pd.testing.assert_frame_equal(ms.load(moved).table, expected.table[geometry])
    assert ms.load_settings(moved).settings == method


def test_tracks_and_lineage_come_without_reading_the_labels(path):
    expected = ms.track(dividing(), frames=range(1, 4))
    ms.track(dividing(), frames=range(1, 4), out=path)
    shutil.rmtree(path / "0" / "c")
    loaded = ms.load(path)
    assert loaded.lineage == expected.lineage != {}
    np.testing.assert_array_equal(loaded.tracks, expected.tracks)


def test_a_loaded_store_can_be_cut_but_not_edited_or_overwritten(path):
    ms.segment(blocks(), ms.Regions(), out=path)
    loaded = ms.load(path, image=blocks())
    np.testing.assert_array_equal(
        loaded.cut(2).labels, ms.segment(blocks(), ms.Regions(n_regions=2)).labels
    )
    with pytest.raises(ValueError, match="read-only"):
        ms.Corrections(loaded)
    with pytest.raises(ms.WriteError, match="input"):
        loaded.save(path)


@pytest.mark.parametrize("opening", [ms.read, ms.load])
def test_an_unfinished_store_says_how_to_resume(path, opening):
    with pytest.raises(ms.ReadError, match=r"is unfinished.*repeat the same"):
        opening(interrupted(blocks(40), ms.Palette(), path))


def test_what_is_no_whole_result_is_refused(path):
    ms.smooth(blocks(), out=path)
    with pytest.raises(ms.ReadError, match="smoothed image"):
        ms.load(path)
    with pytest.raises(ms.ReadError, match="holds no result"):
        ms.load(path.parent)
    ms.segment(blocks(), ms.Palette(), out=path, overwrite=True)
    shutil.rmtree(path / "0")
    with pytest.raises(ms.ReadError, match=r"a\.ome\.zarr"):
        ms.load(path)


@pytest.mark.parametrize("name", ["a.csv", "a.tracks.csv"])
def test_tables_of_frames_that_do_not_fit_are_saved_in_tiles(tmp_path, tiles_of, memory_of, name):
    result = ms.track(dividing(), image=dividing() * 10.0 + np.arange(40))
    expected = pd.read_csv(result.save(tmp_path / name))
    tiles_of(64)
    memory_of(1000)
    pd.testing.assert_frame_equal(pd.read_csv(result.save(tmp_path / name)), expected)
    with pytest.raises(ValueError, match=r"whole time point.*\.csv"):
        result.save(tmp_path / "a.tif")
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_a_lost_chunk_is_named_and_not_read_as_background(path):
    result = ms.segment(blocks(), ms.Palette(), out=path)
    (path / "0/c/1/0/0").unlink()
    for labels in (result.labels, ms.load(path).classes, ms.read(path).data):
        assert np.asarray(labels[0]).all()
        with pytest.raises(ms.ReadError, match='damaged: its chunk "0/c/1/0/0" is missing'):
            np.asarray(labels[1])


def test_saving_a_store_reads_its_records_as_it_goes(path, monkeypatch):
    result = ms.segment(blocks(6), ms.Regions(), out=path)
    read, furthest, tree = [], {}, StoredRecords._tree

    def noted(self, shelf, about, arrays):
        read.append(about["frame"])
        return tree(self, shelf, about, arrays)

    monkeypatch.setattr(StoredRecords, "_tree", noted)
    result.save(
        path.with_name("a.tif"), progress=lambda done, _: furthest.update({done: max(read)})
    )
    assert furthest[2] == 2


class TestStoresOfVersion1:
    """These stores must open in every release. Never write them again."""

    def test_palette(self):
        result = ms.load(SAVED / "v1_palette.ome.zarr", image=blocks(2))
        assert (result.given.radius, result.given.bits) == (100, 6)
        assert result.image.spacing == {"T": 5, "Y": 0.5, "X": 0.25}
        assert result.stats["min_size"] == [20, 20]
        assert sorted(result.centers.query("frame == 1")["pixels"]) == [196, 196, 280, 1248]
        assert len(np.unique(np.asarray(result.classes))) == 4
        self.assert_holds_the_blocks(result)

    def test_hierarchy(self):
        result = ms.load(SAVED / "v1_regions.ome.zarr", image=blocks(2))
        self.assert_holds_the_blocks(result)
        self.assert_holds_the_blocks(result.cut(4))
        assert [len(np.unique(frame)) for frame in result.cut(2).labels] == [2, 2]
        np.testing.assert_array_equal(ms.read(result.store).data, result.labels)

    @staticmethod
    def assert_holds_the_blocks(result):
        table = result.table.sort_values(["mean_intensity"])
        np.testing.assert_allclose(
            table["mean_intensity"], np.repeat([110, 510, 910, 1410], 2), atol=30
        )
        moving = table["label"].iloc[4]
        np.testing.assert_allclose(
            result.tracks[result.tracks[:, 0] == moving, 1:],
            [[0, 10.5, 10.5], [1, 10.5, 11.5]],
            atol=0.3,
        )
