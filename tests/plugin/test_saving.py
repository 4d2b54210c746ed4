import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers import Labels, Tracks
from npe2 import PluginManifest

import napari_meanshift as ms
from made_results import assert_same, blocks, dividing, tracked
from napari_meanshift.plugin.layers import PREVIEW_KEY


@pytest.fixture
def model(npe2pm):
    for name in ("napari-meanshift", "napari"):
        npe2pm.register(PluginManifest.from_distribution(name))
    return ViewerModel()


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "a.meanshift.tif")


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("shear", [[0, 0, 0.25], [[1, 0, 0], [0, 1, 0], [0, 0.25, 1]]])
def test_a_saved_layer_opens_as_the_whole_result_in_its_place(model, path, flip, shear):
    result = tracked()
    labels, *_ = ms.add_layers(model, result)
    labels.scale, labels.shear = labels.scale * (1, flip, 1), shear
    labels.translate, labels.affine = (0, 3, 4), np.diag([1, 2, 1, 1])
    labels.save(path)
    assert_same(ms.load(path), result)
    opened, tracks = model.open(path, plugin="napari-meanshift")
    assert_same(opened.metadata["meanshift"], result)
    assert opened.units == labels.units
    assert opened.data_to_world((1, 2, 3)) == labels.data_to_world((1, 2, 3))
    assert tracks.data_to_world((1, 2, 3)) == labels.data_to_world((1, 2, 3))
    assert tracks.graph == {3: [1], 4: [1]}


@pytest.mark.parametrize("settings", [ms.Tracking(), ms.Palette()])
def test_a_range_of_frames_opens_at_its_own_time(model, path, settings):
    result = ms.segment(ms.Image(dividing(), "TYX", {"T": 5}), settings, frames=range(1, 4))
    layers = ms.add_layers(model, result)
    layers[0].save(path)
    assert_same(ms.load(path), result)
    places = [
        {layer.name.split()[-1]: layer.extent.world.tolist() for layer in group}
        for group in (layers, ViewerModel().open(path, plugin="napari-meanshift"))
    ]
    assert places[0] == places[1]


def test_a_result_that_only_its_file_calibrated_opens_on_the_uncalibrated_image(
    model, path, tmp_path
):
    layer = model.add_image(dividing(), translate=(0, 10, 20))
    image = ms.Image(layer.data, "TYX", {"T": "5 min", "Y": "0.5 um", "X": "0.5 um"})
    result = ms.segment(image, ms.Tracking(), frames=range(1, 4))
    layers = ms.add_layers(model, result)
    layers[0].save(path)
    assert_same(ms.load(path), result)
    for opened, saved in zip(model.open(path, plugin="napari-meanshift"), layers, strict=True):
        assert opened.extent.world.tolist() == saved.extent.world.tolist()
        assert opened.units == saved.units
    layers[0].save(store := str(tmp_path / "a.ome.zarr"))
    (opened,) = ViewerModel().open(f"{store}/zarr.json", plugin="napari-meanshift")
    assert opened.translate.tolist() == [5, 5, 10]


def test_new_units_are_saved(model, path):
    labels, *_ = ms.add_layers(model, tracked())
    labels.units = ("min", "nm", "nm")
    labels.save(path)
    assert ms.load(path).image.units == {"T": "min", "Y": "nanometer", "X": "nanometer"}


def test_painting_an_opened_layer_empties_only_what_it_touched(model, path):
    (labels, _) = model.open(str(tracked().save(path)), plugin="napari-meanshift")
    labels.brush_size = 1
    labels.paint((0, 9, 8), 1)
    labels.save(path)
    table = ms.load(path).table
    assert table["pixels"][0] == 101
    assert table["mean_intensity"].isna().tolist() == [True] + [False] * (len(table) - 1)


def test_new_data_and_a_new_scale_are_what_is_saved(model, path):
    labels, *_ = ms.add_layers(model, tracked())
    labels.data, labels.scale = np.where(labels.data == 2, 0, labels.data), (5, 2, 2)
    labels.save(path)
    loaded = ms.load(path)
    assert set(loaded.tracks[:, 0]) == {1, 3, 4}
    assert loaded.image.spacing == {"T": 5, "Y": 2, "X": 2}


def test_the_channel_axis_of_length_one_is_not_saved(model, path):
    layer = model.add_image(np.stack([blocks().data] * 2, axis=1), axis_labels=tuple("tcyx"))
    result = ms.segment(layer, ms.Palette())
    labels, *_ = ms.add_layers(model, result)
    assert labels.data.shape == (3, 1, 40, 48)
    labels.save(path)
    assert_same(ms.load(path), result)


