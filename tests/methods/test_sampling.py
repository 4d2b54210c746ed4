import numpy as np
import pytest

from napari_meanshift.methods.sampling import channel_statistics, sample_pixels
from pictures import frame_of, stripes


@pytest.mark.parametrize("count", [1, 50, 10_000])
def test_samples_are_distinct_valid_pixels(count):
    mask = np.random.default_rng(0).random((30, 30)) < 0.5
    pixels = sample_pixels(frame_of(np.zeros((30, 30)), "YX", mask), count, seed=(1,))
    assert len(set(pixels)) == min(count, mask.sum())
    assert mask.flat[pixels].all()


@pytest.mark.parametrize("gain", [1e-200, 1, 1e200])
def test_statistics_ignore_a_hot_pixel_and_carry_the_gain(gain):
    values = stripes([0, 100], noise=2, height=200)[0]
    values[5, 5] = 1e9
    found = channel_statistics(frame_of(values * gain, "YX"))
    assert found.greatest / gain == pytest.approx(1e9)
    measured = np.concatenate((found.mean, found.deviation, found.noise)) / gain
    assert measured == pytest.approx([50, 50, 2], rel=0.1)


def test_a_fine_pattern_is_not_noise():
    assert channel_statistics(frame_of(stripes([0, 9] * 20, width=1)[0], "YX")).noise == 0
