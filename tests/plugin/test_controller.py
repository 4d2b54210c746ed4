"""The workbench without a screen."""

import subprocess
import threading
import time
from functools import partial

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers._layer_actions import _duplicate_layer
from napari.layers._source import layer_source

import napari_meanshift as ms
from made_results import blocks
from napari_meanshift import samples
from napari_meanshift.api import precompile
from napari_meanshift.plugin.control import preview, runs
from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.control.recipe import Recipe
from napari_meanshift.plugin.control.reusing import Reusing
from napari_meanshift.plugin.control.source import Choice, Source
from napari_meanshift.plugin.job import Latest


def settle(polled):
    while polled.busy:
        polled.poll()
        time.sleep(0.002)


def controlling(model, axes, settings):
    controller = Controller(model)
    controller.choose(Choice((model.layers[0],), axes))
    controller.configure(lambda: settings)
    settle(controller)
    assert not controller.is_error, controller.status
    return controller


@pytest.fixture(scope="module")
def stack():
    return samples.simulate_cells(frames=3, size=128, cells=5).image.data


def test_only_the_newest_result_is_delivered():
    jobs, gate, delivered = Latest(), threading.Event(), []
    jobs.submit(lambda progress: gate.wait(10) and "late", delivered.append)
    jobs.submit(lambda progress: "skipped", delivered.append)
    jobs.submit(lambda progress: "newest", delivered.append)
    gate.set()
    settle(jobs)
    assert delivered == ["newest"]


def test_a_later_frame_is_previewed_with_the_first_frames_bandwidth(stack):
    model = ViewerModel()
    brightening = stack * np.array([1, 4, 9], np.float32)[:, None, None]
    model.add_image(brightening)
    controller = controlling(model, "TYX", ms.Smoothing())
    controller.configure(lambda: ms.Smoothing(kernel="epanechnikov"))
    model.dims.set_current_step(0, 2)
    settle(controller)
    expected = ms.smooth(brightening, controller.request.settings, axes="TYX")[2]
    np.testing.assert_allclose(model.layers["Preview"].data, expected, rtol=1e-5)


def test_a_draft_of_smoothed_colour_gives_way_to_what_a_run_would_show():
    model, pixels = ViewerModel(), samples.stained_tissue().data[:64, :64]
    model.add_image(pixels)
    assert controlling(model, "YXC", ms.Smoothing()).previewing.shown == 2
    expected = ms.smooth(pixels, ms.Smoothing())
    np.testing.assert_allclose(model.layers["Preview"].data, expected, atol=0.501)


def test_a_volume_is_previewed_as_a_run_would_cut_its_plane(stack):
    model = ViewerModel()
    model.add_image(stack)
    controlling(model, "ZYX", ms.Objects())
    expected = ms.segment(stack, ms.Objects(), axes="ZYX").labels[model.dims.current_step[0]]
    assert np.array_equal(model.layers["Preview"].data, expected)


def test_of_a_large_pyramid_the_visible_part_is_previewed_at_full_size(stack, monkeypatch):
    monkeypatch.setattr(preview, "MAX_PIXELS", 100 * 100)
    model = ViewerModel()
    layer = model.add_image([stack[0], stack[0, ::2, ::2]], multiscale=True, scale=(2, 2))
    layer.corner_pixels = np.array([[10, 20], [39, 59]])
    controlling(model, "YX", ms.Palette())
    shown = model.layers["Preview"]
    assert (shown.data.shape, shown.translate.tolist()) == ((60, 80), [40, 80])


def test_closing_removes_the_preview_and_shows_results_again(stack):
    model = ViewerModel()
    labels, _ = ms.add_layers(model, ms.segment(model.add_image(stack), ms.Objects(), axes="TYX"))
    controller = controlling(model, "TYX", ms.Palette())
    assert not labels.visible
    controller.close()
    assert [layer.visible for layer in model.layers] == [True] * 3


def test_frames_are_kept_if_the_image_goes_before_they_are_shown(stack):
    model = ViewerModel()
    image = model.add_image(stack, name="a")
    controller = controlling(model, "TYX", ms.Objects())
    controller.run()
    controller.job.future.result(60)
    model.layers.remove(image)
    controller.choose(Choice())
    settle(controller)
    assert [layer.name for layer in model.layers] == ["a labels", "a tracks"]
    assert np.array_equal(model.layers[0].data, ms.segment(stack, ms.Objects(), axes="TYX").labels)