@pytest.mark.parametrize("name", ["a.meanshift.tif", "a.ome.tif", "a.ome.zarr"])
def test_any_labels_layer_is_saved_with_its_calibration(model, tmp_path, name):
    layer = model.add_labels(dividing(), axis_labels=tuple("zyx"), scale=(2, 1, 1), units="um")
    layer.save(str(tmp_path / name))
    image = ms.read(tmp_path / name)
    assert (image.axes, image.spacing) == ("ZYX", {"Z": 2, "Y": 1, "X": 1})
    np.testing.assert_array_equal(image.data, dividing())


def test_axes_that_had_to_be_guessed_are_named(model, path):
    with pytest.warns(UserWarning, match="saved as TYX"):
        Labels(dividing()).save(path)
    assert "mean_intensity" not in ms.load(path).table
    assert len(model.open(path, plugin="napari-meanshift")) == 1


@pytest.mark.parametrize("name", ["a.tif", "a"])
def test_plain_names_are_still_saved_by_napari(model, tmp_path, name):
    (written,) = Labels(dividing()[0]).save(str(tmp_path / name))
    with tifffile.TiffFile(written) as tiff:
        assert not tiff.is_ome
        assert "meanshift" not in tiff.pages.first.software


def test_labels_and_their_tracks_go_into_one_file_only_if_it_holds_both(model, path, tmp_path):
    ms.add_layers(model, result := tracked())
    model.layers.save(path)
    assert_same(ms.load(path), result)
    with pytest.raises(OSError, match="would not hold the tracks"):
        model.layers.save(str(tmp_path / "a.ome.tif"))
    model.layers[1] = Tracks([[1, 0, 2, 3]], name="from another tool")
    with pytest.raises(OSError, match="would not hold the tracks"):
        model.layers.save(path)


def test_tracks_are_saved_with_parents_and_text_that_stays_text(model, tmp_path):
    rows = [[1, 0, 2, 3], [2, 1, 4.5, 5]]
    layer = Tracks(rows, graph={2: [1]}, features={"=note": ["=1+1", 'a,"b"'], "v": [-1, np.nan]})
    table = pd.read_csv(*layer.save(str(tmp_path / "a.csv")))
    assert table[["track_id", "frame", "y", "x"]].to_numpy().tolist() == rows
    assert table["parent"].tolist() == [0, 1]
    assert table["'=note"].tolist() == ["'=1+1", 'a,"b"']
    np.testing.assert_array_equal(table["v"], [-1, np.nan])


@pytest.mark.parametrize("axes", ["TCYX", "TYXC"])
def test_tracks_are_saved_with_the_axes_of_their_run(model, tmp_path, axes):
    layer = model.add_labels(np.expand_dims(dividing(), axes.index("C")))
    _, tracks = ms.add_layers(model, ms.segment(layer, ms.Tracking(), axes=axes))
    table = pd.read_csv(*tracks.save(str(tmp_path / "a.csv")))
    assert table.iloc[0].to_dict() == {"track_id": 1, "frame": 0, "y": 14.5, "x": 10.5, "parent": 0}


def test_the_widget_saves_any_format_and_explains_a_fault(viewer, qtbot, tmp_path):
    _, widget = viewer.window.add_plugin_dock_widget("napari-meanshift", "Save a result")
    viewer.add_labels(np.ones((4, 4), np.uint8), metadata={PREVIEW_KEY: True})
    widget.save(tmp_path / "a.csv")
    assert "no Labels layer" in widget.job.status.value
    ms.add_layers(viewer, result := tracked())
    widget.format.value = next(kind for kind in widget.format.choices if kind.name == "csv")
    for expected in ("Saved", "exists"):
        widget.save(tmp_path / "a.csv")
        qtbot.waitUntil(lambda: widget.save_button.enabled, timeout=60_000)
        assert expected in widget.job.status.value
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), result.table, check_dtype=False)


def test_the_widget_keeps_its_layer_through_a_renaming(viewer):
    layers = [viewer.add_labels(np.ones((4, 4), np.uint8), name=name) for name in "abc"]
    _, widget = viewer.window.add_plugin_dock_widget("napari-meanshift", "Save a result")
    widget.layer.value = layers[1]
    layers[1].name = "renamed"
    assert (widget.layer.value, widget.layer.current_choice) == (layers[1], "renamed")
