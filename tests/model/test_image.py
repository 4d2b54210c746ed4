import dask.array as da
import numpy as np
import pytest

import napari_meanshift as ms


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.zeros((0, 4)), {}, "empty.*crop"),
        (np.zeros((4, 4), complex), {}, "complex.*np.abs"),
        (np.full((4, 4), "a"), {}, "dtype.*Convert"),
        (np.zeros((4, 4, 2)), {"axes": "YXC", "rgb": True}, "3 or 4"),
        (np.zeros((4, 4, 257)), {"axes": "YXC"}, "limit is 256"),
        (da.ones((4, 4))[da.ones(4) > 0], {}, "compute_chunk_sizes"),
        (np.broadcast_to(0, (400_000, 400_000)), {}, "limit is 100,000,000,000"),
        (np.zeros((4, 4)), {"channel_names": "ab"}, "one name for each"),
        (np.zeros((4, 4)), {"spacing": {"Z": 1}}, "Use only Y, X"),
        (np.zeros((4, 4)), {"spacing": {"X": 0}}, "positive"),
        (np.zeros((4, 4)), {"spacing": {"X": "wide"}}, "positive"),
    ],
)
def test_bad_data_is_refused_with_a_fix(data, options, message):
    with pytest.raises(ValueError, match=message):
        ms.Image(data, **options)


def test_what_is_no_array_is_refused():
    with pytest.raises(TypeError, match="segment_frames"):
        ms.Image(iter([np.zeros((4, 4))]))


@pytest.mark.parametrize(
    ("spacing", "expected"),
    [
        (None, (1, 1, 1)),
        ({"Z": 2, "Y": 0.5, "X": 0.5}, (4, 1, 1)),
        ({"z": "1 um", "y": "500 nm", "x": "250 nm"}, (4, 2, 1)),
    ],
)
def test_spacing_sets_the_voxel_shape(spacing, expected):
    assert ms.Image(np.zeros((2, 2, 2)), "ZYX", spacing).voxel_shape == pytest.approx(expected)


@pytest.mark.parametrize(
    ("dtype", "axes", "rgb", "expected"),
    [
        ("u1", "YXC", None, True),
        ("u1", "YXC", False, False),
        ("u1", "CYX", None, False),
        ("u2", "YXC", None, False),
        ("f4", "CYX", True, True),
    ],
)
def test_only_trailing_bytes_are_colour_unasked(dtype, axes, rgb, expected):
    assert ms.Image(np.zeros((3, 3, 3), dtype), axes, rgb=rgb).is_color == expected