@pytest.mark.parametrize("removes", [False, True])
def test_a_run_that_leaves_nothing_shows_earlier_results_again(stack, monkeypatch, removes):
    model = ViewerModel()
    labels, _ = ms.add_layers(model, ms.segment(model.add_image(stack), ms.Objects(), axes="TYX"))
    controller, gate = controlling(model, "TYX", ms.Palette()), threading.Event()
    monkeypatch.setattr(runs.Labelling, "_compute", lambda *_: gate.wait(60))
    controller.run()
    if removes:
        del model.layers[0]
        controller.choose(Choice())
    else:
        controller.cancel()
    settle(controller)
    gate.set()
    assert labels.visible
    assert ("Preview" in model.layers) != removes


def test_undo_and_redo_of_the_brush_reach_the_table_and_the_tracks(stack):
    model = ViewerModel()
    model.add_image(stack, name="a")
    controller = controlling(model, "TYX", ms.Objects())
    controller.run()
    settle(controller)
    labels = model.layers["a labels"]
    paint = partial(labels.paint, (0, 5, 5), 999)
    for edit, is_there in [(paint, True), (labels.undo, False), (labels.redo, True)]:
        edit()
        settle(controller)
        assert (999 in labels.metadata["meanshift"].table["label"].to_numpy()) == is_there
        assert (999 in model.layers["a tracks"].data[:, 0]) == is_there


def test_tracks_keep_the_users_features_while_their_rows_stay(stack):
    model = ViewerModel()
    labels, tracks = ms.add_layers(model, ms.segment(stack, ms.Objects(), axes="TYX"))
    controller = controlling(model, "TYX", ms.Tracking())
    tracks.features = tracks.features.assign(mine=1)
    labels.undo()
    settle(controller)
    assert "mine" in tracks.features


def test_the_preview_goes_with_its_image(stack):
    model = ViewerModel()
    model.add_image(stack)
    controller = controlling(model, "TYX", ms.Smoothing())
    other = model.add_image(stack[0])
    del model.layers[0]
    controller.choose(Choice())
    settle(controller)
    assert list(model.layers) == [other]


def test_undo_in_a_mask_reaches_the_preview(stack):
    model = ViewerModel()
    image, mask = model.add_image(stack[0]), model.add_labels(np.ones((128, 128), np.uint8))
    controller = controlling(model, "YX", ms.Palette())
    controller.choose(Choice((image,), "YX", mask))
    for edit, is_whole in [(partial(mask.paint, (9, 9), 0), False), (mask.undo, True)]:
        edit()
        settle(controller)
        assert model.layers["Preview"].data.all() == is_whole


@pytest.mark.parametrize(
    ("white", "axes", "advice"),
    [(1, "CYX", "End Axes with C."), (900, "YXC", "a layer for each channel."), (1, "YQC", "Axes")],
)
def test_faults_are_not_put_in_pythons_words(white, axes, advice):
    model = ViewerModel()
    controller = Controller(model)
    controller.choose(
        Choice((model.add_image(np.full((40, 40, 3), white, float), rgb=True),), axes)
    )
    settle(controller)
    assert advice in controller.status
    assert "=" not in controller.status


def test_a_run_on_channels_along_a_slider_keeps_the_users_features(stack):
    model = ViewerModel()
    model.add_image(np.stack([stack, stack], axis=1), name="a")
    controller = controlling(model, "TCYX", ms.Objects())
    controller.run()
    settle(controller)
    labels = model.layers["a labels"]
    labels.features = labels.features.assign(mine=labels.features["index"] * 2)
    controller.inspecting.go_to(2)
    controller.poll()
    settle(controller)
    assert labels.data.shape == (3, 1, 128, 128)
    assert labels.features["frame"].max() == 2
    assert labels.features["mine"].equals(labels.features["index"] * 2)


def test_kernels_missing_from_the_cache_are_compiled_in_another_process(monkeypatch):
    import numba

    commands, uncached = [], numba.njit(lambda: 7)
    monkeypatch.setattr(precompile, "rehearse", lambda kind: uncached())
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.append(command))
    preparation = precompile.Preparation(precompile.Kind.of(ms.Palette(), None))
    preparation.future.result(300)
    monkeypatch.undo()
    assert preparation.is_compiling
    assert subprocess.run(commands[0], check=False).returncode == 0


