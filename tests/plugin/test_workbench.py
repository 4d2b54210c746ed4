"""Whole flows, from the real menus of a real viewer."""

import shlex
import threading
from dataclasses import replace
from types import SimpleNamespace

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from napari.utils.interactions import mouse_press_callbacks, mouse_release_callbacks
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QApplication, QFileDialog
from typer.testing import CliRunner

import napari_meanshift as ms
from napari_meanshift import samples
from napari_meanshift.cli import app, showcase
from napari_meanshift.model.frames import FrameSource
from napari_meanshift.plugin.placement import from_calibration
from napari_meanshift.plugin.workbench import open_workbench
from napari_meanshift.plugin.workbench.widget import DOCK_NAME

COMPILE_MILLISECONDS = 300_000


def trigger(menu, *path):
    """Choose the menu entry whose titles start with those of `path`."""
    for title in path:
        (action,) = (a for a in menu.actions() if a.text().replace("&", "").startswith(title))
        menu = action.menu()
    action.trigger()


@pytest.fixture(scope="module")
def cells():
    return samples.simulate_cells(frames=5, size=128, cells=4).image


@pytest.fixture
def source(viewer, cells):
    return viewer.add_image(cells.data, name="cells", **from_calibration(cells))


@pytest.fixture
def bench(viewer):
    return open_workbench(viewer)


@pytest.fixture
def settle(bench, qtbot):
    """Press a button if one is given, wait for all work to end, and return the status."""

    def settle(button=None):
        if button is not None:
            button.click()
        qtbot.wait(10)
        qtbot.waitUntil(lambda: not bench.busy, timeout=COMPILE_MILLISECONDS)
        qtbot.wait(10)
        return bench.run_bar.status.value

    return settle


@pytest.fixture
def run(bench, settle):
    return lambda: settle(bench.run_bar.run_button)


def test_each_menu_entry_turns_the_one_dock_to_its_method(viewer):
    for menu, title, method in [
        ("Segment", "Regions", ms.Regions),
        ("Segment", "Dominant colours", ms.Palette),
        ("Filter", "Smooth", ms.Smoothing),
        ("Track", "Link labels", ms.Tracking),
        ("Segment", "Cells", ms.Objects),
    ]:
        trigger(viewer.window.main_menu, "Layers", menu, title)
        assert viewer.window.dock_widgets[DOCK_NAME].settings == method()
    trigger(viewer.window.main_menu, "Plugins", "Mean shift", "Workbench")
    assert list(viewer.window.dock_widgets) == [DOCK_NAME]


def test_the_preview_follows_controls_and_time_in_one_layer(viewer, source, bench, settle, cells):
    settle()
    preview = viewer.layers["Preview"]
    assert viewer.layers.selection.active is source
    assert "µm" in bench.page.form.controls["diameter"].native.placeholderText()
    bench.page.form.controls["diameter"].value = "12 um"
    for time in (0, 1, 4):
        viewer.dims.set_current_step(0, time)
    settle()
    expected = ms.segment(cells, ms.Objects(diameter="12 um"), frames=range(4, 5)).labels[0]
    assert expected.any()
    assert np.array_equal(preview.data, expected)
    assert list(viewer.layers) == [source, preview]
    assert bench.inputs.mask.choices == (None,)
    settle(bench.run_bar.preview_box)
    assert not preview.visible


def test_run_gives_labels_tracks_features_and_a_plot(viewer, source, bench, run, qtbot, cells):
    bench.inputs.first.value = 1
    assert run().startswith("Done")
    expected = ms.segment(cells, ms.Objects(), frames=range(1, 5))
    labels, tracks = viewer.layers["cells labels"], viewer.layers["cells tracks"]
    assert np.array_equal(labels.data, expected.labels)
    assert np.array_equal(tracks.data, expected.tracks)
    assert np.shares_memory(labels.metadata["meanshift"].labels, labels.data)
    assert (labels.translate[0], tracks.translate[0]) == (15, 0)
    plot = bench.result_bar.plot
    qtbot.mouseClick(plot, Qt.MouseButton.LeftButton, pos=QPoint(round(plot.x_of(3)), 40))
    assert viewer.dims.current_step[0] == 3
    qtbot.waitUntil(lambda: labels.features["frame"].max() == 3)
    areas = labels.features.dropna(subset="frame")["area (µm²)"]
    assert areas.tolist() == expected.table.query("frame == 3")["size"].tolist()


