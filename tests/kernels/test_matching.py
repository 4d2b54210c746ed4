import numpy as np
import pytest

from napari_meanshift.kernels.matching import Shapes, match_nearby, match_overlapping
from reference import linking as reference


@pytest.mark.parametrize("across_classes", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_overlapping_regions_are_linked_as_in_the_reference(across_classes, seed):
    rng = np.random.default_rng(seed)
    old, new = np.sort(rng.integers(0, 30, (2, 200)))
    classes = rng.integers(1, 3, (2, 30)).astype(np.int32)
    shapes = [
        Shapes(kinds, np.bincount(labels, minlength=30).astype(float), np.zeros((30, 3)))
        for labels, kinds in zip((old, new), classes, strict=True)
    ]
    pairs = np.array([(*pair, n) for pair, n in reference.overlaps(old, new).items()], np.uint32)
    order = rng.permutation(len(pairs)).astype(np.uint32)
    heirs, ancestors = np.zeros((2, 30), np.uint32)
    match_overlapping(pairs, order, *shapes, across_classes, heirs, ancestors)
    expected = reference.link_overlapping(pairs[order], old, new, *classes, across_classes)
    assert ancestors.tolist() == [expected.get(region, 0) for region in range(30)]


@pytest.mark.parametrize("shape", [(1, 1, 900), (1, 60, 80), (12, 30, 30)])
@pytest.mark.parametrize("voxel", [(1.0, 1.0, 1.0), (4.0, 0.5, 1.0)])
def test_jumps_are_linked_as_in_the_reference(shape, voxel):
    rng = np.random.default_rng(0)
    old, new = (
        Shapes(
            rng.integers(1, 3, 120).astype(np.int32),
            rng.uniform(4, 20, 120),
            rng.random((120, 3)) * np.subtract(shape, 1),
        )
        for _ in range(2)
    )
    heirs, ancestors = np.zeros((2, 120), np.uint32)
    heirs[1:20] = ancestors[1:20] = range(1, 20)
    match_nearby(old, new, shape, voxel, heirs, ancestors)
    expected = reference.link_jumps(old, new, range(20, 120), voxel, flat=shape[0] == 1)
    assert 0 < len(expected) < 100
    assert ancestors.tolist() == [*range(20), *(expected.get(r, 0) for r in range(20, 120))]
