import numpy as np
import pytest

from napari_meanshift.kernels.grid import Grid
from napari_meanshift.methods.palette.quantize import Ladder, distinct_levels, distinct_rgb
from pictures import frame_of
from reference import color_table as reference


def check_counts(distinct, grid, rows, mask):
    """Return the table's row for each valid pixel."""
    colors = grid.interior(distinct.colors)
    assert np.array_equal(colors != 0, mask)
    assert np.count_nonzero(distinct.colors) == distinct.weights.sum() == mask.sum()
    assert np.array_equal(distinct.weights[colors[mask]], reference.pixels_alike(rows[mask]))
    return distinct.table.T[colors[mask]]


@pytest.mark.parametrize("bits", range(1, 9))
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 40, 51), (3, 9, 7)])
def test_colours_are_counted_and_match_scikit_images_luv(bits, shape):
    rng = np.random.default_rng(bits)
    greys = np.repeat([[0], [1], [10], [11], [24], [255]], 3, axis=1)
    choices = np.concatenate((rng.integers(0, 256, (300, 3)), greys, 255 * np.eye(3)))
    rgb = rng.choice(choices, shape).astype(np.uint8)
    mask = rng.random(shape) < 0.8
    mask.flat[0] = True
    grid = Grid.around(shape)
    distinct = distinct_rgb(frame_of(rgb, "ZYXC", mask), grid, bits)
    luv = check_counts(distinct, grid, rgb >> (8 - bits), mask)
    np.testing.assert_allclose(luv, reference.quantized_luv(rgb[mask], bits), atol=0.002)


@pytest.mark.parametrize(
    ("channels", "levels"),
    [(1, 1), (1, 64), (2, 50), (3, 1000), (4, 5000), (40, 64)],
    ids=["one level", "direct", "two channels", "hashed", "64-bit keys", "ranked midway"],
)
def test_levels_are_counted(channels, levels):
    rng = np.random.default_rng(channels)
    shape = (2, 20, 23)
    values = rng.choice(rng.uniform(-0.1, 1.1, (200, channels)), shape)
    values[0, :, :, 0] = rng.choice(
        [0.21234, 0.71234], shape[1:]
    )  # some differ in one channel only
    mask = rng.random(shape) < 0.9
    values[~mask] = np.nan
    ladder = Ladder(np.zeros(channels), np.full(channels, 1 / levels), np.full(channels, levels))
    grid, expected = Grid.around(shape), reference.levels(values, *ladder)
    distinct = distinct_levels(frame_of(values, "ZYXC"), grid, ladder)
    assert np.array_equal(check_counts(distinct, grid, expected, mask), expected[mask])
    used = distinct.table.T[distinct.weights > 0]
    assert np.array_equal(used, np.unique(expected[mask], axis=0))