@pytest.mark.parametrize("title", ["Astronaut pan", "Stained tissue"])
def test_classes_of_a_sample_come_in_their_own_colours(viewer, bench, run, title):
    bench.settings = ms.Palette()
    trigger(viewer.window.main_menu, "File", "Open Sample", "Mean shift", title)
    assert run().startswith("Done")
    photo = viewer.layers[0]
    classes = viewer.layers[f"{photo.name} classes"]
    painted = classes.colormap.map(classes.data[-1])[..., :3] * 255
    assert np.abs(painted - photo.data[-1]).mean() < 15


def test_detail_cuts_in_place_until_the_labels_are_edited(
    viewer, source, bench, run, settle, cells
):
    bench.settings = ms.Regions()
    run()
    labels, whole = viewer.layers["cells labels"], ms.segment(cells, ms.Regions())
    bench.page.detail.value = 60
    assert settle() == 'Cut "cells labels" again.'
    assert np.array_equal(labels.data, whole.cut(threshold=0.125).labels)
    assert labels.visible
    assert labels.metadata["meanshift"].settings.threshold == 0.125
    labels.data[0, 0, 0] = 999
    bench.page.detail.value = 0
    assert settle().startswith('Cut into "cells labels [1]"')
    assert labels.data[0, 0, 0] == 999
    assert np.array_equal(viewer.layers["cells labels [1]"].data, whole.labels)


def test_a_rerun_leaves_painted_labels_alone(viewer, source, run):
    run()
    first = viewer.layers["cells labels"]
    result = first.metadata["meanshift"]
    assert 999 not in result.table["label"].to_numpy()
    first.paint((0, 5, 5), 999)
    run()
    assert first.data[0, 5, 5] == 999 != viewer.layers["cells labels [1]"].data[0, 5, 5]
    assert 999 in result.table["label"].to_numpy()


def test_smoothing_looks_like_its_source(viewer, bench, run):
    pixels = samples.stained_tissue().data[:64, :64]
    photo = viewer.add_image(pixels, scale=(0.5, 0.5), units="um", translate=(3, 4), gamma=0.8)
    bench.settings = ms.Smoothing(spatial_bandwidth="1.5 um")
    assert run().startswith("Done")
    smoothed = viewer.layers[f"{photo.name} smoothed"]
    expected = ms.smooth(pixels, ms.Smoothing(spatial_bandwidth=3))
    np.testing.assert_allclose(smoothed.data, expected, atol=0.5)
    np.testing.assert_array_equal(smoothed.extent.world, photo.extent.world)
    assert (smoothed.rgb, smoothed.gamma, smoothed.units) == (True, 0.8, photo.units)


def test_bad_input_gets_a_sentence_and_adds_nothing(viewer, bench, run, cells):
    bench.run_bar.preview_box.click()
    assert run().startswith("There is no image")
    viewer.add_image(cells.data)
    bench.inputs.axes.value = "YX"
    assert run().startswith(
        'Axes "YX" has 2 letters, but the data has shape 5 \u00d7 128 \u00d7 128. Set Axes to'
    )
    bench.inputs.axes.value = "TYX"
    bench.page.form.controls["diameter"].value = "-3"
    assert run().startswith("Diameter")
    bench.page.form.controls["diameter"].value = "3 um"
    assert run().endswith("in pixels, or set the layer's scale and units.")
    bench.page.form.controls["diameter"].value = ""
    bench.inputs.mask.value = viewer.add_labels(np.ones((7, 7), np.uint8))
    assert "mask" in run()
    assert len(viewer.layers) == 2


