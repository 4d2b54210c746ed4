import errno
import json
import xml.etree.ElementTree as ET
from dataclasses import replace

import av
import numpy as np
import pandas as pd
import PIL.Image
import PIL.ImageSequence
import pytest
import tifffile
import zarr

import napari_meanshift as ms
from made_files import decoded, hyperstack, ome_zarr
from made_results import blocks, dividing, of_each_method, tracked
from napari_meanshift.api.batch import run_batch
from napari_meanshift.api.contents import content_of_run
from napari_meanshift.api.saving import write
from napari_meanshift.io.writers.formats import OUTPUT_FORMATS

NAMES = [f"a{kind.suffixes[0]}" for kind in OUTPUT_FORMATS.values()]


def by_pillow(path):
    with PIL.Image.open(path) as picture:
        return np.array([np.array(page) for page in PIL.ImageSequence.Iterator(picture)])


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["a.ome.tif", "a.tif", "a.imagej.tif"])
def test_tiffs_open_in_pillow(tmp_path, name):
    result = tracked()
    np.testing.assert_array_equal(by_pillow(result.save(tmp_path / name)), result.labels)


@pytest.mark.parametrize("name", ["a.ome.tif", "a.imagej.tif", "a.ome.zarr", "a.tif"])
def test_volumes_keep_their_axes_and_calibration(tmp_path, name):
    hyperstack(tmp_path / "in.tif")
    result = ms.segment(ms.read(tmp_path / "in.tif"), ms.Palette())
    image = ms.read(result.save(tmp_path / name))
    assert image.axes == "TZYX"
    np.testing.assert_array_equal(image.data, result.labels)
    kept = "YX" if name == "a.tif" else "TZYX"
    assert image.spacing == pytest.approx({axis: result.image.spacing[axis] for axis in kept})
    assert image.units == {axis: result.image.units[axis] for axis in kept}


def test_a_plane_of_many_strips_and_chunks(tmp_path):
    labels = np.arange(1100 * 700).reshape(1, 1100, 700) // 50_000
    result = ms.track(labels)
    np.testing.assert_array_equal(by_pillow(result.save(tmp_path / "a.tif")), result.labels)
    stored = zarr.open(result.save(tmp_path / "a.zarr"))["0"]
    np.testing.assert_array_equal(stored, result.labels)


def test_ome_zarr_is_a_label_image(tmp_path):
    path = tracked().save(tmp_path / "a.ome.zarr")
    about = json.loads((path / "zarr.json").read_text())["attributes"]["ome"]
    pyramid = about["multiscales"][0]
    assert "image-label" in about
    assert [axis["unit"] for axis in pyramid["axes"]] == ["minute", "micrometer", "micrometer"]
    assert pyramid["datasets"][0]["coordinateTransformations"][0]["scale"] == [5, 0.5, 0.25]


def test_an_interval_without_a_unit_is_not_called_seconds(tmp_path):
    result = ms.track(dividing(), spacing={"T": 3, "X": "2 cm"})
    image = ms.read(result.save(tmp_path / "a.ome.tif"))
    assert (image.spacing, image.units) == (pytest.approx({"X": 20_000}), {"X": "um"})


def test_ctc_splits_a_track_at_its_gap(tmp_path):
    folder = tracked().save(tmp_path / "res", format="ctc")
    tracks = np.loadtxt(folder / "res_track.txt", int).tolist()
    assert tracks == [[1, 0, 1, 0], [2, 0, 0, 0], [3, 2, 3, 2], [4, 2, 3, 1], [5, 2, 3, 1]]
    masks = np.concatenate([by_pillow(folder / f"mask00{time}.tif") for time in range(4)])
    assert masks.dtype == np.uint16
    np.testing.assert_array_equal(masks[:2], np.array([0, 1, 0, 0, 2])[dividing()[:2]])
    np.testing.assert_array_equal(masks[2:], np.array([0, 0, 4, 5, 3])[dividing()[2:]])


