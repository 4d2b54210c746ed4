"""Results that lie in a store, in napari."""

import threading
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManager

import napari_meanshift as ms
from made_results import blocks, dividing, interrupted
from napari_meanshift.model.frames import FrameSource
from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.control.recipe import Recipe
from napari_meanshift.plugin.control.source import Choice, Source
from napari_meanshift.plugin.layers import result_of
from napari_meanshift.plugin.opener import OpenWidget
from napari_meanshift.plugin.readers import read_images
from napari_meanshift.plugin.workbench import open_workbench


@pytest.fixture
def model():
    PluginManager.instance().discover()
    return ViewerModel()


@pytest.fixture
def controller(model, memory_of, tmp_path):
    memory_of(1000)
    controller = Controller(model)
    controller.set_preview(False)
    controller.choose_folder(tmp_path)
    return controller


def settle(controller):
    while controller.busy:
        controller.poll()
        time.sleep(0.002)
    assert not controller.is_error, controller.status


def run(controller, settings):
    controller.configure(lambda: settings)
    controller.run()
    settle(controller)
    return controller.producing.products[-1].layers


def colors():
    rows = np.repeat(np.array([(200, 30, 30), (30, 30, 120)], np.uint8), 300, axis=0)
    return np.tile(rows, (2, 20, 1, 1))


def test_layers_of_a_store_lie_where_those_in_memory_do(model, tmp_path):
    source = model.add_image(
        colors().transpose(0, 3, 1, 2), rgb=False, scale=(2, 1, 3, 4), translate=(1, 0, 5, 6)
    )
    options = {"axes": "TCYX", "frames": range(1, 2)}
    held = ms.add_layers(model, ms.segment(source, ms.Palette(), **options))
    stored = ms.add_layers(
        model, ms.segment(source, ms.Palette(), out=tmp_path / "a.zarr", **options)
    )
    for ours, theirs in zip(stored, held, strict=True):
        assert (ours.multiscale, ours.editable, len(ours.data)) == (True, False, 3)
        assert not any(isinstance(level, np.ndarray) for level in ours.data)
        np.testing.assert_array_equal(ours.data[1], theirs.data[..., ::2, ::2])
        np.testing.assert_array_equal(ours.extent.world, theirs.extent.world)


def test_the_reader_opens_a_store_as_a_result_or_an_image(model, tmp_path):
    result = ms.track(dividing(), spacing={"X": "2 um"}, out=tmp_path / "a.ome.zarr")
    labels, tracks = model.open(tmp_path / "a.ome.zarr" / "zarr.json", plugin="napari-meanshift")
    assert result_of(labels).lineage == result.lineage
    assert (labels.multiscale, labels.editable, labels.scale[-1]) == (True, False, 2)
    assert tracks.graph == {child: [mother] for child, mother in result.lineage.items()}
    labels.save(tmp_path / "a.meanshift.tif", plugin="napari-meanshift")
    np.testing.assert_array_equal(ms.load(tmp_path / "a.meanshift.tif").labels, result.labels)
    ms.smooth(blocks(), out=tmp_path / "b.ome.zarr")
    (image,) = model.open(tmp_path / "b.ome.zarr" / "zarr.json", plugin="napari-meanshift")
    np.testing.assert_array_equal(image.data, ms.smooth(blocks()))


@pytest.mark.parametrize("name", ["a.ome.zarr/zarr.json", "a.meanshift.tif"])
def test_loaded_classes_have_their_colours(model, tmp_path, name):
    result = ms.segment(colors(), ms.Palette(), axes="TYXC", out=tmp_path / "a.ome.zarr")
    result.save(tmp_path / "a.meanshift.tif")
    classes, _ = model.open(tmp_path / name, plugin="napari-meanshift")
    shown = classes.get_color(int(result.classes[0, 0, 0]))
    np.testing.assert_allclose(shown[:3] * 255, (200, 30, 30), atol=4)


def test_a_plane_that_does_not_fit_opens_as_a_pyramid(tmp_path, memory_of):
    data = np.arange(2 * 50 * 2500, dtype=np.uint16).reshape(2, 50, 2500)
    tifffile.imwrite(path := tmp_path / "a.ome.tif", data, metadata={"axes": "TYX"}, tile=(16, 64))
    memory_of(1000)
    ((levels, options, _),) = read_images(str(path))
    assert (options["multiscale"], len(levels)) == (True, 3)
    for level, step in zip(levels, (1, 2, 4), strict=True):
        np.testing.assert_array_equal(level[1, 3:, 5:600:3], data[1, ::step, ::step][3:, 5:600:3])


def test_each_run_has_its_own_store_and_a_cut_makes_another(model, controller, tmp_path):
    (tmp_path / "a_b_regions.ome.zarr").mkdir()
    (theirs := tmp_path / "a_b_regions.ome.zarr" / "notes.txt").write_text("mine")
    controller.choose(Choice((model.add_image(blocks().data, name="../a b"),), "TYX"))
    stores = []
    for settings in (ms.Regions(), ms.Regions(), ms.Regions(n_regions=2), ms.Regions(min_size=9)):
        (layer,) = run(controller, settings)
        np.testing.assert_array_equal(
            layer.data[0], ms.segment(blocks().data, settings, axes="TYX").labels
        )
        stores.append(result_of(layer).store.name)
        assert stores[-1] in controller.status
    assert stores == [f"a_b_regions_{number}.ome.zarr" for number in (2, 2, 3, 4)]
    assert theirs.read_text() == "mine"
    controller.choose_tool("delete")
    assert "read-only" in controller.status


