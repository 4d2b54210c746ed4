import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile

import napari_meanshift as ms
from made_files import cut, moving_frames
from made_results import assert_same, blocks, dividing, of_each_method, tracked
from napari_meanshift.io.readers import result as result_reader

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.meanshift.tif"


def rewrite(path, name, change):
    """Append another archive, which is the one that a reader finds."""
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with path.open("ab") as file, zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for member, content in (members | {name: change(members.get(name))}).items():
            archive.writestr(member, content)
        archive.close()
        file.write(buffer.getvalue())


@pytest.mark.parametrize("method", ["palette", "regions", "track"])
def test_a_result_comes_back_whole_and_again_from_its_copy(path, method):
    result = of_each_method()[method]
    assert_same(loaded := ms.load(result.save(path)), result)
    assert_same(ms.load(loaded.save(path)), result)


@pytest.mark.parametrize("axes", ["YX", "ZYX", "XYT", "CYX", "YXZT", "TCZYX"])
@pytest.mark.parametrize("length", [1, 3])
def test_any_order_of_axes_comes_back(path, axes, length):
    shape = [{"Y": 12, "X": 14, "C": 2}.get(axis, length) for axis in axes]
    data = np.random.default_rng(0).integers(0, 3, shape, np.uint16) * 100
    result = ms.segment(data, ms.Palette(min_size=0), axes=axes)
    assert_same(ms.load(result.save(path)), result)


def test_colour_comes_back_with_its_centres(path):
    result = ms.segment(moving_frames(3), ms.Palette(), axes="TYXC")
    assert_same(ms.load(result.save(path)), result)


def test_an_empty_result_comes_back(path):
    result = ms.segment(blocks(), ms.Palette(), mask=np.zeros((40, 48)))
    assert_same(ms.load(result.save(path)), result)


def test_a_loaded_hierarchy_can_be_cut_and_measured(path):
    result = of_each_method()["regions"]
    loaded = ms.load(result.save(path))
    for count in (2, 7):
        assert_same(loaded.cut(count), result.cut(count))
    assert_same(ms.load(loaded.cut(2).save(path)).cut(7), result.cut(7))


def test_large_labels_stay_in_the_file(path, monkeypatch):
    monkeypatch.setattr(result_reader, "MAX_LOADED_BYTES", 100)
    result = of_each_method()["palette"]
    loaded = ms.load(result.save(path))
    assert not isinstance(loaded.labels, np.ndarray)
    assert_same(loaded, result)


def test_other_readers_see_calibrated_labels_and_nothing_else(path):
    result = of_each_method()["palette"]
    with tifffile.TiffFile(result.save(path)) as tiff:
        assert [series.axes for series in tiff.series] == ["TYX"]
        pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
    stated = ("PhysicalSizeX", "PhysicalSizeY", "TimeIncrement", "TimeIncrementUnit")
    assert [pixels[key] for key in stated] == [0.25, 0.5, 5, "min"]
    with PIL.Image.open(path) as picture:
        assert picture.n_frames == 3
        picture.seek(2)
        np.testing.assert_array_equal(picture, result.labels[2])
    assert ms.read(path).spacing == result.image.spacing


def test_edits_are_saved_and_measured_despite_a_cached_table(path):
    result = of_each_method()["palette"]
    before = result.table, result.tracks
    result.labels[1, :8] = 99
    loaded = ms.load(result.save(path))
    np.testing.assert_array_equal(loaded.labels, result.labels)
    np.testing.assert_array_equal(loaded.classes, result.classes)
    assert 99 not in before[1][:, 0]
    assert [99, 1, 3.5, 23.5] in loaded.tracks.tolist()
    row = loaded.table.query("label == 99").squeeze()
    assert row["mean_intensity"] == pytest.approx(blocks().data[1, :8].mean())


def test_without_the_input_only_reshaped_regions_lose_their_intensities(path):
    result = tracked()
    loaded = ms.load(result.save(path))
    loaded.labels[0, 10, 6] = 0
    loaded.labels[2][np.isin(loaded.labels[2], (3, 4))] = 50
    table = ms.load(loaded.save(path)).table.set_index(["frame", "label"])
    intensities = table.filter(like="_intensity")
    assert intensities.loc[0, 1].isna().all()
    assert intensities.drop((0, 1)).notna().all(axis=None)
    merged = result.image.data[2][loaded.labels[2] == 50]
    expected = [merged.mean(), merged.std(), merged.min(), merged.max(), merged.sum()]
    assert intensities.loc[2, 50].tolist() == pytest.approx(expected)
    assert ms.load(path, image=result.image).table["mean_intensity"].notna().all()
    with pytest.raises(ValueError, match="Pass the image that was segmented"):
        ms.load(path, image=np.zeros((4, 4)))


