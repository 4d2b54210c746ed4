import tracemalloc
from contextlib import suppress
from functools import partial

import dask.array as da
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data as photographs

import napari_meanshift as ms
from napari_meanshift.io.store.shelf import DiskShelf
from napari_meanshift.methods.regions.merging import next_round
from napari_meanshift.methods.registry import works_in_tiles
from reference.grouping import same_partition

GROUPINGS = ["hierarchy", "components"]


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
        "ties": (ms.Image(np.kron(50 * rng.integers(3, size=(24, 25)), np.ones((3, 3)))), None),
        "checks": (ms.Image((y // 5 + x // 5) % 2), None),
        "islands": (ms.Image(photograph), (y % 5 > 0) & (x % 6 > 0)),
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
    for n_regions in (10**6, 60, 20, 5) if grouping == "hierarchy" else ():
        frames = (r.cut(n_regions).labels.reshape(image.size("T"), -1) for r in (tiled, whole))
        assert all(map(same_partition, *frames))


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("min_size", [0, 3, 50])
def test_tiles_may_be_smaller_than_a_region_must_be(tiles_of, grouping, min_size):
    image = ms.Image(photographs.astronaut()[100:125, 200:233])
    level = {"n_regions": 4} if grouping == "hierarchy" else {}
    settings = ms.Regions(grouping=grouping, min_size=min_size, spatial_bandwidth=2, **level)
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
def test_what_needs_whole_frames_stays_whole(tiles_of, tmp_path, settings, advice):
    image = ms.Image(photographs.astronaut()[100:140, 200:250])
    whole = ms.segment(image, settings)
    tiles_of(256)
    with pytest.raises(ValueError, match=advice):
        ms.segment(image, settings, out=tmp_path / "x.ome.zarr")
    np.testing.assert_array_equal(ms.segment(image, settings).labels, whole.labels)


@pytest.mark.parametrize("min_size", [0, 3])
def test_a_round_takes_the_same_merges_however_its_pairs_come(min_size):
    rng = np.random.default_rng(0)
    pairs = np.unique(np.sort(rng.integers(1, 400, (1500, 2), np.uint32)), axis=0)
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    costs, areas = rng.integers(200, size=len(pairs)).astype(np.float32), rng.integers(1, 50, 400)
    batches = np.array_split(rng.permutation(len(pairs)), 30)
    whole = next_round([(pairs, costs)], areas, min_size)
    streamed = next_round(((pairs[rows], costs[rows]) for rows in batches), areas, min_size)
    assert len(whole.pairs) > 10
    assert all(map(np.array_equal, whole, streamed))


@pytest.mark.parametrize("chunks", [(-1, -1, -1), (13, 70, 1)])
def test_a_stored_hierarchy_is_cut_like_the_whole_one(tiles_of, tmp_path, chunks):
    image, mask = SCENES["empty tiles"]
    whole = ms.segment(image, ms.Regions(), mask=mask)
    tiles_of(4096)
    lazy = da.from_array(image.data, chunks)
    stored = ms.segment(lazy, ms.Regions(), mask=mask, out=tmp_path / "x.ome.zarr")
    np.testing.assert_array_equal(stored.labels, whole.labels)
    finer = stored.cut(40, out=tmp_path / "finer.ome.zarr")
    np.testing.assert_array_equal(finer.labels, whole.cut(40).labels)


def test_a_hierarchy_resumes_between_frames(tiles_of, tmp_path):
    stack = np.stack([photographs.camera()[:32, t : t + 64] for t in (200, 203)])
    tiles_of(1024)
    run = partial(ms.segment, stack, ms.Regions(), axes="TYX", workers=1)

    def stop(done, _):
        if done >= 1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run(out=tmp_path / "x.ome.zarr", progress=stop)
    np.testing.assert_array_equal(run(out=tmp_path / "x.ome.zarr").labels, run().labels)


def test_memory_does_not_grow_with_the_faces_of_a_plain_volume(tiles_of, tmp_path):
    def peak(width):
        volume = ms.Image(np.zeros((64, 64, width), np.uint8), "ZYX")
        settings = ms.Regions(grouping="components", spatial_bandwidth=1, range_bandwidth=5)
        tracemalloc.start()
        ms.segment(volume, settings, out=tmp_path / f"{width}.ome.zarr", workers=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    tiles_of(1 << 15)
    _compiling, small, large = map(peak, (32, 64, 256))
    assert large < 1.3 * small


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_a_run_resumes_after_any_step_and_does_none_twice(
    tiles_of, monkeypatch, tmp_path, grouping
):
    picture = photographs.astronaut()[100:132, 200:296]
    settings = ms.Regions(grouping=grouping, threshold=0.2)
    expected, noted, put = ms.segment(picture, settings).labels, [], DiskShelf.put

    def put_and_fail(shelf, name, tile, value):
        put(shelf, name, tile, value)
        if name.endswith(" done"):
            noted.append((name, tile))
            if len(noted) % 2:
                raise TimeoutError

    tiles_of(1024)
    monkeypatch.setattr(DiskShelf, "put", put_and_fail)
    result = None
    while result is None and len(set(noted)) == len(noted):
        with suppress(TimeoutError):
            result = ms.segment(picture, settings, out=tmp_path / "x.ome.zarr", workers=1)
    assert len(set(noted)) == len(noted) > 12
    np.testing.assert_array_equal(result.labels, expected)