def test_cancel_keeps_the_store_and_run_resumes_it(model, controller, tmp_path, monkeypatch):
    data, read, reached, gate = (
        blocks(60).data,
        FrameSource.read,
        threading.Event(),
        threading.Event(),
    )

    def waiting(self, time, box=None):
        if time == 50:
            reached.set()
            gate.wait(60)
        return read(self, time, box)

    monkeypatch.setattr(FrameSource, "read", waiting)
    controller.choose(Choice((model.add_image(data, name="a"),), "TYX"))
    controller.configure(ms.Palette)
    controller.run()
    assert reached.wait(300)
    controller.cancel()
    assert "Run resumes it" in controller.status
    assert len(model.layers) == 1
    (draft,) = (tmp_path / "a_palette.ome.zarr").glob("unfinished-*")
    (draft / "meanshift" / "witness").touch()
    controller.run()
    gate.set()
    settle(controller)
    assert (tmp_path / "a_palette.ome.zarr" / "meanshift" / "witness").exists()
    expected = ms.segment(data, ms.Palette(), axes="TYX")
    np.testing.assert_array_equal(model.layers["a labels"].data[0], expected.labels)
    np.testing.assert_array_equal(model.layers["a classes"].data[0], expected.classes)


def test_smoothed_colour_and_channels_look_like_their_sources(model, controller):
    controller.choose(Choice((model.add_image(colors(), rgb=True),), "TYXC"))
    (layer,) = run(controller, ms.Smoothing())
    assert (layer.rgb, layer.multiscale) == (True, True)
    np.testing.assert_array_equal(np.asarray(layer.data[0]), colors(), strict=True)
    pair = tuple(model.add_image(data) for data in (blocks().data, blocks().data[::-1]))
    controller.choose(Choice(pair, "TYX"))
    found = [layer.data[0] for layer in run(controller, ms.Smoothing())]
    np.testing.assert_array_equal(found, ms.smooth(pair, axes="TYX"))


def test_large_frames_are_previewed_masked_and_inspected_in_parts(
    model, controller, tiles_of, monkeypatch
):
    class Watched:
        shape, dtype, ndim, size, largest = (40, 48), np.dtype("u2"), 2, 40 * 48, 0

        def __getitem__(self, key):
            self.largest = max(self.largest, blocks().data[0][key].size)
            return blocks().data[0][key]

    monkeypatch.setattr("napari_meanshift.plugin.control.preview.MAX_PIXELS", 256)
    monkeypatch.setattr("napari_meanshift.execution.fingerprints._GLANCE", 4)
    layer = model.add_image([finest := Watched(), blocks().data[0, ::2, ::2]])
    shapes = model.add_shapes([[(2, 3), (35, 9), (20, 45)]], shape_type="polygon")
    mask = Source(Choice((layer,), "YX", shapes)).mask()
    expected = ms.segment(blocks().data[0], ms.Regions(), mask=mask)
    tiles_of(256)
    finest.largest = 0
    controller.set_preview(True)
    controller.choose(Choice((layer,), "YX", shapes))
    controller.configure(ms.Regions)
    settle(controller)
    assert controller.previewing.shown
    (labels,) = run(controller, ms.Regions())
    np.testing.assert_array_equal(np.asarray(labels.data[0]) > 0, expected.labels > 0)
    assert labels.features["area (px²)"].sum() == mask.sum()
    assert finest.largest == 256
    assert (
        "out='Image_regions.ome.zarr'" in Recipe(controller.request.source, ms.Regions()).script()
    )


def test_the_workbench_shows_the_folder_and_why_there_are_no_edits(
    viewer, qtbot, memory_of, tmp_path
):
    tifffile.imwrite(path := tmp_path / "a.ome.tif", blocks().data, metadata={"axes": "TYX"})
    viewer.open(path, plugin="napari-meanshift")
    bench = open_workbench(viewer)
    qtbot.waitUntil(lambda: not bench.busy, timeout=300_000)
    assert not bench.store_bar.isVisible()
    memory_of(1000)
    bench.settings = ms.Palette()
    qtbot.waitUntil(bench.store_bar.isVisible)
    assert Path(bench.store_bar.folder.text()) == tmp_path / "meanshift-results"
    bench.store_bar.folder.setText(str(tmp_path / "other"))
    bench.store_bar.folder.editingFinished.emit()
    bench.run()
    qtbot.waitUntil(lambda: not bench.busy, timeout=300_000)
    assert ms.load(tmp_path / "other" / "a_palette.ome.zarr").given == ms.Palette()
    assert not any(button.isEnabled() for button in bench.result_bar.tools.values())
    assert "read-only" in bench.result_bar.prompt.value


def test_the_open_widget_takes_a_stores_folder_once_it_is_finished(qapp, model, tmp_path):
    widget = OpenWidget(model)
    widget.choose(path := interrupted(blocks(40), ms.Palette(), tmp_path / "a.ome.zarr"))
    assert "is unfinished" in widget.status.value
    ms.segment(blocks(40), ms.Palette(), out=path)
    widget.open()
    assert [layer.name for layer in model.layers] == ["blocks classes", "blocks labels"]
