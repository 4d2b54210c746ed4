import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManager
from PIL import Image

import napari_meanshift as ms
from made_files import cut, decoded, hyperstack, moving_frames, noise, ome_tiff, ome_zarr, video
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.inputs import Inputs
from napari_meanshift.plugin.opener import OpenWidget


@pytest.fixture
def model():
    PluginManager.instance().discover()
    return ViewerModel()


def described(layer):
    return "".join(layer.axis_labels), list(layer.scale), [str(unit) for unit in layer.units]


def test_the_hook_opens_ome_tiff_with_a_layer_for_each_channel(model, tmp_path):
    data = ome_tiff(path := tmp_path / "a.ome.tif")
    dna, actin = model.open(path, plugin="napari-meanshift")
    assert (dna.name, actin.name) == ("a DNA", "a actin")
    assert described(actin) == ("TYX", [5, 0.25, 250], ["minute", "micrometer", "nanometer"])
    np.testing.assert_array_equal(actin.data, data[:, 1])


def test_the_hook_opens_video_lazily(model, tmp_path):
    path = video(tmp_path / "a.mp4", moving_frames())
    (layer,) = model.open(path, plugin="napari-meanshift")
    assert layer.rgb
    assert not isinstance(layer.data, np.ndarray)
    assert described(layer) == ("TYX", [0.04, 1, 1], ["second", "pixel", "pixel"])
    for time in (29, 3):
        model.dims.set_current_step(0, time)
        np.testing.assert_array_equal(layer._slice.image.raw, decoded(path)[time])


def test_the_hook_shows_the_first_series_and_hides_the_rest(model, tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as writer:
        for name in ("left", "right"):
            writer.write(noise((8, 9)), metadata={"Name": name})
    layers = model.open(path, plugin="napari-meanshift")
    assert [(layer.name, layer.visible) for layer in layers] == [
        ("a left", True),
        ("a right", False),
    ]


def test_the_hook_passes_on_what_is_wrong(model, tmp_path):
    ome_tiff(path := tmp_path / "a.ome.tif")
    with pytest.raises(ms.ReadError, match="truncated"):
        model.open(cut(path, 0.5), plugin="napari-meanshift")


def test_plain_files_and_folders_are_left_to_napari(model, tmp_path):
    hyperstack(tmp_path / "a.tif")
    (folder := tmp_path / "frames").mkdir()
    Image.fromarray(noise((8, 9))).save(folder / "a.png")
    for path in (tmp_path / "a.tif", folder / "a.png", folder):
        readers = PluginManager.instance().iter_compatible_readers([str(path)])
        assert "napari-meanshift" not in {reader.plugin_name for reader in readers}
        assert model.open(path, plugin=None)[0].source.reader_plugin == "napari"


@pytest.mark.usefixtures("qapp")
class TestRecovery:
    def test_axes_and_calibration_come_from_the_file(self, model, tmp_path):
        hyperstack(tmp_path / "a.tif")
        (layer,) = model.open(tmp_path / "a.tif")
        inputs = Inputs(model)
        assert "Guessed" not in inputs.hint.value
        assert "Z 2 um" in inputs.hint.value
        image = Source(inputs.choice()).image
        assert (image.axes, image.spacing) == ("TZCYX", {"T": 30, "Z": 2, "Y": 0.5, "X": 0.5})
        assert list(layer.scale) == [1] * 5

    def test_a_scale_set_by_hand_wins(self, model, tmp_path):
        hyperstack(tmp_path / "a.tif")
        model.open(tmp_path / "a.tif")[0].scale = (1, 3, 1, 1, 1)
        image = Source(Inputs(model).choice()).image
        assert (image.spacing, image.units) == ({"T": 30, "Z": 3}, {"T": "s"})

    @pytest.mark.parametrize("change", ["crop", "delete", "plain"])
    def test_without_a_matching_file_the_axes_are_a_guess(self, model, tmp_path, change):
        data = hyperstack(path := tmp_path / "a.tif")
        if change == "plain":
            tifffile.imwrite(path, data)
        (layer,) = model.open(path)
        if change == "crop":
            layer.data = data[..., :9]
        if change == "delete":
            path.unlink()
        inputs = Inputs(model)
        assert inputs.hint.value.startswith("Guessed")
        assert (inputs.axes.value, Source(inputs.choice()).image.spacing) == ("TZCYX", {})


@pytest.mark.usefixtures("qapp")
class TestOpenWidget:
    @pytest.mark.parametrize("split", [True, False])
    def test_ome_zarr_comes_with_its_levels_and_labels(self, model, tmp_path, split):
        data, labels = ome_zarr(tmp_path / "a.ome.zarr")
        widget = OpenWidget(model)
        widget.choose(tmp_path / "a.ome.zarr")
        widget.split.value = split
        widget.open_button.native.click()
        *images, nuclei = model.layers
        channels = [image.data[0] for image in images] if split else images[0].data[0]
        np.testing.assert_array_equal(channels, data.swapaxes(0, 1))
        np.testing.assert_array_equal(nuclei.data[1], labels[:, ::2, ::2])
        assert described(nuclei) == ("TYX", [5, 0.5, 0.5], ["minute", "micrometer", "micrometer"])
        assert list(nuclei.translate) == list(images[0].translate[-3:]) == [0, 0, 7]

    def test_it_asks_for_the_series_and_the_axes(self, model, tmp_path):
        for depth in (5, 6):
            tifffile.imwrite(tmp_path / "a.tif", noise((depth, 8, 9)), append=True)
        widget = OpenWidget(model)
        widget.choose(tmp_path / "a.tif")
        assert "2 series" in widget.status.value
        widget.series.native.setCurrentIndex(1)
        widget.open()
        assert not model.layers
        assert '"TYX" or "ZYX"' in widget.status.value
        widget.axes.value = "zyx"
        widget.open()
        assert (model.layers[0].axis_labels, len(model.layers[0].data)) == (tuple("ZYX"), 6)

    def test_a_typed_path_is_opened_and_a_fault_is_shown(self, model, tmp_path):
        widget = OpenWidget(model)
        widget.path.value = str(tmp_path / "a.tif")
        widget.open()
        assert "does not exist" in widget.status.value
        hyperstack(tmp_path / "a.tif")
        widget.open()
        assert described(model.layers[1])[:2] == ("TZYX", [30, 2, 0.5, 0.5])
