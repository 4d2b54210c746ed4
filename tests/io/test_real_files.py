"""Files from real microscopes and cameras, against a second reader where there is one."""

from pathlib import Path

import av
import imagecodecs
import numpy as np
import pytest
import zarr

import napari_meanshift as ms
from made_files import decoded

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason=f"needs the data in {DATA}")


def by_libtiff(path):
    return imagecodecs.tiff_decode(path.read_bytes(), index=None)


@pytest.mark.parametrize(
    ("name", "axes", "spacing"),
    [
        ("formats/imagej_tzcyx.tif", "TZCYX", {"T": 10, "Z": 0.125, "Y": 0.1242, "X": 0.1242}),
        ("formats/imagej_tyx_float32.tif", "TYX", {"T": 59.86, "Y": 0.3514, "X": 0.3514}),
        ("formats/imagej_rgb48_hela.tif", "YXC", {"Y": 0.0515, "X": 0.0515}),
        ("formats/tcyx_int8.ome.tif", "TCYX", {}),
        ("stacks/Fluo-N3DH-CHO_02_img.tif", "TZYX", {}),
        ("stacks/dna_confocal_widefield_zcyx.tif", "ZCYX", {"Z": 0.4994, "Y": 0.5119, "X": 0.5119}),
        ("stacks/cells3d_nuclei.tif", "ZYX", {}),
    ],
)
def test_tiffs(name, axes, spacing):
    image = ms.read(DATA / name, axes="ZYX" if "cells3d" in name else None)
    assert (image.axes, image.is_color) == (axes, "rgb" in name)
    assert image.spacing == pytest.approx(spacing, abs=1e-4)
    assert image.units == {axis: "s" if axis == "T" else "um" for axis in spacing}
    expected = by_libtiff(DATA / name).reshape(image.data.shape)
    np.testing.assert_array_equal(image.data, expected, strict=True)


@pytest.mark.parametrize("name", ["gray_16bit.png", "palette.png", "rgba.png"])
def test_pngs(name):
    path = DATA / "formats" / name
    expected = imagecodecs.png_decode(path.read_bytes())
    np.testing.assert_array_equal(ms.read(path).data, expected, strict=True)


def test_the_turned_jpeg():
    image = ms.read(path := DATA / "formats/exif_orientation6.jpg")
    assert (image.data.shape, image.spacing) == ((1200, 1800, 3), {})
    expected = np.rot90(imagecodecs.jpeg8_decode(path.read_bytes()), -1)
    assert np.abs(image.data.astype(int) - expected).max() <= 2


def test_the_gif():
    path = DATA / "formats/animated.gif"
    np.testing.assert_array_equal(ms.read(path).data[..., :3], decoded(path))


@pytest.mark.parametrize(
    ("name", "level", "labels", "axes"),
    [("idr6001240_v05", "2", "0", "CZYX"), ("tubhiswt_v04", "0", "embryo", "TCZYX")],
)
def test_zarrs_and_the_labels_of_the_same_size(name, level, labels, axes):
    path = DATA / f"formats/{name}.ome.zarr"
    assert ms.read(path).axes == axes
    np.testing.assert_array_equal(ms.read(path).data, zarr.open_array(path / level, mode="r"))
    expected = zarr.open_array(path / "labels" / labels / level, mode="r")
    np.testing.assert_array_equal(ms.read(path, labels=0).data, np.squeeze(expected))


@pytest.mark.parametrize(
    "name", ["formats/clip.avi", "videos/tennis_sif.mp4", "videos/foreman_cif_f20-40_lossless.mkv"]
)
def test_videos(name):
    data = ms.read(DATA / name).data
    times = np.random.default_rng(0).integers(len(data), size=6).tolist()
    expected = {}
    with av.open(str(DATA / name)) as container:
        for last, frame in enumerate(container.decode(video=0)):
            if last in times:
                expected[last] = frame.to_ndarray(format="rgb24")
    assert len(data) == last + 1
    for time in times:
        np.testing.assert_array_equal(data[time], expected[time])


def test_a_challenge_folder():
    folder = DATA / "ctc/Fluo-N2DL-HeLa/01"
    expected = [by_libtiff(path).squeeze() for path in sorted(folder.iterdir())]
    np.testing.assert_array_equal(ms.read(folder).data, expected)


def test_a_lazy_file_segments_like_its_pixels():
    image = ms.read(DATA / "videos/foreman_cif_f20-40_lossless.mkv")
    expected = ms.segment(np.asarray(image.data), ms.Palette(), axes="TYXC")
    np.testing.assert_array_equal(ms.segment(image, ms.Palette()).labels, expected.labels)
