import numpy as np
import pytest

import napari_meanshift as ms


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": -1}, "(?s)radius.*above zero"),
        ({"radius": (1, 0)}, "above zero"),
        ({"radius": np.nan}, "above zero"),
        ({"radius": np.inf}, "above zero"),
        ({"bits": 0}, "(?s)bits.*equal to 1"),
        ({"bits": 9}, "(?s)bits.*equal to 8"),
        ({"min_size": -1}, "(?s)min_size.*equal to 0"),
        ({"detail": "medium"}, "'fine', 'coarse' or 'quantize'"),
        ({"radious": 1}, r"Did you mean radius\?"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ms.Palette(**options)


def test_settings_are_frozen():
    with pytest.raises(ValueError, match="frozen"):
        ms.Palette().bits = 4


def test_numpy_values_are_taken():
    given = ms.Palette(radius=np.array([1.0, 2.0]), bits=np.int64(5), min_size=np.uint8(3))
    assert given == ms.Palette(radius=(1, 2), bits=5, min_size=3)
    assert ms.Palette(radius=np.float32(2)).radius == 2
