"""Many runs in one viewer, one after another and all at once."""

import gc
import os
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import cycle, islice

import numpy as np
from napari.components import ViewerModel

import napari_meanshift as ms
from napari_meanshift import samples
from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.control.source import Choice
from napari_meanshift.plugin.workbench import open_workbench

METHODS = ms.Objects(), ms.Regions(), ms.Palette(), ms.Smoothing()
COMPILE_MILLISECONDS = 300_000


def cells():
    return samples.simulate_cells(frames=2, size=64, cells=2).image.data.copy()


def eventually(holds):
    deadline = time.monotonic() + COMPILE_MILLISECONDS / 1000
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def references(layers):
    """Refer weakly to layers, to the memory of their pixels, and to their results."""
    arrays = [x.data if x.data.base is None else x.data.base for x in layers]
    results = [x.metadata["meanshift"] for x in layers if "meanshift" in x.metadata]
    return [weakref.ref(each) for each in (*layers, *arrays, *results)]


def survivors(made):
    gc.collect()
    return [type(alive).__name__ for reference in made if (alive := reference()) is not None]


def test_a_hundred_runs_leave_no_layers_results_threads_or_callbacks():
    model, made, counts = ViewerModel(), [], []
    controller = Controller(model)
    controller.choose(Choice((model.add_image(cells()),), "TYX"))
    controller.set_preview(False)
    threads = set(threading.enumerate())

    def is_idle():
        controller.poll()
        return not controller.busy

    for number, settings in enumerate(islice(cycle(METHODS), 100)):
        controller.configure(settings.model_copy)
        controller.run()
        if number % 5 == 4:
            controller.cancel()
        eventually(is_idle)
        assert not controller.is_error, controller.status
        made += references(model.layers[1:])
        del model.layers[1:]
        emitters = model.dims.events.point, model.layers[0].events.data, model.layers.events.removed
        counts.append([len(emitter.callbacks) for emitter in emitters])
    eventually(lambda: is_idle() and set(threading.enumerate()) <= threads)
    model.layers.selection.active = model.layers[0]  # napari remembers the last that was active
    assert len(made) >= 2 * 80  # a layer and its pixels from each run that was not cancelled
    assert survivors(made) == []
    assert counts[-1] == counts[0]


def test_a_real_viewer_lets_go_of_images_previews_and_results(viewer, qtbot):
    bench, made = open_workbench(viewer), []

    def settle():
        qtbot.waitUntil(lambda: not bench.busy, timeout=COMPILE_MILLISECONDS)
        qtbot.wait(20)

    for settings in METHODS:
        bench.settings = settings
        viewer.add_image(cells())
        settle()
        bench.run()
        settle()
        assert bench.run_bar.status.value.startswith("Done")
        made += references(viewer.layers)
        viewer.layers.clear()
        settle()
    assert survivors(made) == []


def test_segmentations_run_at_once_beside_naparis_own_parallel_kernel():
    # In a process of its own, since Numba keeps its first threading layer, and a clash aborts.
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue", "NUMBA_NUM_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


def segment_while_drawing():
    import numba

    from napari_meanshift.plugin.control import kernels

    stack, model = cells(), ViewerModel()

    def run(settings):
        if type(settings) is ms.Smoothing:
            return ms.smooth(stack, settings, axes="TYX", workers=2)
        return ms.segment(stack, settings, axes="TYX", workers=2).labels

    expected = [run(settings) for settings in METHODS]
    with ThreadPoolExecutor(len(METHODS)) as pool:
        pool.submit(kernels.await_label_colors)
        labels = model.add_labels(np.arange(512 * 512, dtype=np.int32).reshape(512, 512))
        futures = [pool.submit(run, settings) for settings in METHODS * 10]
        while wait(futures, 0).not_done:
            labels.refresh()
    for future, wanted in zip(futures, cycle(expected)):
        np.testing.assert_array_equal(future.result(), wanted)
    assert numba.threading_layer() == "workqueue"  # this raises unless napari's kernel has run


if __name__ == "__main__":
    segment_while_drawing()
