import numpy as np
import pytest
from scipy import ndimage

from napari_meanshift.kernels.runs import paint_runs
from napari_meanshift.methods.seams import Seams, empty_partition
from napari_meanshift.model.partition import Partition, Runs
from napari_meanshift.tracking.geometry import shapes_of, shared_pixels
from pictures import mosaic_of

SHAPES = [(1, 45, 70), (9, 14, 21)]


def in_tiles(inside):
    mosaic, team = mosaic_of(inside, "ZYX")
    seams = Seams.of(mosaic, "pieces")
    for tile in mosaic.tiling.tiles:
        own = inside[mosaic.tiling.box(tile).slices]
        links = [own.take(0, axis) for axis in range(3)]
        seams.put(tile, Runs.of(ndimage.label(own)[0])[0], links)
    return seams.joined(team), team


def painted(runs, shape):
    labels = np.empty(shape, np.int32)
    paint_runs(*runs.whole(), np.arange(runs.highest + 1, dtype=np.int32), labels.reshape(-1))
    return labels


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("pixels", [4, 64, 500])
def test_regions_that_wind_through_many_tiles_are_joined(tiles_of, shape, pixels):
    inside = np.random.default_rng(0).random(shape) < (0.6 if shape[0] == 1 else 0.33)
    tiles_of(pixels)
    runs, _ = in_tiles(inside)
    assert np.array_equal(painted(runs, shape), ndimage.label(inside)[0])


@pytest.mark.parametrize("shape", SHAPES)
def test_tiled_regions_measure_and_overlap_as_whole_ones(tiles_of, shape):
    tiles_of(64)
    pictures = np.random.default_rng(1).random((2, *shape)) < 0.4
    (old, _), (new, team) = map(in_tiles, pictures)
    classes = np.zeros(new.highest + 1, np.int32)
    tiled, whole = (shapes_of(Partition(0, r, classes), shape, team) for r in (new, new.whole()))
    assert np.array_equal(tiled.sizes, whole.sizes)
    assert np.allclose(tiled.centroids, whole.centroids, rtol=0, atol=1e-12)

    found = shared_pixels(old, old.highest + 1, new, new.highest + 1, team)
    labels = np.stack([ndimage.label(picture)[0].ravel() for picture in pictures], axis=1)
    pairs, pixels = np.unique(labels, axis=0, return_counts=True)
    assert sorted(found.tolist()) == np.column_stack((pairs, pixels)).tolist()


def test_an_empty_frame_is_all_region_zero(tiles_of):
    tiles_of(64)
    partition = empty_partition(*mosaic_of(np.zeros((20, 30)), "YX"))
    assert not painted(partition.runs, (1, 20, 30)).any()
