import numpy as np
import pytest

import napari_meanshift as ms
from napari_meanshift.model.frames import FrameSource, WhiteLevel
from pictures import frame_of


def test_every_way_to_mask_a_pixel_counts():
    rgba = np.ma.masked_array(np.ones((1, 7, 4), np.float32))
    rgba[0, 0, 3], rgba[0, 1, 0], rgba[0, 2, 1], rgba[0, 3, 2] = 0, np.nan, np.inf, np.ma.masked
    mask = np.array([[1, 1, 1, 1, 0, np.nan, 7]])
    frame = frame_of(rgba, "YXC", mask, rgb=True)
    assert frame.valid.ravel().tolist() == [False] * 6 + [True]
    assert frame.values.shape == (1, 1, 7, 3)


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (3, 4, 5), (4, 5)])
def test_a_mask_may_cover_everything_a_time_point_or_a_plane(shape):
    image = ms.Image(np.zeros((2, 3, 2, 4, 5)), "TZCYX")
    mask = np.random.default_rng(0).random(shape) < 0.5
    source = FrameSource(image, mask)
    valid = [source.read(time).valid for time in range(2)]
    assert np.array_equal(valid, np.broadcast_to(mask, (2, 3, 4, 5)))


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=r"mask has shape \(5, 4\).*\(4, 5\) for YX"):
        frame_of(np.zeros((4, 5)), "YX", np.ones((5, 4)))


def test_deep_colour_runs_over_the_bits_used_so_far():
    stack = np.array([200, 4000, 100], np.uint16).repeat(3).reshape(3, 1, 1, 3)
    image = ms.Image(stack, "TYXC", rgb=True)
    source, level = FrameSource(image), WhiteLevel()
    assert [level.settle(source.read(time)).white for time in range(3)] == [255, 4095, 4095]


def test_float_colour_past_one_is_refused():
    with pytest.raises(ValueError, match=r"0 to 1.*reaches 255"):
        frame_of(np.full((2, 2, 3), 255.0), "YXC", rgb=True)


def test_four_bytes_are_colour_only_if_the_fourth_is_opaque():
    assert frame_of(np.full((2, 2, 4), 255, np.uint8), "YXC").white == 255
    stains = np.full((2, 2, 4), 9, np.uint8)
    with pytest.raises(ValueError, match=r"ms\.Image.*rgb=True"):
        frame_of(stains, "YXC")
    assert frame_of(stains, "YXC", rgb=False).values.shape[-1] == 4
