import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import perimeter_crofton

import napari_meanshift as ms
from reference.measures import cells, elongation


def test_a_bar_on_a_ramp_by_hand():
    labels = np.pad(np.full((4, 12), 9), 2)
    ramp = np.tile(np.arange(16), (8, 1))
    scores = ms.metrics.describe(labels, ramp)
    assert (scores["regions"], scores["elongation"], scores["si"]) == (1, 48 / 4**2, 0)
    assert scores["texture_variance"] == pytest.approx((12**2 - 1) / 12)


@pytest.mark.parametrize("sides", [(1, 1), (2, 1), (1, 1, 1), (3, 1, 1)])
def test_discs_and_balls_are_circular(sides):
    grid = np.meshgrid(*(np.arange(-24, 25, side) for side in sides), indexing="ij")
    ball = np.linalg.norm(grid, axis=0) < 20.3
    spacing = dict(zip("ZYX"[-len(sides) :], sides, strict=True))
    assert ms.metrics.describe(ball, spacing=spacing)["circularity"] == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("shape", [(30, 40), (9, 14, 16)])
def test_means_are_over_the_regions_other_than_0(shape):
    labels = cells(shape, 7, 0)
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    regions = [labels == label for label in range(1, 7)]
    edges = ndimage.generic_gradient_magnitude(image @ [0.299, 0.587, 0.114], ndimage.sobel)
    expected = {
        "regions": 6,
        "elongation": np.mean([elongation(region) for region in regions]),
        "si": np.mean([edges[region].std() for region in regions]),
        "texture_variance": np.mean([image[region].var(axis=0) for region in regions]),
    }
    if len(shape) == 2:
        compactness = np.array([perimeter_crofton(r) ** 2 / r.sum() for r in regions])
        expected["compactness"] = compactness.mean()
        expected["circularity"] = np.mean(4 * np.pi / compactness)
    scores = ms.metrics.describe(labels, image)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_one_plane_is_flat_and_nan_spreads_nowhere():
    labels, image = cells((30, 40), 7, 0), np.random.default_rng(0).random((30, 40))
    image[labels == 0] = np.nan
    scores = ms.metrics.describe(labels, image)
    assert np.isfinite(list(scores.values())).all()
    assert ms.metrics.describe(labels[None], image[None]) == scores


def test_regions_are_matched_by_colour_and_not_by_label_or_place():
    before, after = np.array([[1, 1, 2, 2, 2, 2]]), np.array([[1, 1, 1, 1, 1, 2]])
    frames = [(before, np.where(before == 1, 10, 50)), (after, np.where(after == 1, 48, 11))]
    first, second = ms.metrics.describe_frames(frames)
    assert np.isnan(first["size_difference"])
    assert (second["size_difference"], second["elongation_difference"]) == (1, 1 / 4)


def test_a_still_drawing_does_not_change():
    labels = cells((30, 40), 12, 0)
    *_, last = ms.metrics.describe_frames([(labels, labels % 2)] * 2)
    assert last["size_difference"] == 0


def test_an_empty_frame_has_no_means():
    full, empty = np.ones((4, 4)), np.zeros((4, 4))
    _, blank, after = ms.metrics.describe_frames([(full, full), (empty, full), (full, full)])
    assert blank["regions"] == 0
    assert np.isnan([blank["si"], blank["size_difference"], after["size_difference"]]).all()


def test_an_image_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="channels on one more axis"):
        ms.metrics.describe(np.ones((4, 5)), np.ones((3, 4, 5)))
