"""The life of a run, with a stand-in method that works until it is told to stop."""

import threading

import numpy as np
import pytest
from napari.components import ViewerModel

import napari_meanshift as ms
from napari_meanshift.plugin.panel import MethodPanel


class StandIn:
    def __init__(self):
        self.may_finish = threading.Event()
        self.ended = threading.Event()
        self.error = None
        self.thread = None
        self.presented = []

    def compute(self, image, settings, *, mask, progress):
        self.thread = threading.current_thread()
        try:
            while not self.may_finish.wait(0.005):
                progress(3, 10)
        finally:
            self.ended.set()
        if self.error:
            raise self.error
        return "result"

    def present(self, viewer, image, result):
        self.presented.append((result, threading.current_thread()))


@pytest.fixture
def method():
    method = StandIn()
    yield method
    method.may_finish.set()


@pytest.fixture
def panel(viewer, method, qtbot):
    """A docked panel in the middle of a run."""
    viewer.add_image(np.eye(8))
    panel = MethodPanel(viewer, ms.Palette, method.compute, method.present)
    viewer.window.add_dock_widget(panel)
    panel.run_button.native.click()
    qtbot.waitUntil(lambda: panel.progress_bar.value == 3)
    return panel


def test_work_runs_off_the_gui_thread_and_is_presented_on_it(panel, method, qtbot):
    assert (panel.progress_bar.visible, panel.progress_bar.max) == (True, 10)
    assert (panel.run_button.enabled, panel.cancel_button.enabled) == (False, True)
    method.may_finish.set()
    qtbot.waitUntil(lambda: not panel.running)
    assert method.thread is not threading.main_thread()
    assert method.presented == [("result", threading.main_thread())]
    assert (panel.run_button.enabled, panel.cancel_button.enabled) == (True, False)
    assert not panel.progress_bar.visible


def test_cancel_stops_the_work_and_allows_another_run(panel, method, qtbot):
    panel.cancel_button.native.click()
    qtbot.waitUntil(lambda: not panel.running)
    assert (panel.status.value, method.presented) == ("Cancelled.", [])
    method.may_finish.set()
    panel.run_button.native.click()
    qtbot.waitUntil(lambda: len(method.presented) == 1)


def test_a_result_that_arrives_with_cancel_is_dropped(panel, method, qtbot):
    method.may_finish.set()
    assert method.ended.wait(5)
    panel.cancel_button.native.click()
    qtbot.waitUntil(lambda: not panel.running)
    assert not method.presented


def test_removing_the_layer_cancels(panel, method, viewer, qtbot):
    viewer.layers.clear()
    qtbot.waitUntil(lambda: not panel.running)
    assert (panel.status.value, method.presented) == ("Cancelled.", [])


def test_closing_the_dock_cancels(panel, method, viewer, qtbot):
    viewer.window.remove_dock_widget(panel.native)
    qtbot.waitUntil(lambda: not panel.running)
    assert not method.presented


def test_closing_the_viewer_cancels(panel, method, viewer, qtbot):
    viewer.close()
    qtbot.waitUntil(method.ended.is_set)
    qtbot.wait(100)
    assert not method.presented


def test_being_deleted_with_its_window_cancels(method, qtbot):
    model = ViewerModel()
    model.add_image(np.eye(8))
    panel = MethodPanel(model, ms.Palette, method.compute, method.present)
    panel.run()
    panel.native.deleteLater()
    qtbot.waitUntil(method.ended.is_set)
    qtbot.wait(100)
    assert not method.presented


@pytest.mark.parametrize(
    ("error", "sentence"),
    [
        (ValueError("The mask does not fit."), "The mask does not fit."),
        (MemoryError(), "There is not enough memory. Crop the image, or use fewer frames."),
        (OSError("the disk is gone"), "The run failed with OSError: the disk is gone"),
    ],
)
def test_a_failure_becomes_a_sentence(panel, method, qtbot, error, sentence):
    method.error = error
    method.may_finish.set()
    qtbot.waitUntil(lambda: not panel.running)
    assert panel.status.value == sentence
    assert panel.run_button.enabled
