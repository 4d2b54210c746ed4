import dask.array as da
import numpy as np
import pytest
import xarray as xr
from napari.components import ViewerModel

import napari_meanshift as ms

SIZES = {"T": 2, "Z": 5, "C": 4, "Y": 24, "X": 32}
UNITS = {"T": "s", "Z": "um", "C": "pixel", "Y": "um", "X": "um"}


def halves(axes):
    """Data that is dark on the left and bright on the right."""
    data = np.zeros([SIZES[axis] for axis in axes], np.uint16)
    np.moveaxis(data, axes.index("X"), -1)[..., 16:] = 1000
    return data


def skewed(axes):
    """Layer options in which every transform does something."""
    ndim, plane = len(axes), np.ix_(*[[axes.index("Y"), axes.index("X")]] * 2)
    rotate, shear, affine = np.eye(ndim), np.eye(ndim), np.eye(ndim + 1)
    rotate[plane] = [[0.8, -0.6], [0.6, 0.8]]
    shear[plane] = [[1, 0.25], [0, 1]]
    affine[plane] = [[1.5, 0.1], [0.2, 0.9]]
    affine[:-1, -1] = np.arange(ndim)
    return {
        "scale": np.linspace(2, 0.5, ndim),
        "translate": np.linspace(-7, 9, ndim),
        "rotate": rotate,
        "shear": shear,
        "affine": affine,
        "units": [UNITS[axis] for axis in axes],
        "axis_labels": tuple(axes),
    }


def segment_and_add(viewer, data, **options):
    return ms.add_layers(viewer, ms.segment(data, ms.Palette(), **options))


def assert_same_place(layer, source):
    for name in ("scale", "translate", "rotate", "shear"):
        np.testing.assert_allclose(getattr(layer, name), getattr(source, name))
    np.testing.assert_allclose(layer.affine.affine_matrix, source.affine.affine_matrix)
    assert (layer.units, layer.axis_labels) == (source.units, source.axis_labels)


@pytest.fixture
def model():
    return ViewerModel()


def test_labels_are_on_top_and_selected_above_hidden_classes(model):
    source = model.add_image(halves("YX"), name="cells")
    result = ms.segment(source, ms.Palette())
    labels, classes = ms.add_layers(model, result)
    assert [layer.name for layer in model.layers] == ["cells", "cells classes", "cells labels"]
    assert model.layers.selection.active is labels
    assert (labels.visible, classes.visible) == (True, True)
    assert np.array_equal(labels.data, result.labels)
    assert np.array_equal(classes.data, result.classes)


@pytest.mark.parametrize("axes", ["YX", "TYX", "TZYX"])
def test_outputs_copy_every_transform(model, axes):
    source = model.add_image(halves(axes), **skewed(axes))
    for layer in segment_and_add(model, source):
        assert_same_place(layer, source)


def test_outputs_lie_on_a_colour_video(model):
    source = model.add_image(halves("TYXC")[..., :3].astype(np.uint8), rgb=True, **skewed("TYX"))
    assert_same_place(segment_and_add(model, source)[0], source)


def test_outputs_lie_on_the_finest_level_of_a_multiscale_image(model):
    data = halves("YX")
    source = model.add_image([data, data[::2, ::2]], multiscale=True, **skewed("YX"))
    labels, _ = segment_and_add(model, source)
    assert labels.data.shape == data.shape
    assert_same_place(labels, source)


