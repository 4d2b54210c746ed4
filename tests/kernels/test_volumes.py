"""The kernels that Objects uses, against their references."""

import numpy as np
import pytest

from napari_meanshift.kernels.clumps import Scale, merge_modes
from napari_meanshift.kernels.grid import Grid
from napari_meanshift.kernels.holes import fill_holes
from napari_meanshift.kernels.margins import Outlines, outline_margins
from napari_meanshift.kernels.modes import climb, passes
from napari_meanshift.kernels.moments import ellipsoids, misfits, moved, region_moments
from napari_meanshift.kernels.neighborhood import GREATEST, LEAST, SUM, combine_neighbors
from napari_meanshift.kernels.quantiles import group_quantiles
from napari_meanshift.kernels.resample import enlarge, enlarge_labels
from napari_meanshift.kernels.spectrum import threshold_shapes
from napari_meanshift.methods.lattice import Lattice
from reference import volumes as reference
from scenes import draw

shapes = pytest.mark.parametrize("shape", [(1, 1, 1), (1, 9, 70), (1, 7, 1), (5, 6, 13)])
FACTORS = (2, 3, 4)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@shapes
def test_neighbours_are_combined_with_repeated_edges(shape, rng):
    volume, weights = rng.random(shape, np.float32), rng.random(7, np.float32)
    offsets = rng.integers(-4, 5, (7, 3))
    stack = np.stack([reference.shifted(volume, offset) for offset in offsets], axis=-1)
    expected = {SUM: stack @ weights, GREATEST: stack.max(-1), LEAST: (stack + weights).min(-1)}
    for operation, values in expected.items():
        found = combine_neighbors(volume, offsets, weights, operation)
        np.testing.assert_allclose(found, values, rtol=1e-5)


@pytest.mark.parametrize("factor", [3, 5, 6, 7])
def test_a_part_is_interpolated_to_the_same_bits_as_the_whole(factor, rng):
    means, factors = rng.random((1, 60, 60), np.float32), (1, factor, factor)
    whole = enlarge(means, factors, (1, 60 * factor, 60 * factor))
    part = enlarge(means[:, 23:, 23:].copy(), factors, (1, 37 * factor, 37 * factor))
    np.testing.assert_array_equal(part[:, factor:, factor:], whole[:, 24 * factor :, 24 * factor :])


@shapes
def test_blocks_are_averaged_and_interpolated(shape, rng):
    volume = rng.random(shape, np.float32)
    means = Lattice(FACTORS, shape, (1, 1, 1)).means(volume, 2.0)
    np.testing.assert_allclose(means, reference.block_means(volume, FACTORS) - 2, rtol=1e-5)
    expected = reference.enlarge(means, FACTORS, shape)
    np.testing.assert_allclose(enlarge(means, FACTORS, shape), expected, rtol=1e-5)


