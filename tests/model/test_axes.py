import numpy as np
import pytest

import napari_meanshift as ms
from napari_meanshift.model.axes import arranged, axes_from_names


@pytest.mark.parametrize(
    ("shape", "dtype", "given", "rgb", "expected"),
    [
        ((5, 3), "f4", None, None, "YX"),
        ((5, 6, 3), "u1", None, None, "YXC"),
        ((5, 6, 4), "u1", None, None, "YXC"),
        ((5, 6, 3), "f4", None, True, "YXC"),
        ((2, 5, 6, 3), "u1", "tyx", True, "TYXC"),
        ((2, 5, 6), "u1", " xzy ", None, "XZY"),
    ],
)
def test_axes_are_inferred_where_there_is_no_doubt(shape, dtype, given, rgb, expected):
    assert ms.Image(np.zeros(shape, dtype), given, rgb=rgb).axes == expected


@pytest.mark.parametrize(
    ("shape", "axes", "message"),
    [
        ((5, 6, 7), None, 'axes.*cannot be known.*"TYX", "ZYX"'),
        ((5, 6, 3), None, "cannot be known"),
        ((5, 6, 7), "QYX", "unknown letter 'Q'"),
        ((5, 6, 7), "YYX", "repeats"),
        ((5, 6, 7), "YX", "has 2 letters"),
        ((5, 6, 7), "TZX", "lacks Y or X"),
        ((5,), "X", "2 to 5 axes"),
        ((2,) * 6, None, "2 to 5 axes"),
    ],
)
def test_doubtful_or_wrong_axes_are_refused(shape, axes, message):
    with pytest.raises(ValueError, match=message):
        ms.Image(np.zeros(shape, np.uint16), axes)


def test_names_become_letters_only_if_all_are_known():
    assert axes_from_names(["Time", "channel", "y", "x"]) == "TCYX"
    assert axes_from_names(["-3", "y", "x"]) is None


def test_arranging_adds_the_missing_axes():
    array = np.arange(6).reshape(2, 3)
    assert np.array_equal(arranged(array, "XY", "ZYXC"), array.T[None, :, :, None])
