from itertools import permutations

import numpy as np
import pytest

from napari_meanshift.kernels.dissolve import UNKNOWN, dissolve_small_regions, number_regions
from napari_meanshift.methods.palette.propagation import by_class
from pictures import padded, picture_of, same_partition
from reference import dissolve as reference

SHAPES = [(1, 1, 1), (1, 1, 40), (1, 40, 1), (9, 1, 1), (1, 14, 17), (5, 6, 7), (6, 1, 9)]


def dissolved(classes, colors, centers, min_size, is_cut=False):
    """Return the classes and the regions."""
    picture, grid = picture_of(colors)
    flat = padded(grid, classes, np.uint16)
    forest = dissolve_small_regions(
        picture, by_class(centers), grid.steps(), min_size, flat, is_cut
    )
    pixels = grid.positions(np.arange(classes.size)).astype(np.uint32)
    regions, class_of_region = number_regions(flat, *forest, pixels)
    assert np.array_equal(class_of_region[regions], flat[pixels])
    assert np.count_nonzero(flat) == np.count_nonzero(classes)
    return grid.interior(flat), regions.reshape(classes.shape)


def random_case(shape, seed):
    """Whole-numbered colours make ties, which must go the same way in every orientation."""
    rng = np.random.default_rng(seed)
    count, channels, masked = 2 + seed % 4, 1 + seed % 3, (0, 0.1, 0, 0.45, 0)[seed % 5]
    classes = rng.integers(1, count + 1, shape) * (rng.random(shape) >= masked)
    colors = rng.integers(0, 5, (*shape, channels))
    return classes, colors, rng.integers(0, 5, (count, channels)).astype(np.float32)


@pytest.mark.parametrize("shape", [*SHAPES, (1, 90, 70), (12, 20, 21)])
@pytest.mark.parametrize("seed", range(4))
def test_components_match_scikit_image(shape, seed):
    classes, colors, centers = random_case(shape, seed)
    assert np.array_equal(dissolved(classes, colors, centers, 0)[1], reference.regions(classes))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("min_size", [2, 7, 30, 1000])
def test_dissolving_matches_the_reference(shape, min_size):
    for seed in range(4):
        case = random_case(shape, seed + min_size)
        classes, regions = dissolved(*case, min_size)
        assert np.array_equal(classes, reference.dissolve(*case, min_size))
        assert np.array_equal(regions, reference.regions(classes))


@pytest.mark.parametrize("seed", range(4))
def test_thick_regions_are_peeled_contour_by_contour(seed):
    coarse, _, centers = random_case((1, 5, 5), seed)
    classes = coarse.repeat(7, axis=1).repeat(9, axis=2)
    colors = np.random.default_rng(seed).integers(0, 5, (*classes.shape, centers.shape[1]))
    expected = reference.dissolve(classes, colors, centers, 400)
    assert np.array_equal(dissolved(classes, colors, centers, 400)[0], expected)


@pytest.mark.parametrize("shape", [(1, 70, 90), (11, 17, 23)])
@pytest.mark.parametrize("seed", range(5))
def test_the_outcome_is_the_same_after_flips_and_transposes(shape, seed):
    classes, colors, centers = random_case(shape, seed)
    expected, regions = dissolved(classes, colors, centers, 25)
    assert np.array_equal(regions, reference.regions(expected))
    for flipped, order in enumerate(permutations(range(3))):

        def turn(array, flipped=flipped, order=order):
            return np.moveaxis(np.flip(array, flipped % 3), order, range(3))

        turned, turned_regions = dissolved(turn(classes), turn(colors), centers, 25)
        assert np.array_equal(turned, turn(expected))
        assert same_partition(turned_regions, turn(regions))


@pytest.mark.parametrize("shape", [(1, 10, 26), (3, 4, 26)])
@pytest.mark.parametrize("seed", range(10))
def test_whatever_a_cut_leaves_known_is_as_in_the_whole(shape, seed):
    classes, colors, centers = random_case(shape, seed)
    expected = reference.dissolve(classes, colors, centers, 6)[..., :20]
    cut = classes[..., :20].copy()
    cut[..., -1] = np.where(cut[..., -1], UNKNOWN, 0)
    outcome, _ = dissolved(cut, colors[:, :, :20], centers, 6, is_cut=True)
    known = outcome != UNKNOWN
    assert np.array_equal(outcome[known], expected[known])
    assert known[..., :5].all()