def test_ctc_ends_a_mother_that_outlives_her_division(tmp_path):
    result = tracked()
    result.labels[2:, 0, 0] = 1
    tracks = np.loadtxt(result.save(tmp_path / "res", format="ctc") / "res_track.txt", int)
    last_frames = dict(tracks[:, [0, 2]].tolist())
    assert all(last_frames[parent] < first for _, first, _, parent in tracks if parent)


@pytest.mark.parametrize("method", ["palette", "regions", "track"])
def test_csv_holds_the_table_and_the_tracks(tmp_path, method):
    result = of_each_method()[method]
    table = pd.read_csv(result.save(tmp_path / "a.csv"))
    pd.testing.assert_frame_equal(table, result.table, check_dtype=False)
    tracks = pd.read_csv(result.save(tmp_path / "a.tracks.csv")).sort_values(["track_id", "frame"])
    np.testing.assert_allclose(tracks[["track_id", "frame", "y", "x"]], result.tracks)
    assert dict(tracks.query("parent > 0")[["track_id", "parent"]].to_numpy()) == result.lineage


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("settings", [ms.Palette(), ms.Regions(), ms.Tracking()])
def test_streaming_writes_what_saving_does(tmp_path, name, settings):
    image = ms.Image(dividing(), "TYX") if settings == ms.Tracking() else blocks(5)
    saved = ms.segment(image, settings).save(tmp_path / "saved" / name)
    streamed = write(content_of_run(image, settings, workers=3), tmp_path / "streamed" / name)
    if name == "a.meanshift.tif":
        pd.testing.assert_frame_equal(ms.load(streamed).table, ms.load(saved).table)
        assert ms.load(streamed).stats == ms.load(saved).stats
    elif name == "a.ome.tif":  # each has an id of its own
        np.testing.assert_array_equal(by_pillow(streamed), by_pillow(saved))
    else:
        files = [[v for _, v in sorted(snapshot(p.parent).items())] for p in (streamed, saved)]
        assert files[0] == files[1]


def test_overlays_tint_the_labels_and_leave_the_rest(tmp_path):
    result = tracked()
    frames = decoded(result.save(tmp_path / "a.mp4")).astype(int)
    assert frames.shape == (4, 30, 40, 3)
    saturation = np.ptp(frames, axis=-1)
    assert saturation[result.labels > 0].mean() > 5 * saturation[result.labels == 0].mean()
    sheet = by_pillow(result.save(tmp_path / "a.png"))[0]
    assert sheet.shape == (64, 84, 3)
    np.testing.assert_array_equal(np.ptp(sheet[34:, 44:], axis=-1) > 0, result.labels[3] > 0)


def test_a_video_of_odd_size_keeps_its_rate(tmp_path):
    result = ms.track(dividing()[:, :29, :39], spacing={"T": "40 ms"})
    with av.open(result.save(tmp_path / "a.mp4")) as video:
        assert video.streams.video[0].average_rate == 25
    assert decoded(tmp_path / "a.mp4").shape == (4, 30, 40, 3)


@pytest.mark.parametrize("name", ["a.ome.tif", "a.tif", "a.imagej.tif", "a.ome.zarr"])
def test_smoothed_channels_and_colour(tmp_path, name):
    hyperstack(stack := tmp_path / "in.tif")
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (9, 8, 3), np.uint8)).save(
        photo := tmp_path / "in.png"
    )
    for source, tolerance in ((stack, 0), (photo, 0.5)):
        target = tmp_path / source.suffix[1:] / name
        assert (
            run_batch([source], target, ms.Smoothing(), output_is_folder=False)[0].status == "done"
        )
        given, written = ms.read(source), ms.read(target)
        pixels = np.transpose(written.data, [written.axes.index(axis) for axis in given.axes])
        np.testing.assert_allclose(pixels, ms.smooth(given), atol=tolerance, rtol=0)