@shapes
@pytest.mark.parametrize("is_masked", [True, False])
def test_enlarged_labels_lie_where_the_margin_is_positive(shape, is_masked, rng):
    margins = reference.block_means(rng.normal(size=shape), FACTORS).astype(np.float32)
    labels = rng.integers(1, 5, margins.shape, np.int32)
    valid = rng.random(shape) < (0.8 if is_masked else 1)
    counted = valid.ravel() if is_masked else np.empty(0, bool)
    ends, regions = enlarge_labels(labels, margins, FACTORS, shape, counted, (0, 0, 0))
    found = np.repeat(regions, np.diff(ends.astype(int), prepend=0)).reshape(shape)
    own_block = labels[tuple(i // f for i, f in zip(np.indices(shape), FACTORS, strict=True))]
    inside = valid & (reference.enlarge(margins, FACTORS, shape) > 0)
    np.testing.assert_array_equal(found, own_block * inside)

    origin = tuple(side // 2 for side in shape)
    part = found[tuple(slice(start, None) for start in origin)]
    ends, regions = enlarge_labels(labels, margins, FACTORS, part.shape, part.ravel() > 0, origin)
    np.testing.assert_array_equal(
        np.repeat(regions, np.diff(ends.astype(int), prepend=0)), part.ravel()
    )


def test_groups_of_any_size_have_their_quantiles(rng):
    groups = rng.permutation(np.repeat(np.arange(14, dtype=np.int32), np.arange(14)))
    values, shares = (
        np.sort(rng.normal(size=len(groups))).astype(np.float32),
        np.array([0.3, 0.5, 0.8]),
    )
    found = group_quantiles(groups, values, 14, shares)
    assert not found[0].any()
    for group in range(1, 14):
        expected = np.quantile(values[groups == group], shares, method="nearest")
        np.testing.assert_array_equal(found[group], expected)


def test_moments_move_with_their_regions(rng):
    labels = rng.integers(0, 4, (5, 6, 13), np.int32)
    expected, _ = region_moments(np.pad(labels, ((2, 0), (7, 0), (30, 0))), 4)
    np.testing.assert_allclose(moved(region_moments(labels, 4)[0], (2, 7, 30)), expected)


@shapes
def test_pixels_climb_to_their_summits(shape, rng):
    heights = rng.integers(-2, 9, shape).astype(np.float32)
    labels, summits = climb(heights)
    for pixel in np.ndindex(shape):
        if heights[pixel] > 0:
            assert summits[labels[pixel]] == reference.summit_of(heights, pixel)
    np.testing.assert_array_equal(labels > 0, heights > 0)
    pairs, crossings = passes(labels, heights, len(summits))
    assert dict(zip(map(tuple, pairs), crossings, strict=True)) == reference.passes(labels, heights)


def test_moments_give_centroids_covariances_and_boxes(rng):
    labels = rng.integers(0, 4, (5, 6, 13), np.int32).repeat(3, axis=2)
    moments, boxes = region_moments(labels, 4)
    centers, covariances = ellipsoids(moments)
    for label in (1, 2, 3):
        pixels = np.argwhere(labels == label)
        np.testing.assert_allclose(centers[label], pixels.mean(axis=0))
        np.testing.assert_allclose(covariances[label], np.cov(pixels.T, ddof=0) + np.eye(3) / 12)
        np.testing.assert_array_equal(boxes[label], [pixels.min(axis=0), pixels.max(axis=0)])


@pytest.mark.parametrize("depth", [1, 30])
def test_an_ellipsoid_fits_and_two_balls_do_not(depth):
    shape, z = (depth, 30, 60), depth // 2
    one = draw(shape, [(z, 15, 30)], [np.array([9, 12, 25])])
    two = np.minimum(draw(shape, [(z, 15, 17), (z, 15, 41)], 12.2), 1)
    found = [misfits(region_moments(labels, 2)[0], depth > 1)[1] for labels in (one, two)]
    assert found == pytest.approx([0, 0.1], abs=0.01)


@pytest.mark.parametrize(
    ("apart", "crossing", "owners", "joined"),
    [
        (2, 0.7, (0, 0), True),
        (18, 0.7, (0, 0), False),
        (18, 0.8, (5, 5), True),
        (12, 0.95, (0, 0), True),
        (12, 0.95, (5, 6), False),
    ],
)
def test_modes_join_by_dip_shape_and_history(apart, crossing, owners, joined):
    moments, _ = region_moments(draw((1, 30, 60), [(0, 15, 15), (0, 15, 15 + apart)], 10), 3)
    pairs, peaks = np.array([[1, 2]], np.int32), np.ones(3, np.float32)
    parents = merge_modes(
        pairs,
        np.float32([crossing]),
        peaks,
        moments,
        np.int32([0, *owners]),
        Scale(314.0, 25.0, False),
    )
    assert (parents[1] == parents[2]) == joined


def test_every_piece_at_every_threshold_is_listed(rng):
    levels = rng.integers(0, 6, (20, 30), np.uint8)
    order = np.argsort(~levels.ravel(), kind="stable")[: np.count_nonzero(levels)]
    sizes, _, peaks, upper, lower = threshold_shapes(levels, order, (0.0, 1e9)).T
    counted = np.bincount(sizes.astype(int), upper - lower)
    np.testing.assert_array_equal(counted, reference.piece_sizes_by_level(levels))
    assert (peaks >= upper).all()


def test_small_enclosed_holes_are_filled_in_each_plane(rng):
    inside = rng.random((3, 20, 30)) < 0.55
    grid = Grid.around(inside.shape)
    outside = np.ones(grid.size, np.uint8)
    grid.interior(outside)[...] = ~inside
    fill_holes(outside, grid.steps()[:2], 4.0)
    expected = [reference.fill_holes(plane, 4) for plane in inside]
    np.testing.assert_array_equal(grid.interior(outside) == 0, expected)


def test_margins_add_the_height_above_the_edge_to_the_pull_of_the_ellipsoid(rng):
    labels, heights = rng.integers(0, 2, (2, 5, 6), np.int32), rng.random((2, 5, 6), np.float32) * 9
    is_core, two = rng.random(labels.shape) < 0.2, np.full(2, 2.0)
    outlines = Outlines(two, 3 * two, np.ones((2, 3)), np.tile(np.eye(3) / 9, (2, 1, 1)), two / 4)
    radii = np.linalg.norm(np.indices(labels.shape) - 1, axis=0) / 3
    expected = np.clip((heights - 2) / 6, -0.5, 0.5) + (1 - radii) / 2
    expected = np.where(labels, np.where(is_core, np.maximum(expected, 0.2), expected), -0.5)
    np.testing.assert_allclose(
        outline_margins(labels, heights, is_core, outlines), expected, atol=1e-6
    )
