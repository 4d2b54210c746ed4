import threading
from itertools import permutations

import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from napari.layers import Image as ImageLayer
from napari.layers import Labels
from skimage.data import astronaut

import napari_meanshift as ms
from pictures import stripes

CLIP = np.stack([astronaut()[::8, ::8][:48, time : time + 56] for time in range(6)])
GREY = CLIP[..., 1] // 2


def labels(data, axes=None, **options):
    return ms.segment(data, ms.Palette(), axes=axes, **options).labels


@pytest.mark.parametrize(
    "dtype", ["i1", "u2", ">u2", "i2", "u4", ">i4", "i8", "u8", "f2", "f4", ">f4", "f8", "g"]
)
def test_every_type_and_byte_order_gives_the_same_labels(dtype):
    found = labels(GREY.astype(dtype), "TYX")
    assert found.dtype == np.int32
    assert np.array_equal(found, labels(GREY, "TYX"))


def test_booleans_and_lists_are_images_too():
    truth = stripes([0, 1])[1]
    assert np.array_equal(labels(truth == 1), truth + 1)
    assert np.array_equal(labels(truth.tolist()), truth + 1)


@pytest.mark.parametrize(
    "data",
    [
        CLIP / 255,
        (CLIP / 255).astype(">f4"),
        CLIP.astype("u2") * 257,
        CLIP.astype("u2") * 16,
        CLIP.astype("i8"),
        np.insert(CLIP, 3, 7, axis=3),
    ],
    ids=["float64", "float32", "16 bits", "12 bits", "8 bits of 64", "RGBA"],
)
def test_every_depth_of_colour_gives_the_same_labels(data):
    assert np.array_equal(labels(ms.Image(data, "TYXC", rgb=True)), labels(CLIP, "TYXC"))


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda array: array[:, ::-1].repeat(2, axis=2)[:, ::-1, ::2],
        unaligned,
        np.ma.masked_array,
        lambda array: da.from_array(array, chunks=(2, 20, 30)),
        lambda array: zarr.create_array({}, data=array, chunks=(4, 20, 30)),
    ],
    ids=["Fortran", "strided", "unaligned", "masked", "Dask", "Zarr"],
)
def test_every_container_gives_the_same_labels_and_is_left_alone(convert):
    data = convert(GREY.astype(np.float32))
    assert np.array_equal(labels(data, "TYX"), labels(GREY, "TYX"))
    assert np.array_equal(np.asarray(data), GREY)


def test_layers_and_xarrays_bring_their_axes():
    mask = np.tri(48, 56, dtype=np.uint8)
    expected = labels(GREY, "TYX", mask=mask)
    layer = ImageLayer(GREY, axis_labels=("t", "y", "x"))
    assert np.array_equal(labels(layer, mask=Labels(mask)), expected)
    array = xr.DataArray(da.from_array(GREY), dims=("time", "y", "x"))
    assert np.array_equal(labels(array, mask=xr.DataArray(mask)), expected)


@pytest.mark.parametrize("order", list(permutations(range(5)))[::11])
def test_labels_come_in_the_order_of_the_input(order):
    data, mask = CLIP.reshape(2, 3, 48, 56, 3)[..., :2], GREY.reshape(2, 3, 48, 56) > 9
    axes, kept = "".join("TZYXC"[axis] for axis in order), [axis for axis in order if axis < 4]
    found = labels(data.transpose(order), axes, mask=mask.transpose(kept))
    assert np.array_equal(found, labels(data, "TZYXC", mask=mask).transpose(kept))


@pytest.mark.parametrize("workers", [2, 3, 16])
def test_workers_change_nothing(workers):
    one, many = (ms.segment(CLIP, ms.Palette(), axes="TYXC", workers=n) for n in (1, workers))
    assert np.array_equal(one.labels, many.labels)
    assert np.array_equal(one.classes, many.classes)
    assert one.stats == many.stats


@pytest.mark.parametrize(
    "out",
    [
        np.zeros(GREY.shape, np.int32),
        np.zeros(GREY.shape, np.int32, order="F"),
        np.zeros(GREY.shape, ">u8"),
        zarr.zeros(GREY.shape, chunks=(4, 20, 30), dtype=np.uint32),
    ],
)
def test_labels_go_into_out(out):
    assert labels(GREY, "TYX", out=out, workers=3) is out
    assert np.array_equal(out, labels(GREY, "TYX"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": np.zeros((2, 2), np.int32)}, r"Give it shape \(6, 48, 56\)"),
        ({"out": np.zeros(GREY.shape, np.uint16)}, "Make it int32"),
        ({"out": np.broadcast_to(np.int32(0), GREY.shape)}, "read-only"),
        ({"workers": 0}, "workers must"),
        ({"backend": "gpu"}, "backend must"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        labels(GREY, "TYX", **options)


def test_the_input_cannot_be_the_output():
    data = GREY.astype(np.int32)
    with pytest.raises(ValueError, match="out is the input"):
        labels(data, "TYX", out=data[::-1])


def test_the_method_must_be_settings():
    with pytest.raises(TypeError, match=r"ms\.Palette\(\)"):
        ms.segment(GREY[0], ms.Palette)


@pytest.mark.parametrize("workers", [1, 3])
def test_progress_counts_frames_in_the_calling_thread(workers):
    calls = []

    def progress(done, total):
        calls.append((done, total, threading.get_ident()))

    labels(GREY, "TYX", workers=workers, progress=progress)
    assert list(dict.fromkeys(calls)) == [(done, 6, threading.get_ident()) for done in range(7)]


@pytest.mark.parametrize("workers", [1, 3])
def test_raising_in_progress_stops_the_run(workers):
    def progress(done, _total):
        if done == 1:
            raise KeyboardInterrupt

    before, out = set(threading.enumerate()), np.zeros(GREY.shape, np.int32)
    with pytest.raises(KeyboardInterrupt):
        labels(GREY, "TYX", out=out, workers=workers, progress=progress)
    assert out[0].all()
    assert not out[-1].any()
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(("data", "axes"), [(CLIP[0], "YXC"), (GREY[0], "YX"), (CLIP, "TYXC")])
def test_the_recorded_settings_repeat_the_run(data, axes):
    result = ms.segment(data, ms.Palette(), axes=axes)
    assert result.settings.min_size == 20
    assert (result.settings.radius is None) == ("T" in axes)
    assert len(result.stats["radius"]) == result.image.size("T")
    assert np.array_equal(ms.segment(data, result.settings, axes=axes).labels, result.labels)
