import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Labels, Tracks

import napari_meanshift as ms
from napari_meanshift.plugin.workbench import open_workbench
from napari_meanshift.samples import simulate_cells


@pytest.fixture(scope="module")
def movie():
    return simulate_cells(frames=20, size=160, cells=5)


def run(widget, qtbot):
    widget.run()
    qtbot.waitUntil(lambda: not widget.busy, timeout=300_000)
    return widget.run_bar.status.value


@pytest.mark.parametrize("axes", ["TYX", "CTYX", "TCYX"])
def test_tracks_lie_on_their_cells_and_carry_the_lineage(movie, axes):
    viewer, data = ViewerModel(), movie.image.data
    data = np.stack([data, data], axis=axes.index("C")) if "C" in axes else data
    layer = viewer.add_image(
        data, name="cells", scale=[2.0] * data.ndim, translate=[3.0] * data.ndim
    )
    result = ms.segment(layer, ms.Objects(), axes=axes)
    labels, tracks = ms.add_layers(viewer, result)
    assert tracks.name == "cells tracks"
    assert tracks.graph == {child: [mother] for child, mother in result.lineage.items()} != {}
    for label, *point in tracks.data:
        pixel = np.round(labels.world_to_data(tracks.data_to_world(point))).astype(int)
        assert labels.data[tuple(pixel)] == label


@pytest.mark.parametrize("frames", [0, slice(0, 2)])
def test_stills_and_empty_results_get_no_tracks(movie, frames):
    data = movie.image.data[frames]
    result = ms.segment(data * (data.ndim == 2), ms.Objects(), axes="TYX"[-data.ndim :])
    assert [type(layer) for layer in ms.add_layers(ViewerModel(), result)] == [Labels]


def test_the_widget_shows_its_estimates_and_takes_corrections(viewer, movie, qtbot):
    viewer.add_image(movie.image.data, scale=(1, 0.5, 0.5), units=("s", "um", "um"))
    widget = open_workbench(viewer)
    controls = widget.page.form.controls
    assert run(widget, qtbot).startswith("Done")
    assert controls["polarity"].native.currentText() == "auto: bright"
    assert controls["noise"].native.placeholderText().startswith("auto: ")
    assert isinstance(viewer.layers[-1], Tracks)
    controls["noise"].value = "1e6"
    run(widget, qtbot)
    assert widget.result_bar.summary.value.startswith("No objects")


def test_the_track_widget_links_a_labels_layer(viewer, movie, qtbot):
    widget = open_workbench(viewer)
    widget.settings = ms.Tracking()
    assert "no Labels layer" in run(widget, qtbot)
    viewer.add_labels(movie.labels, name="masks")
    assert run(widget, qtbot).startswith("Done")
    assert [layer.name for layer in viewer.layers] == ["masks", "masks tracked", "masks tracks"]
    assert len(viewer.layers[-1].graph) == len(movie.parents)
