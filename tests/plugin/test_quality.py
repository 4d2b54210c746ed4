import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QFileDialog

import napari_meanshift as ms
from napari_meanshift.plugin.workbench import open_workbench
from reference.measures import cells

TRUTH = np.stack([cells((48, 64), 5 + time, 1) + 1 for time in range(5)])
STACK = np.random.default_rng(0).normal(40.0 * TRUTH, 1)


@pytest.fixture
def widget(viewer):
    viewer.add_image(STACK, name="stack", scale=(5, 1, 1))
    viewer.add_labels(TRUTH // 2, name="found", scale=(5, 1, 1))
    return viewer.window.add_plugin_dock_widget("napari-meanshift", "Quality and tuning")[1]


def press(widget, button, qtbot):
    button.native.click()
    qtbot.waitUntil(lambda: not widget.job.running, timeout=300_000)
    return widget.job.status.value


def paint(viewer, widget, labels):
    widget.choices.reference.value = viewer.add_labels(labels, name="mine", scale=(5, 1, 1))


def test_labels_are_measured_plotted_and_saved(viewer, widget, qtbot, tmp_path, monkeypatch):
    viewer.layers["found"].name = "renamed"
    assert press(widget, widget.measure_button, qtbot) == "Measured 5 of 5 frame(s) of renamed."
    expected, report = ms.evaluate(TRUTH // 2, image=STACK, axes="TYX").table, widget.report
    report.summary.selectRow(4)
    assert report.canvas.figure.axes[0].lines[0].get_ydata().tolist() == expected["si"].tolist()
    qtbot.mouseClick(
        report.canvas, Qt.MouseButton.LeftButton, pos=QPoint(report.canvas.width() - 15, 60)
    )
    assert viewer.dims.current_step[0] == 4
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a.csv"), ""))
    widget.save_button.native.click()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), expected)


def test_only_painted_frames_are_compared(viewer, widget, qtbot):
    paint(viewer, widget, TRUTH * np.array([0, 1, 0, 1, 0])[:, None, None])
    widget.choices.sparse.value = False
    assert press(widget, widget.measure_button, qtbot).startswith("Measured 2 of 5")
    pri = ms.metrics.compare(TRUTH[3] // 2, TRUTH[3])["pri"]
    assert [widget.report.frames.item(1, column).text() for column in (0, 1)] == ["3", f"{pri:.3g}"]
    widget.report.frames.cellClicked.emit(1, 0)
    assert viewer.dims.current_step[0] == 3


def test_a_run_on_some_frames_is_measured_against_those(viewer, widget, qtbot):
    result = ms.segment(viewer.layers["found"], ms.Tracking(), axes="TYX", frames=range(2, 5))
    widget.choices.labels.value = ms.add_layers(viewer, result)[0]
    paint(viewer, widget, TRUTH // 2 * np.array([1, 0, 0, 1, 0])[:, None, None])
    assert press(widget, widget.measure_button, qtbot).startswith("Measured 1 of 3")
    assert widget.report.evaluation.table[["frame", "seg"]].to_numpy().tolist() == [[3, 1]]
    widget.report.frames.cellClicked.emit(0, 0)
    assert viewer.dims.current_step[0] == 3


def test_typed_axes_outlast_a_renaming(viewer, widget):
    widget.choices.axes.value = "ZYX"
    viewer.layers["stack"].name = "renamed"
    assert (widget.choices.image.current_choice, widget.choices.axes.value) == ("renamed", "ZYX")


def test_tuning_starts_from_the_workbench_and_fills_it_in(viewer, widget, qtbot):
    open_workbench(viewer).settings = ms.Palette(radius=150, seed=7)
    paint(viewer, widget, TRUTH * np.array([1, 0, 0, 0, 0])[:, None, None])
    widget.method.value = ms.Palette
    assert "The score rose" in press(widget, widget.tune_button, qtbot)
    settings = open_workbench(viewer).settings
    assert (settings.seed, settings.radius < 40) == (7, True)


def test_what_is_missing_is_named(viewer, widget, qtbot):
    assert "Paint a few objects" in press(widget, widget.tune_button, qtbot)
    paint(viewer, widget, 0 * TRUTH)
    assert "blank" in press(widget, widget.measure_button, qtbot)
    viewer.layers.remove("found")
    assert "Choose the Labels" in press(widget, widget.measure_button, qtbot)


def test_cancelling_shows_no_result(widget, qtbot, monkeypatch):
    def endless(*_, progress, **__):
        while True:
            progress(0, 1)

    monkeypatch.setattr("napari_meanshift.plugin.quality.widget.evaluate", endless)
    widget.measure_button.native.click()
    assert press(widget, widget.job.cancel_button, qtbot) == "Cancelled."
    assert widget.report.evaluation is None
