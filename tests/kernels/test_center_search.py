import numpy as np
import pytest

from napari_meanshift.kernels.center_search import Windows, find_centers
from pictures import picture_of, stripes
from reference import color_table as reference


def search(picture, starts=(), needed=50.0, room=20):
    starts = np.array(starts, np.float32).reshape(-1, len(picture.table))
    modes, means = np.empty((2, room, len(picture.table)), np.float32)
    windows = Windows(modes, np.empty(room))
    found, steps = find_centers(
        picture, Windows(starts, np.ones(len(starts))), needed, 10.0, 1e-3, windows, means
    )
    return modes[:found], means[:found], steps


def picture_of_stripes(values):
    return picture_of(stripes(values, noise=0.1)[0][None, ..., None])[0]


@pytest.mark.parametrize("channels", [1, 2, 3, 5])
@pytest.mark.parametrize("seed", range(5))
def test_a_window_shifts_as_the_reference_does(channels, seed):
    rng = np.random.default_rng(seed)
    colors = rng.normal(0, 0.7, (1500, channels)).astype(np.float32)
    colors = colors[np.argsort(colors[:, 0])]  # so that whole blocks are out of reach
    weights, start = rng.integers(1, 9, len(colors)), rng.uniform(-0.8, 0.8, channels)
    picture, _ = picture_of(colors.reshape(1, 30, 50, channels), weights)
    (mode,), (mean,), steps = search(picture, [start], room=1)
    expected, expected_steps = reference.shift(colors, weights, start, 1e-3)
    assert steps == expected_steps
    np.testing.assert_allclose(mode, expected, atol=1e-4)
    np.testing.assert_allclose(mean, reference.mean_within_one(colors, weights, mode), atol=1e-4)


def test_fresh_searches_find_every_cluster():
    _, means, _ = search(picture_of_stripes([0, 3, 6, 9]))
    np.testing.assert_allclose(np.sort(means.ravel()), [0, 3, 6, 9], atol=0.02)


def test_starts_come_first_and_those_without_pixels_are_dropped():
    modes, _, _ = search(picture_of_stripes([0, 3, 6]), starts=[6.4, 20, 0.3])
    np.testing.assert_allclose(modes.ravel(), [6, 0, 3], atol=0.02)


def test_scattered_pixels_make_no_class():
    values = stripes([0, 0], noise=0.1)[0]
    values[::3, ::3] = 2.5
    modes, _, _ = search(picture_of(values[None, ..., None])[0], starts=[0, 2.5])
    np.testing.assert_allclose(modes.ravel(), [0], atol=0.02)


def test_a_few_distant_colours_share_one_wide_window():
    values = stripes([0, 0], noise=0.1)[0]
    values[:4, :4] = np.linspace(90, 110, 16).reshape(4, 4)
    modes, _, _ = search(picture_of(values[None, ..., None])[0])
    np.testing.assert_allclose(modes.ravel(), [0, 100], atol=0.02)


def test_the_search_stops_when_there_is_no_room():
    assert len(search(picture_of_stripes(np.arange(8) * 9), room=3)[0]) == 3


def test_a_window_takes_its_rare_colours_beside_counts_beyond_single_precision():
    values = stripes([0, 0], noise=0.1)[0]
    weights = np.where(np.arange(values.size) < 63, 2.0**30, 1)
    picture, _ = picture_of(values[None, ..., None], weights)
    assert len(search(picture, starts=[0, 0])[0]) == 1
