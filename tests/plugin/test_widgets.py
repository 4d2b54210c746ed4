"""Whole flows, from the real menus of a real viewer."""

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

import napari_meanshift as ms
from napari_meanshift import samples
from napari_meanshift.cli import showcase

COMPILE_MILLISECONDS = 300_000


def trigger(viewer, *path):
    """Choose the menu entry whose titles start with those of `path`."""
    menu = viewer.window.main_menu
    for title in path:
        (action,) = (a for a in menu.actions() if a.text().replace("&", "").startswith(title))
        menu = action.menu()
    action.trigger()


def run(widget, qtbot):
    widget.run_button.native.click()
    qtbot.waitUntil(lambda: not widget.running, timeout=COMPILE_MILLISECONDS)
    return widget.status.value


@pytest.fixture
def widget(viewer):
    trigger(viewer, "Layers", "Segment", "Dominant colours")
    return viewer.window.dock_widgets[showcase.DOCK_NAME]


@pytest.fixture(scope="module")
def cells():
    return samples.simulate_cells(frames=5, size=128, cells=4).image


def test_the_widget_is_in_the_plugins_menu_too(viewer):
    trigger(viewer, "Plugins", "Mean shift", "Dominant colours")
    assert list(viewer.window.dock_widgets) == [showcase.DOCK_NAME]


@pytest.mark.parametrize(
    ("title", "axes", "unit"),
    [
        ("Dividing cells", "TYX", "micrometer"),
        ("Astronaut pan", "TYXC", "pixel"),
        ("Stained tissue", "YXC", "pixel"),
    ],
)
def test_each_sample_opens_and_segments(viewer, widget, qtbot, title, axes, unit):
    trigger(viewer, "File", "Open Sample", "Mean shift", title)
    assert widget.inputs.axes.value == axes
    assert "Guessed" not in widget.inputs.hint.value
    assert run(widget, qtbot).startswith("Done")
    source, _, labels = viewer.layers
    assert labels.data.max() > 1
    assert str(labels.units[-1]) == unit
    np.testing.assert_allclose(labels.extent.world, source.extent.world)


def test_the_widget_gives_what_a_script_gives(viewer, widget, qtbot, cells):
    inside = np.zeros((128, 128), np.uint8)
    inside[:90] = 1
    viewer.add_image(cells.data)
    widget.inputs.mask.value = viewer.add_labels(inside)
    widget.inputs.axes.value = "ZYX"
    widget.form.controls["detail"].value = "coarse"
    run(widget, qtbot)
    expected = ms.segment(cells.data, ms.Palette(detail="coarse"), axes="ZYX", mask=inside)
    assert np.array_equal(viewer.layers[-1].data, expected.labels)


def test_a_rerun_leaves_edited_labels_alone(viewer, widget, qtbot, cells):
    viewer.add_image(cells.data)
    run(widget, qtbot)
    first = viewer.layers[-1]
    first.brush_size = 3
    first.paint((0, 5, 5), 999)
    run(widget, qtbot)
    assert first in viewer.layers
    assert first.data[0, 5, 5] == 999 != viewer.layers[-1].data[0, 5, 5]


def test_bad_input_gets_a_sentence_and_adds_nothing(viewer, widget, qtbot, cells):
    assert run(widget, qtbot).startswith("There is no image")
    viewer.add_image(cells.data)
    widget.inputs.axes.value = "YX"
    assert "has 2 letters" in run(widget, qtbot)
    widget.inputs.axes.value = "TYX"
    widget.form.controls["radius"].value = "-3"
    assert run(widget, qtbot).startswith("Radius must be")
    widget.form.controls["radius"].value = ""
    widget.inputs.mask.value = viewer.add_labels(np.ones((7, 7), np.uint8))
    assert "mask" in run(widget, qtbot)
    assert len(viewer.layers) == 2


@pytest.fixture
def builtin_reader(npe2pm):
    npe2pm.register("napari")


@pytest.mark.usefixtures("builtin_reader")
def test_a_video_file_opens_and_segments(viewer, widget, qtbot, tmp_path):
    iio.imwrite(tmp_path / "clip.mp4", samples.astronaut_pan().data[:6], codec="mpeg4", fps=25)
    viewer.open(tmp_path / "clip.mp4")
    assert run(widget, qtbot).startswith("Done")
    assert viewer.layers["clip labels"].data.shape == (6, 288, 352)


@pytest.mark.usefixtures("builtin_reader")
def test_a_folder_of_tiffs_opens_and_segments(viewer, widget, qtbot, tmp_path, cells):
    for time, frame in enumerate(cells.data):
        tifffile.imwrite(tmp_path / f"t{time}.tif", frame, compression="lzw")
    viewer.open(tmp_path)
    run(widget, qtbot)
    assert np.array_equal(viewer.layers[-1].data, ms.segment(cells, ms.Palette()).labels)


def test_the_demo_docks_a_widget_that_repeats_its_result(viewer, qtbot, monkeypatch, cells):
    monkeypatch.setattr("napari.Viewer", lambda: viewer)
    showcase.open_viewer(ms.segment(cells, showcase.SETTINGS))
    shown = viewer.layers["dividing cells labels"]
    run(viewer.window.dock_widgets[showcase.DOCK_NAME], qtbot)
    assert viewer.layers[-1] is not shown
    assert np.array_equal(viewer.layers[-1].data, shown.data)


def test_regions_from_the_segment_menu(viewer, qtbot):
    source = viewer.add_image(samples.stained_tissue().data[:128, :128], scale=(2, 2))
    trigger(viewer, "Layers", "Segment", "Regions")
    (widget,) = viewer.window.dock_widgets.values()
    widget.form.controls["n_regions"].value = "7"
    assert run(widget, qtbot).startswith("Done")
    assert np.unique(viewer.layers[-1].data).tolist() == list(range(1, 8))
    np.testing.assert_array_equal(viewer.layers[-1].extent.world, source.extent.world)


@pytest.mark.parametrize("channels", [slice(None), 0])
def test_smoothing_from_the_filter_menu_looks_like_its_source(viewer, qtbot, channels):
    pixels = samples.stained_tissue().data[:64, :64, channels]
    source = viewer.add_image(pixels, scale=(0.5, 0.5), units="um", translate=(3, 4), gamma=0.8)
    trigger(viewer, "Layers", "Filter", "Smooth")
    (widget,) = viewer.window.dock_widgets.values()
    widget.form.controls["spatial_bandwidth"].value = "1.5 um"
    assert run(widget, qtbot).startswith("Done")
    smoothed = viewer.layers[-1]
    expected = ms.smooth(pixels, ms.Smoothing(spatial_bandwidth=3))
    np.testing.assert_allclose(smoothed.data, expected, atol=0.5)
    np.testing.assert_array_equal(smoothed.extent.world, source.extent.world)
    for name in ("rgb", "contrast_limits", "gamma", "units"):
        assert getattr(smoothed, name) == getattr(source, name)