@pytest.mark.filterwarnings("ignore:Non-orthogonal slicing")  # with C last, Y is a slider
@pytest.mark.parametrize("axes", ["CYX", "CTYX", "TCYX", "TZCYX", "TCZYX", "YXC", "TYCX"])
def test_labels_cover_every_channel_wherever_the_channel_axis_is(model, axes):
    source = model.add_image(halves(axes), rgb=False, **skewed(axes))
    extent = model.dims.range
    labels, _ = segment_and_add(model, source)
    for channel in range(SIZES["C"]):
        point = {axis: SIZES[axis] - 1 for axis in axes} | {"C": channel}
        world = source.data_to_world(list(point.values()))
        found = dict(zip(labels.axis_labels, labels.world_to_data(world), strict=True))
        assert round(found.pop("C", 0)) == 0
        assert found == pytest.approx({axis: point[axis] for axis in axes if axis != "C"})
    np.testing.assert_allclose(model.dims.range, extent, atol=1e-9)
    assert labels.units == source.units[-labels.ndim :]


def test_labels_stay_in_view_along_the_channel_slider(model):
    source = model.add_image(halves("TCYX"), axis_labels=tuple("TCYX"))
    labels, _ = segment_and_add(model, source)
    for channel in range(SIZES["C"]):
        model.dims.set_point((0, 1), (1, channel))
        assert labels.get_value((1, channel, 3, 20), world=True) == labels.data[1, 0, 3, 20] > 0


def test_without_a_source_the_calibration_places_the_layers(model):
    spacing = {"T": "2 frame", "Y": "0.5 um", "X": "0.25 um"}
    labels, _ = segment_and_add(model, halves("TCYX"), axes="TCYX", spacing=spacing)
    assert labels.name == "labels"
    assert labels.axis_labels == ("T", "Y", "X")
    assert list(labels.scale) == [2, 0.5, 0.25]
    assert list(map(str, labels.units)) == ["pixel", "micrometer", "micrometer"]


@pytest.mark.parametrize("wrap", [np.asarray, xr.DataArray])
def test_the_layer_that_holds_the_segmented_array_is_the_source(model, wrap):
    data = wrap(halves("TYX"))
    source = model.add_image(data, name="this", **skewed("TYX"))
    model.add_image(data.copy(), name="a copy", units=source.units)
    labels, _ = segment_and_add(model, data, axes="TYX")
    assert labels.name == "this labels"
    assert_same_place(labels, source)


@pytest.mark.parametrize("wrap", [np.asarray, xr.DataArray, da.from_array])
def test_some_frames_of_an_array_lie_on_its_layer(model, wrap):
    data = wrap(halves("TYX"))
    source = model.add_image(data, **skewed("TYX"))
    labels, _ = segment_and_add(model, data, axes="TYX", frames=range(1, 2))
    assert labels.data_to_world((0, 2, 3)) == pytest.approx(source.data_to_world((1, 2, 3)))


def test_moving_the_labels_leaves_the_source_alone(model):
    source = model.add_image(halves("YX"), scale=(2, 2))
    labels, _ = segment_and_add(model, source)
    labels.scale[0] = 5
    assert list(source.scale) == [2, 2]


@pytest.mark.parametrize(("height", "contour"), [(1080, 1), (1400, 0)])
def test_regions_of_a_large_plane_are_tinted_since_outlines_would_stall(height, contour):
    result = ms.segment(np.zeros((height, 1920), np.uint8), ms.Regions())
    (labels,) = ms.add_layers(ViewerModel(), result)
    assert labels.contour == contour
    assert (labels.opacity < 1) == (not contour)


def test_other_layers_that_have_the_names_of_the_channels_are_not_the_source(model):
    source = model.add_image(halves("CYX")[:2], name="this", **skewed("CYX"))
    for name in "ab":
        model.add_image(halves("YX"), name=name, units="um")
    labels, _ = segment_and_add(model, ms.Image(source.data, "CYX", channel_names="ab"))
    assert labels.name == "this labels"


def test_channels_may_have_the_names_of_the_centers_columns(model):
    image = ms.Image(halves("CYX")[:2], "CYX", channel_names=("frame", "pixels"))
    labels, _ = segment_and_add(model, image)
    centers = labels.metadata["meanshift"].centers
    assert centers["pixels"].tolist() == [24 * 16] * 2
    assert sorted(centers["pixels_value"].round()) == [0, 1000]
