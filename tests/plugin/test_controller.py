"""The workbench without a screen."""

import subprocess
import threading
import time

import numpy as np
import pytest
from napari.components import ViewerModel

import napari_meanshift as ms
from napari_meanshift import samples
from napari_meanshift.api import precompile
from napari_meanshift.plugin.control import preview
from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.control.source import Choice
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
    expected = ms.smooth(brightening, controller.settings, axes="TYX")[2]
    np.testing.assert_allclose(model.layers["Preview"].data, expected, rtol=1e-5)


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
