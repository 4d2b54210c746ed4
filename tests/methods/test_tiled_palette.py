import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import data as photographs
from skimage import measure

import napari_meanshift as ms
from napari_meanshift.methods.palette import tiled_counting, tiled_regions
from napari_meanshift.methods.palette.quantize import distinct_rgb
from napari_meanshift.methods.registry import method_for
from pictures import mosaic_of, same_partition, stripes

PHOTOGRAPH = photographs.astronaut()[60:183, 130:301]


def clouds(shape, seed=0):
    rng = np.random.default_rng(seed)
    smooth = ndimage.gaussian_filter(rng.normal(size=shape), 3, axes=range(len(shape) - 1))
    return smooth / smooth.std() + rng.normal(0, 0.1, shape)


def specks():
    values = np.full((150, 160), 7, np.uint16)
    values[62:67, 62:66], values[130, 3:6] = 900, 5000
    return values


def holes():
    values = clouds((100, 140, 2)).astype(np.float32)
    values[:70, :70] = values[np.random.default_rng(0).random((100, 140)) < 0.2] = np.nan
    return values


def pan():
    frames = np.stack([np.roll(PHOTOGRAPH, time, axis=1) for time in range(6)])
    frames[5] = 255 - frames[5, ::-1]  # a cut
    mask = np.ones(frames.shape[:3], bool)
    mask[2:4] = False
    return frames, mask


STILLS = {
    "colour": (PHOTOGRAPH, "YXC"),
    "deep colour": (ms.Image(PHOTOGRAPH.astype(np.uint16) * 16, "YXC", rgb=True), None),
    "volume": (clouds((20, 40, 45, 1))[..., 0], "ZYX"),
    "many channels": (clouds((60, 70, 14)), "YXC"),
    "flat but for specks": (specks(), "YX"),
    "holes and an empty tile": (holes(), "YXC"),
    "one row": (clouds((1, 9000, 1))[..., 0], "YX"),
    "nothing valid": (np.full((80, 90), np.nan), "YX"),
}


def assert_same(tiled, whole):
    assert np.array_equal(np.asarray(tiled.classes), whole.classes)
    assert np.array_equal(np.asarray(tiled.labels), whole.labels)


@pytest.fixture
def patches(monkeypatch):
    """List the boxes that are dissolved."""
    seen, dissolve = [], tiled_regions.TiledClasses._dissolve
    monkeypatch.setattr(
        tiled_regions.TiledClasses,
        "_dissolve",
        lambda self, patch: seen.append(patch.box) or dissolve(self, patch),
    )
    return seen


@pytest.mark.parametrize("name", STILLS)
@pytest.mark.parametrize(
    "settings",
    [ms.Palette(), ms.Palette(detail="coarse", bits=8), ms.Palette(detail="quantize", min_size=0)],
    ids=["fine", "coarse", "quantize"],
)
def test_tiles_give_the_same_as_the_whole(tiles_of, name, settings):
    data, axes = STILLS[name]
    whole = ms.segment(data, settings, axes=axes)
    tiles_of(4096)
    assert_same(ms.segment(data, settings, axes=axes, workers=2), whole)


@pytest.mark.parametrize("name", ["colour", "volume", "holes and an empty tile"])
def test_a_halo_that_is_too_narrow_is_widened(tiles_of, monkeypatch, patches, name):
    data, axes = STILLS[name]
    whole = ms.segment(data, ms.Palette(min_size=60), axes=axes)
    tiles_of(4096)
    monkeypatch.setattr(tiled_regions.TiledClasses, "_usual_halo", lambda _: 1)
    assert_same(ms.segment(data, ms.Palette(min_size=60), axes=axes), whole)
    assert len(patches) > 20


def test_tiles_may_be_smaller_than_the_least_region(tiles_of):
    whole = ms.segment(PHOTOGRAPH[:30, :41], ms.Palette())
    tiles_of(16)
    assert_same(ms.segment(PHOTOGRAPH[:30, :41], ms.Palette()), whole)


@pytest.mark.parametrize(("min_size", "regions"), [(380, 3), (381, 2)])
def test_a_thread_through_many_tiles_is_measured_whole(tiles_of, min_size, regions):
    values = np.zeros((21, 400), np.uint8)
    values[10, 10:390], values[17:] = 200, 200
    tiles_of(256)
    result = ms.segment(values, ms.Palette(min_size=min_size, radius=20))
    assert len(np.unique(result.labels)) == regions


@pytest.mark.parametrize("propagate", [True, False])
def test_hysteresis_outlasts_empty_frames_and_ends_at_a_cut(tiles_of, tmp_path, propagate):
    (frames, mask), settings = pan(), ms.Palette(propagate=propagate)
    whole = ms.segment(frames, settings, axes="TYXC", mask=mask)
    tiles_of(8192)
    assert_same(ms.segment(frames, settings, axes="TYXC", mask=mask), whole)
    lazy = da.from_array(frames, (2, 50, 70, 3))
    stored = ms.segment(lazy, settings, axes="TYXC", mask=mask, out=tmp_path / "x.ome.zarr")
    assert_same(stored, whole)


def test_over_255_classes_are_carried_from_frame_to_frame(tiles_of):
    values, truth = stripes(np.arange(300) * 10, frames=2, height=30, width=30)
    tiles_of(1 << 15)
    classes = ms.segment(values, ms.Palette(radius=1), axes="TYX").classes
    assert np.array_equal(classes[0], classes[1])
    assert classes.max() > 255
    assert len(np.unique(np.stack((truth.ravel(), classes.ravel())), axis=1).T) == 300


def test_counts_add_exactly_beyond_single_precision(tiles_of):
    tiles_of(4096)
    mosaic, _ = mosaic_of(PHOTOGRAPH, "YXC")
    counter = tiled_counting._Counter(mosaic, lambda *given: distinct_rgb(*given, 6))
    color = PHOTOGRAPH[0, :1]
    tallies = [tiled_counting._Tally(color, np.float32([count])) for count in (2**24, 1, 1, 1)]
    assert counter.merged(tallies).pixels.tolist() == [2**24 + 3]


def test_too_many_colours_are_sampled_whatever_the_tiles(tiles_of, monkeypatch):
    corners = np.random.default_rng(0).permutation(np.eye(6)) * 30
    values, truth = stripes(corners, noise=1, height=120, width=30)
    monkeypatch.setattr(tiled_counting, "MOST_COLORS", 3000)
    results = []
    for pixels in (1024, 16384):  # the sum of the tiles has too many, or each tile has
        tiles_of(pixels)
        results.append(ms.segment(values, ms.Palette(), axes="YXC"))
    assert_same(*results)
    assert same_partition(results[0].labels, truth)


def test_a_halo_that_does_not_fit_still_gives_whole_regions(tiles_of, monkeypatch, patches):
    settings = ms.Palette(min_size=200)
    whole = ms.segment(PHOTOGRAPH, settings)
    tiles_of(4096)
    monkeypatch.setattr(tiled_regions, "MOST_BOX_PIXELS", 5000)
    tiled = ms.segment(PHOTOGRAPH, settings)
    assert max(np.prod(box.shape) for box in patches) <= 5000
    assert same_partition(tiled.labels, measure.label(tiled.classes, connectivity=1))
    assert 0.9 < np.mean(tiled.classes == whole.classes) < 1


def test_regions_larger_than_a_halo_can_hold_need_whole_frames():
    settings = ms.Palette(min_size=10**6)
    assert "min_size" in method_for(settings).obstacle(settings)
