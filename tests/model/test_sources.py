import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from napari.layers import Image as ImageLayer

import napari_meanshift as ms
from napari_meanshift.model.sources import as_image, files_of, pixels_of


def test_an_xarray_brings_axes_spacing_and_channel_names():
    x = ("x", np.arange(5) * 0.5, {"units": "um"})
    array = xr.DataArray(
        np.zeros((2, 4, 5)), dims=("channel", "y", "x"), coords={"channel": ["a", "b"], "x": x}
    )
    image = as_image(array)
    assert (image.axes, image.spacing, image.units) == ("CYX", {"X": 0.5}, {"X": "um"})
    assert image.channel_names == ("a", "b")


def test_a_layer_brings_axes_scale_and_its_finest_level():
    levels = [np.zeros((3, 8, 8, 3), np.float32), np.zeros((3, 4, 4, 3), np.float32)]
    layer = ImageLayer(levels, rgb=True, axis_labels=("t", "y", "x"), scale=(1, 2, 2))
    image = as_image(layer)
    assert (image.axes, image.spacing, image.is_color) == ("TYXC", {"Y": 2, "X": 2}, True)
    assert image.data is levels[0]


@pytest.mark.parametrize(
    ("scale", "units", "voxel"),
    [
        ((1, 0.25, 0.25), None, (4, 1, 1)),
        ((4, 1, 1), None, (4, 1, 1)),
        ((1, 2, 1), None, (1, 2, 1)),
        ((1, 0.25, 0.25), "um", (4, 1, 1)),
        ((1, 0.25, 0.25), ("pixel", "um", "um"), (1, 1, 1)),
    ],
)
def test_a_scale_of_one_counts_beside_others_of_its_kind(scale, units, voxel):
    layer = ImageLayer(np.zeros((5, 8, 8)), scale=scale, units=units)
    assert as_image(layer, "ZYX").voxel_shape == voxel


def test_a_layer_is_colour_only_if_it_says_so():
    assert not as_image(ImageLayer(np.zeros((8, 8, 3), np.uint8), rgb=False), "YXC").is_color


def test_given_axes_and_spacing_take_precedence():
    image = ms.Image(np.zeros((2, 4, 4)), "ZYX", {"Z": 3, "Y": 1, "X": 1})
    assert as_image(image, "TYX", {"X": 2}).spacing == {"Y": 1, "X": 2}


def test_a_pyramid_in_any_form_is_its_finest_level():
    levels = [da.zeros((3, 8, 8)), da.zeros((3, 4, 4)), da.zeros((3, 2, 2))]
    for pyramid in (levels, tuple(levels), levels[:1], ImageLayer(levels).data):
        assert as_image(pyramid, "TYX").data is pixels_of(pyramid) is levels[0]
    assert as_image([np.zeros((4, 4))] * 2, "TYX").data.shape == (2, 4, 4)


def test_an_ome_zarr_group_brings_its_axes_and_calibration(tmp_path):
    image = ms.Image(np.zeros((2, 8, 8)), "TYX", {"Y": "2 um", "X": "2 um"})
    path = ms.Segmentation(np.ones((2, 8, 8), int), None, image, ms.Objects()).save(
        tmp_path / "a.zarr"
    )
    found = as_image(zarr.open_group(path, mode="r"))
    assert (found.axes, found.spacing, found.units) == ("TYX", image.spacing, image.units)
    assert isinstance(found.data, zarr.Array)
    assert files_of(found) == [path / "0"]
    with pytest.raises(ValueError, match="no OME-Zarr image"):
        as_image(zarr.group())