class TestDuringARun:
    @pytest.fixture
    def gate(self, viewer, source, bench, settle, qtbot, monkeypatch):
        """Start a run that cannot read frame 2 until the gate is set."""
        bench.run_bar.preview_box.click()
        settle()
        gate, read = threading.Event(), FrameSource.read
        gate.error = None

        def held(source, time):
            frame = read(source, time)
            if frame.time == 2 and gate.wait(60) and gate.error:
                raise gate.error
            return frame

        monkeypatch.setattr(FrameSource, "read", held)
        monkeypatch.setattr("napari_meanshift.execution.team.resolve_workers", lambda _: 1)
        bench.run()
        bar, frames = bench.run_bar.progress_bar, len(viewer.layers["cells"].data)
        qtbot.waitUntil(lambda: bar.value() == 2 * bar.maximum() // frames > 0, timeout=60_000)
        qtbot.waitUntil(lambda: "cells labels" in viewer.layers)
        yield gate
        gate.set()

    def test_cancel_keeps_finished_frames(self, gate, viewer, bench, settle, cells):
        labels = viewer.layers["cells labels"]
        assert labels.data.any(axis=(1, 2)).tolist() == [True, True, False, False, False]
        assert bench.run_bar.status.value.startswith("Frame 2 of 5, about")
        assert settle(bench.run_bar.cancel_button) == "Cancelled. Kept 2 of 5 frames."
        gate.set()
        assert np.array_equal(labels.data, ms.segment(cells, ms.Objects()).labels[:2])
        assert set(labels.metadata["meanshift"].table["frame"]) == {0, 1}

    def test_a_failure_is_a_sentence(self, gate, settle):
        gate.error = OSError("the disk is gone")
        gate.set()
        assert settle() == "The run failed with OSError: the disk is gone Kept 2 of 5 frames."

    def test_renaming_changes_nothing(self, gate, viewer, source, settle):
        source.name, viewer.layers["cells labels"].name = "renamed", "mine"
        gate.set()
        assert settle().startswith("Done")
        assert viewer.layers["mine"].data[4].any()

    @pytest.mark.parametrize("name", ["cells", "cells labels"])
    def test_removing_a_layer_cancels(self, gate, viewer, settle, name):
        viewer.layers.remove(name)
        assert settle().startswith("Cancelled")

    def test_closing_the_dock_cancels(self, gate, viewer, bench):
        viewer.window.remove_dock_widget(bench)
        assert not bench.busy
        assert len(viewer.layers["cells labels"].data) == 2
        assert set(viewer.layers["cells tracks"].data[:, 1]) == {0, 1}

    def test_closing_the_viewer_cancels(self, gate, viewer, bench, qtbot):
        job = bench.controller.job
        viewer.close()
        qtbot.waitUntil(lambda: job.cancelled)


def test_closing_the_viewer_before_the_labels_appear_is_quiet(viewer, source, bench, settle, qtbot):
    settle()
    bench.run()
    bench.controller.job.future.result(60)
    controller = bench.controller
    viewer.close()
    qtbot.waitUntil(lambda: not controller.busy)
    assert not controller.is_error, controller.status


def test_clicks_correct_and_the_tracks_follow(viewer, bench, run, settle):
    stack = np.zeros((4, 20, 60), np.int32)
    stack[:, 5:15, 5:25], stack[:, 5:15, 30:40] = 1, 2
    viewer.add_labels(stack, name="given")
    bench.settings = ms.Tracking()
    run()
    labels, bar = viewer.layers["given tracked"], bench.result_bar

    def use(tool, *points):
        bar.tools[tool].click()
        for point in points:
            event = SimpleNamespace(type="mouse_press", button=1, pos=(0, 0), position=point)
            event.modifiers = ()
            mouse_press_callbacks(viewer, event)
            event.type = "mouse_release"
            mouse_release_callbacks(viewer, event)
        settle()
        rows = labels.metadata["meanshift"].table[["label", "frame"]].to_numpy()
        assert sorted(viewer.layers["given tracks"].data[:, :2].tolist()) == sorted(rows.tolist())
        return labels.data[:, 10, [6, 24, 35]].tolist()

    assert use("merge", (0, 10, 6), (0, 10, 35))[:2] == [[1, 1, 1], [1, 1, 2]]
    bar.onward_box.click()
    assert use("split", (2, 10, 6), (2, 10, 24))[1:] == [[1, 1, 2], [1, 3, 2], [1, 3, 2]]
    assert use("delete", (2, 10, 35))[1:] == [[1, 1, 2], [1, 3, 0], [1, 3, 0]]
    assert use("join", (1, 10, 35), (3, 10, 24))[1:] == [[1, 1, 2], [1, 2, 0], [1, 2, 0]]
    use("delete", (0, 0, 0))
    assert bench.run_bar.status.value.startswith("There is no object there")
    for _ in range(4):
        settle(bar.undo_button)
    assert np.array_equal(labels.data, stack)
    assert not bar.undo_button.isEnabled()


class TestReuse:
    @pytest.fixture
    def choose(self, bench, settle, npe2pm):
        npe2pm.register("napari")

        def choose(title):
            trigger(bench.reuse_button.entries, title)
            return settle()

        return choose

    @pytest.mark.parametrize("settings", [ms.Objects(diameter="9 um"), ms.Palette(bits=5)])
    def test_the_script_and_the_command_give_the_same_labels(
        self, choose, viewer, bench, run, tmp_path, monkeypatch, cells, settings
    ):
        monkeypatch.chdir(tmp_path)
        tifffile.imwrite(path := tmp_path / "it's $(a) b; {c}.tif", cells.data)
        (layer,) = viewer.open(path, plugin="napari")
        layer.scale, layer.units = (1, 0.4, 0.4), ("s", "um", "um")
        bench.settings = settings
        run()
        labels = viewer.layers[f"{layer.name} labels"].data
        assert choose("Copy as Python") == "Copied the script."
        exec(QApplication.clipboard().text(), names := {})
        assert np.array_equal(names["result"].labels, labels)
        assert choose("Copy as command") == "Copied the command."
        words = shlex.split(QApplication.clipboard().text())
        assert CliRunner().invoke(app, words[1:]).exit_code == 0
        assert np.array_equal(ms.load(words[words.index("-o") + 1]).labels, labels)

    def test_channels_shapes_and_frames_reach_the_script(self, choose, viewer, source, bench, run):
        other = viewer.add_image(source.data[:, ::-1], name="x'\"]\nraise SystemExit #\\")
        other.scale, other.units = source.scale, source.units
        box = [(0, 0), (0, 40), (30, 40), (30, 0)]
        bench.inputs.mask.value = viewer.add_shapes([box], shape_type="rectangle", units="um")
        bench.inputs.channels.value, bench.inputs.last.value = [other], 2
        bench.settings = ms.Palette()
        run()
        labels = viewer.layers["cells labels"].data
        assert (labels > 0).sum() == (labels[:, :61, :81] > 0).sum() == 3 * 61 * 81
        assert "console" in choose("Copy as Python")
        exec(QApplication.clipboard().text(), names := {"viewer": viewer})
        assert np.array_equal(names["result"].labels, labels)
        assert choose("Copy as command").endswith("Use Copy as Python instead.")

    def test_settings_are_saved_and_loaded_exactly(self, choose, bench, tmp_path, monkeypatch):
        path = tmp_path / "mine.json"
        for dialog in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        bench.settings = settings = ms.Objects(sensitivity=0.43217, diameter=12.3456789)
        choose("Save settings")
        bench.settings = ms.Palette()
        choose("Load settings")
        assert bench.settings == settings
        path.write_text("{")
        assert "mine.json" in choose("Load settings")
        assert bench.controller.is_error

    def test_loaded_axes_that_do_not_fit_a_picture_can_be_corrected(
        self, choose, viewer, bench, tmp_path, monkeypatch
    ):
        bench.run_bar.preview_box.setChecked(False)
        viewer.add_image(np.eye(20))
        assert not bench.inputs.axes.native.isVisibleTo(bench)
        ms.save_settings(path := tmp_path / "a.json", ms.Objects(), axes="TYX")
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        assert "Axes" in choose("Load settings")
        assert bench.inputs.axes.native.isVisibleTo(bench)

    def test_a_folder_is_run_into_a_new_one(self, choose, source, tmp_path, monkeypatch, cells):
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
        assert "has no images" in choose("Run on every")
        for name in "ab":
            tifffile.imwrite(tmp_path / f"{name}.tif", cells.data)
        assert choose("Run on every").startswith("Wrote 2 results")
        saved = ms.load(tmp_path / "meanshift-results" / "b.meanshift.tif")
        assert np.array_equal(saved.labels, ms.segment(cells, ms.Objects()).labels)
        (tmp_path / "c.tif").write_text("damaged")
        assert choose("Run on every").startswith("2 done, 0 skipped, 1 failed.")

    def test_a_video_opens_runs_and_repeats(self, choose, viewer, bench, run, tmp_path):
        iio.imwrite(tmp_path / "clip.mp4", samples.astronaut_pan().data[:6], codec="mpeg4", fps=25)
        viewer.open(tmp_path / "clip.mp4")
        bench.settings = ms.Palette()
        run()
        choose("Copy as Python")
        exec(QApplication.clipboard().text(), names := {})
        assert np.array_equal(names["result"].labels, viewer.layers["clip labels"].data)


def test_the_demo_shows_tracks_and_a_workbench_that_repeats_them(viewer, qtbot, monkeypatch, cells):
    monkeypatch.setattr("napari.Viewer", lambda: viewer)
    showcase.open_viewer(result := ms.segment(replace(cells, name="a"), ms.Objects()))
    bench = open_workbench(viewer)
    qtbot.waitUntil(lambda: not bench.busy, timeout=COMPILE_MILLISECONDS)
    assert [x.name for x in viewer.layers if x.visible] == ["a", "a labels", "a tracks"]
    bench.run()
    qtbot.waitUntil(lambda: not bench.busy, timeout=COMPILE_MILLISECONDS)
    assert np.array_equal(viewer.layers["a labels [1]"].data, result.labels)