def test_labels_are_saved_although_their_input_has_gone(path, tmp_path):
    files = [tmp_path / f"t{time}.tif" for time in range(3)]
    for file, plane in zip(files, blocks().data, strict=True):
        tifffile.imwrite(file, plane)
    result = ms.segment(ms.read(files), ms.Palette())
    files[1].unlink()
    with pytest.warns(UserWarning, match="left empty"):
        table = ms.load(result.save(path)).table
    assert table["mean_intensity"].isna().equals(table["frame"] == 1)


def test_an_edit_drops_the_tree_that_would_undo_it(path):
    result = of_each_method()["regions"]
    result.labels[1, 0, 0] = 0
    loaded = ms.load(result.save(path))
    assert loaded.table["mean_intensity"].notna().all()
    with pytest.raises(ValueError, match="edited"):
        loaded.cut(2)


def test_an_erased_mother_leaves_the_lineage(path):
    result = tracked()
    assert result.lineage == {3: 1, 4: 1}
    result.labels[result.labels == 1] = 0
    loaded = ms.load(result.save(path))
    assert loaded.lineage == {}
    assert not loaded.table["parent"].any()


def test_a_later_version_is_refused_but_later_additions_are_not(path):
    result = tracked()
    rewrite(result.save(path), "meanshift.json", lambda old: json.dumps(json.loads(old) | {"a": 1}))
    rewrite(path, "more.npy", lambda _: b"new")
    assert_same(ms.load(path), result)
    rewrite(path, "meanshift.json", lambda _: '{"version": 2}')
    with pytest.raises(ms.ReadError, match=r"version 2, and this release reads up to 1\. Upgrade"):
        ms.load(path)


def test_objects_in_a_table_are_not_unpickled(path, monkeypatch):
    np.save(buffer := io.BytesIO(), np.array([{}]))
    rewrite(tracked().save(path), "found.npy", lambda _: buffer.getvalue())
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(ms.ReadError, match="damaged"):
        ms.load(path)


@pytest.mark.parametrize(("table", "column"), [("merges", "first"), ("leaf_runs", "length")])
def test_a_tree_that_points_outside_its_frame_is_refused(path, table, column):
    def spoil(content):
        rows = np.load(io.BytesIO(content))
        rows[column][0] = 10**6
        np.save(buffer := io.BytesIO(), rows)
        return buffer.getvalue()

    rewrite(of_each_method()["regions"].save(path), f"{table}.npy", spoil)
    with pytest.raises(ms.ReadError, match="damaged"):
        ms.load(path)


@pytest.mark.parametrize("kept", [0, 0.1, 0.6, 0.999])
def test_a_truncated_result_gets_one_line(path, kept):
    with pytest.raises(ms.ReadError, match=r"^\S+a\.meanshift\.tif .*truncated.*$"):
        ms.load(cut(tracked().save(path), kept))


class TestFilesOfVersion1:
    """These files must open in every release. Never write them again."""

    def test_palette(self):
        result = ms.load(SAVED / "v1_palette.meanshift.tif")
        assert (result.given.radius, result.given.bits) == (100, 6)
        assert result.image.spacing == {"T": 5, "Y": 0.5, "X": 0.25}
        assert result.image.units == {"T": "min", "Y": "um", "X": "um"}
        assert result.stats["min_size"] == [20, 20, 20]
        assert sorted(result.centers.query("frame == 0")["pixels"]) == [196, 196, 280, 1248]
        assert len(np.unique(result.classes)) == 4
        self.assert_measures_the_blocks(result, regions=4)

    def test_regions(self):
        result = ms.load(SAVED / "v1_regions.meanshift.tif")
        self.assert_measures_the_blocks(result, regions=4)
        self.assert_measures_the_blocks(result.cut(2), regions=2)

    def test_edited_classes(self):
        result = ms.load(SAVED / "v1_edited.meanshift.tif")
        assert (result.labels[1, :8] == 99).all()
        assert len(np.unique(result.classes[1, :8])) == 2

    def test_lineage(self):
        result = ms.load(SAVED / "v1_track.meanshift.tif")
        np.testing.assert_array_equal(result.labels > 0, dividing() > 0)
        assert result.lineage == {3: 1, 4: 1}
        assert result.table["mean_intensity"][0] == 20.5

    @staticmethod
    def assert_measures_the_blocks(result, regions):
        pixels = pd.Series(blocks().data[2].ravel()).groupby(result.labels[2].ravel())
        table = result.table.query("frame == 2")
        assert len(table) == regions
        np.testing.assert_allclose(table["mean_intensity"], pixels.mean())
        np.testing.assert_allclose(table["std_intensity"], pixels.std(ddof=0))