def test_names_stay_text(tmp_path):
    name = '=1+1,"<a>&amp;\N{MICRO SIGN}\x07'
    image = ms.Image(blocks().data[:2], "CYX", channel_names=[name, "b\nc"], name=name)
    result = ms.segment(image, ms.Palette())
    assert pd.read_csv(result.save(tmp_path / "a.csv")).columns.equals(result.table.columns)
    path = result.save(tmp_path / "a.meanshift.tif")
    assert ms.load(path).image.channel_names == (name, "b\nc")
    stated = ET.fromstring(tifffile.tiffcomment(path)).find("{*}Image").get("Name")
    assert stated == name.replace("\x07", " ")


@pytest.mark.parametrize(("name", "id_"), [("a.imagej.tif", 2**16), ("a.ome.tif", 2**31)])
def test_an_id_that_does_not_fit_is_an_error(tmp_path, name, id_):
    result = tracked()
    result.labels = result.labels.astype(np.int64)
    result.labels[3, 0, 0] = id_ - 1
    assert by_pillow(result.save(tmp_path / name)).max() == id_ - 1
    result.labels[3, 0, 0] = id_
    with pytest.raises(ms.WriteError, match=f"{id_:,} does not fit"):
        result.save(tmp_path / name)


def test_too_many_tracks_for_ctc_are_an_error(tmp_path):
    result = ms.track(np.zeros((1, 256, 256)))
    result.labels[0] = np.arange(1, 2**16 + 1).reshape(256, 256)
    with pytest.raises(ms.WriteError, match="65,536 does not fit"):
        result.save(tmp_path / "res", format="ctc")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_write_leaves_the_old_output(tmp_path, name, fault):
    def fail(done, _):
        if done == 2:
            raise fault

    tracked().save(tmp_path / name)
    before = snapshot(tmp_path)
    with pytest.raises(ms.WriteError if isinstance(fault, OSError) else KeyboardInterrupt):
        ms.track(dividing()[::-1]).save(tmp_path / name, progress=fail)
    assert snapshot(tmp_path) == before


def test_a_shorter_result_leaves_no_old_masks(tmp_path):
    tracked().save(tmp_path, format="ctc")
    ms.track(dividing()[:1]).save(tmp_path, format="ctc")
    assert {path.name for path in tmp_path.iterdir()} == {"mask000.tif", "res_track.txt"}


def test_no_input_is_overwritten(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for time, plane in enumerate(dividing()):
        tifffile.imwrite(frames / f"mask{time}.tif", plane)
    (tmp_path / "link.tif").symlink_to(frames / "mask0.tif")
    ome_zarr(store := tmp_path / "a.ome.zarr")
    before = snapshot(tmp_path)
    for source, target, kind in [
        (frames / "mask0.tif", frames / "mask0.tif", None),
        (frames / "mask0.tif", tmp_path / "link.tif", None),
        (frames, frames / "mask2.tif", None),
        (frames, frames, "ctc"),
        (store, store, None),
        (store, store / "labels" / "nuclei", "ome-zarr"),
    ]:
        with pytest.raises(ms.WriteError, match="never overwritten"):
            ms.segment(ms.read(source), ms.Palette()).save(target, format=kind)
    with pytest.raises(ms.WriteError, match="never overwritten"):
        ms.track(ms.read(frames), image=replace(blocks(), data=dividing())).save(
            frames, format="ctc"
        )
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["thesis.txt", "mask_by_hand.tif", "0"])
def test_a_folder_with_other_things_is_not_replaced(tmp_path, name):
    (tmp_path / name).touch()
    for kind in ("ctc", "ome-zarr"):
        with pytest.raises(ms.WriteError, match=f"such as {name}"):
            tracked().save(tmp_path, format=kind)


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [("a.jpg", None, "no known ending"), ("a.tif", "csv", "ending of tiff"), ("a", "x", "one of")],
)
def test_a_doubtful_format_is_refused(tmp_path, name, kind, cause):
    with pytest.raises(ms.WriteError, match=cause):
        tracked().save(tmp_path / name, format=kind)