def test_sliders_clicks_and_shapes_are_read_in_the_units_of_the_viewer():
    model = ViewerModel()
    image = model.add_image(blocks().data, scale=(5, 2, 2), units=("min", "um", "um"))
    labels, _ = ms.add_layers(model, ms.segment(image, ms.Palette(radius=100), axes="TYX"))
    model.add_image(np.zeros((2, 4, 4)), units=("s", "nm", "nm"))
    controller = controlling(model, "TYX", ms.Palette(radius=100))
    controller.inspecting.go_to(1)
    assert model.dims.point[0] == pytest.approx(300)
    assert controller.inspecting.frame == controller.request.source.position(model.dims)["T"] == 1
    controller.choose_tool("delete")
    controller.click((300, 56_000, 20_000))
    settle(controller)
    assert (labels.data[:, 28, 10] > 0).tolist() == [True, False, True]
    shapes = model.add_shapes([[(2000, 4000), (8000, 20_000)]], units="nm")
    assert Source(Choice((image,), "TYX", shapes)).mask().sum() == 4 * 9


@pytest.mark.parametrize(
    ("name", "value"),
    [("rotate", 30), ("shear", [0.5]), ("affine", np.diag([-1, 1, 1])), ("units", ("um", "um"))],
)
def test_the_preview_moves_with_its_image(name, value):
    model = ViewerModel()
    image = model.add_image(blocks().data[0])
    controller = controlling(model, "YX", ms.Palette(radius=100))
    setattr(image, name, value)
    settle(controller)
    shown = model.layers["Preview"]
    assert shown.data_to_world((3, 4)) == pytest.approx(image.data_to_world((3, 4)))
    assert shown.units == image.units


def test_channels_have_the_names_that_their_layers_have_at_the_run():
    model = ViewerModel()
    layers = tuple(model.add_image(plane) for plane in blocks().data[:2])
    controller = controlling(model, "YX", ms.Palette(radius=100))
    controller.choose(Choice(layers, "YX"))
    settle(controller)
    layers[0].name, layers[1].name = "DAPI", "GFP"
    assert controller.checked_source().image.channel_names == ("DAPI", "GFP")


@pytest.mark.parametrize(("stated", "other"), [("ZYX", "TYX"), ("QYX", "ZYX")])
def test_axes_that_overrule_the_layers_file_overrule_a_folders(tmp_path, stated, other):
    for name, axes in (("a.tif", stated), ("b.tif", "ZYX")):
        options = {"photometric": "minisblack", "metadata": {"axes": axes}}
        tifffile.imwrite(tmp_path / name, blocks().data, **options)
    model = ViewerModel()
    layer = model.add_image(ms.read(tmp_path / "a.tif", axes="TYX").data)
    reusing = Reusing()
    reusing.run_folder(tmp_path, Source(Choice((layer,), "TYX")), ms.Palette(radius=100))
    settle(reusing)
    results = sorted((tmp_path / "meanshift-results").iterdir())
    assert [ms.load(path).axes for path in results] == ["TYX", other]


def test_a_duplicate_with_a_channel_axis_is_corrected_by_itself():
    model = ViewerModel()
    image = model.add_image(np.stack([blocks().data] * 2, axis=1))
    labels, _ = ms.add_layers(model, ms.segment(image, ms.Palette(radius=100), axes="TCYX"))
    controller = controlling(model, "TCYX", ms.Palette(radius=100))
    _duplicate_layer(model.layers)
    duplicate = model.layers.selection.active
    settle(controller)
    controller.choose_tool("delete")
    controller.click((1, 0, 28, 10))
    settle(controller)
    assert labels.data[1, 0, 28, 10] > duplicate.data[1, 0, 28, 10] == 0


def test_a_script_names_its_file_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", plane := blocks().data[0])
    with layer_source(path="a.tif"):
        layer = ViewerModel().add_image(plane)
    assert (
        repr(str(tmp_path / "a.tif"))
        in Recipe(Source(Choice((layer,), "YX")), ms.Palette()).script()
    )
