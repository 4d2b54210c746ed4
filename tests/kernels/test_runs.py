import numpy as np
import pytest
from skimage.measure import label

from napari_meanshift.kernels.components import encode_runs
from napari_meanshift.kernels.fragments import number_fragments
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.kernels.runs import overlaps, paint_runs, sizes_and_centroids
from pictures import padded
from reference import linking as reference

pytestmark = pytest.mark.parametrize(
    "shape", [(1, 1, 1), (1, 1, 16), (1, 1, 300), (1, 33, 1), (1, 19, 47), (4, 5, 18)]
)


def random_labels(shape, seed):
    rng = np.random.default_rng(seed)
    size = np.prod(shape)
    return rng.integers(0, 6, size).repeat(rng.choice([1, 1, 2, 40], size))[:size].reshape(shape)


def test_encoding(shape):
    labels, grid = random_labels(shape, 0), Grid.around(shape)
    flat = padded(grid, labels, np.uint16)
    ends, last_pixels = encode_runs(flat, grid)
    assert np.array_equal((ends, flat[last_pixels]), reference.runs(labels))
    assert np.array_equal(last_pixels, grid.positions(ends.astype(int) - 1))


def test_painting_fills_the_image_and_nothing_past_it(shape):
    labels, values = random_labels(shape, 1), np.arange(10, 16, dtype=np.int32)
    canvas = np.full(labels.size + 32, -1, np.int32)
    paint_runs(*reference.runs(labels), values, canvas[: labels.size])
    assert canvas.tolist() == [*values[labels.ravel()], *[-1] * 32]


def test_measuring(shape):
    labels = random_labels(shape, 2)
    sizes, centroids = sizes_and_centroids(*reference.runs(labels), 6, *shape[1:])
    assert np.array_equal(sizes, np.bincount(labels.ravel(), minlength=6))
    for region in np.unique(labels):
        np.testing.assert_allclose(centroids[region], reference.centroid(labels, region))


@pytest.mark.parametrize("values", [2, 6])
def test_fragments(shape, values):
    labels = random_labels(shape, 5) % values
    ends, regions = reference.runs(labels)
    expected = label(labels, connectivity=1).ravel()[ends - 1]
    assert np.array_equal(number_fragments(ends, regions, shape), expected)


def test_overlaps(shape):
    first, second = random_labels(shape, 3), random_labels(shape, 4)
    pairs = overlaps(*reference.runs(first), 6, *reference.runs(second), 6)
    expected = [[*pair, pixels] for pair, pixels in reference.overlaps(first, second).items()]
    assert sorted(pairs.tolist()) == sorted(expected)
