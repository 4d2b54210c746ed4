import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data as photographs

import napari_meanshift as ms
from napari_meanshift.methods.registry import method_for, works_in_tiles

GROUPINGS = ["components"]


def scenes():
    rng = np.random.default_rng(0)
    photograph = photographs.astronaut()[100:197, 150:301]
    y, x = np.mgrid[:97, :151]
    blobs = gaussian_filter(rng.normal(size=(14, 40, 45)), (1, 3, 3))
    volume = 100 * (blobs > 0) + rng.normal(33_000, 9, blobs.shape)
    holed = rng.normal(size=(60, 70, 6)).cumsum(axis=1)
    holed[20:30, 25:50, 2] = np.nan
    moving = np.stack([photograph[:70, t : t + 90] for t in (0, 0, 3)])
    return {
        "photograph": (ms.Image(photograph), None),
        "riddled": (ms.Image(photograph), rng.random(y.shape) < 0.7),
        "empty tiles": (ms.Image(photograph), (x > 70) & (y != 64)),
        "ties": (ms.Image(50 * rng.integers(3, size=(70, 75))), None),
        "spiral": (
            ms.Image(np.sin(np.hypot(y - 48, x - 75) / 2 + np.arctan2(y - 48, x - 75))),
            None,
        ),
        "volume": (ms.Image(volume, "ZYX", spacing={"Z": 1.4}), None),
        "masked volume": (ms.Image(volume, "ZYX", spacing={"Z": 4}), blobs > -0.03),
        "channels": (ms.Image(holed, "YXC"), None),
        "time-lapse": (ms.Image(moving, "TYXC"), np.arange(3)[:, None, None] + 0 * moving[..., 0]),
        "flat": (ms.Image(np.ones((50, 90))), None),
    }


SCENES = scenes()


def both_ways(tiles_of, pixels, image, settings, mask=None):
    whole = ms.segment(image, settings, mask=mask)
    tiles_of(pixels)
    assert works_in_tiles(settings, image)
    return whole, ms.segment(image, settings, mask=mask, workers=2)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("name", SCENES)
def test_tiles_give_the_labels_of_the_whole_frame(tiles_of, grouping, name):
    image, mask = SCENES[name]
    pixels = 4096 if "volume" in name else 1024
    whole, tiled = both_ways(tiles_of, pixels, image, ms.Regions(grouping=grouping), mask)
    np.testing.assert_array_equal(tiled.labels, whole.labels)
    assert tiled.settings == whole.settings


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("min_size", [0, 3, 50])
def test_tiles_may_be_smaller_than_a_region_must_be(tiles_of, grouping, min_size):
    image = ms.Image(photographs.astronaut()[100:125, 200:233])
    settings = ms.Regions(grouping=grouping, min_size=min_size, spatial_bandwidth=2)
    whole, tiled = both_ways(tiles_of, 32, image, settings)
    np.testing.assert_array_equal(tiled.labels, whole.labels)
    assert whole.labels.max() > 1


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        (ms.Regions(grouping="adaptive"), '"components"'),
        (ms.Regions(grouping="components", variant="fhms"), '"cms"'),
    ],
)
def test_what_needs_whole_frames_stays_whole(tiles_of, settings, advice):
    image = ms.Image(photographs.astronaut()[100:140, 200:250])
    whole = ms.segment(image, settings)
    tiles_of(256)
    assert advice in method_for(settings).obstacle(settings)
    np.testing.assert_array_equal(ms.segment(image, settings).labels, whole.labels)
