import numpy as np
import pytest

from napari_meanshift.kernels.classify import classify_pixels, match_classes, misfit
from napari_meanshift.kernels.color_table import find_nearest, find_tolerable, total_variance
from napari_meanshift.methods.palette.propagation import by_class
from pictures import padded, picture_of
from reference import color_table as reference

SHAPE = (1, 13, 17)


def random_case(count, channels):
    rng = np.random.default_rng(count)
    features = rng.normal(0, 2, (*SHAPE, channels)).astype(np.float32)
    centers = rng.normal(0, 2, (count, channels)).astype(np.float32)
    return rng, features.reshape(-1, channels), centers, *picture_of(features)


def nearest_of(picture, centers):
    nearest, squared = np.empty(len(picture.weights), np.uint16), np.empty_like(picture.weights)
    find_nearest(picture.table, centers, nearest, squared)
    return nearest, squared


@pytest.mark.parametrize(("count", "channels"), [(1, 1), (5, 3), (40, 6)])
def test_each_colour_gets_its_nearest_centre(count, channels):
    _, colors, centers, picture, _ = random_case(count, channels)
    nearest, squared = nearest_of(picture, centers)
    gaps, used = reference.distances(colors, centers), picture.weights > 0
    assert nearest[0] == 0
    assert np.array_equal(nearest[used], gaps.argmin(axis=1) + 1)
    np.testing.assert_allclose(squared[used], gaps.min(axis=1) ** 2, rtol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 15, 16, 17, 32, 40])
def test_hysteresis_matches_the_reference(count):
    rng, colors, centers, picture, grid = random_case(count, 2)
    nearest, squared = nearest_of(picture, centers)
    tolerable = np.zeros((count // 16 + 1, len(nearest)), np.uint16)
    find_tolerable(picture.table, by_class(centers), (np.sqrt(squared) + 0.9) ** 2, tolerable)
    successor = np.array([0, *rng.permutation(count + 1)], np.uint16)  # one class has gone
    previous = rng.integers(0, count + 2, SHAPE)
    classes = np.empty(grid.size, np.uint16)
    classify_pixels(
        picture.colors, nearest, tolerable, padded(grid, previous, np.uint16), successor, classes
    )
    expected = [
        reference.class_with_hysteresis(color, centers, last, 0.9)
        for color, last in zip(colors, successor[previous.ravel()], strict=True)
    ]
    assert np.array_equal(classes, padded(grid, np.reshape(expected, SHAPE), np.uint16))


@pytest.mark.parametrize(("olds", "news"), [(0, 3), (1, 1), (30, 20), (20, 30)])
def test_classes_are_paired_closest_first(olds, news):
    rng, _, centers, picture, _ = random_case(news, 2)
    old = rng.normal(0, 2, (olds, 2)).astype(np.float32)
    nearest = nearest_of(picture, centers)[0]
    nowhere = np.zeros(len(nearest), np.uint32)
    successor = match_classes(nowhere, old, np.ones(olds), nearest, centers, np.ones(news))
    assert successor.tolist() == [0, *reference.pair_closest_first(old, centers, 1)]


@pytest.mark.parametrize(("jump", "expected"), [(2.5, 1), (3.5, 0)])
def test_a_class_that_keeps_its_pixels_may_jump_further(jump, expected):
    _, _, center, picture, _ = random_case(1, 1)
    nearest, one = nearest_of(picture, center)[0], np.ones(1)
    previous = nearest.astype(np.uint32)
    assert match_classes(previous, center + jump, one, nearest, center, one)[1] == expected


def test_misfit_measures_pixels_against_their_last_centres():
    rng, colors, centers, *_ = random_case(4, 2)
    previous = rng.integers(0, 5, len(colors))
    gaps = np.linalg.norm(colors - centers[previous - 1], axis=1)[previous > 0]
    measured = misfit(colors.T.copy(), previous.astype(np.uint32), centers)
    assert measured == pytest.approx((np.mean(np.minimum(gaps, 2) ** 2), np.mean(gaps > 2)))


def test_total_variance_is_the_trace_of_the_covariance():
    rng, colors, *_ = random_case(1, 3)
    weights = rng.integers(1, 9, len(colors))
    picture, _ = picture_of(colors.reshape(*SHAPE, 3), weights)
    expected = np.trace(np.cov(colors.T, fweights=weights, bias=True))
    assert total_variance(picture.table, picture.weights) == pytest.approx(expected)
