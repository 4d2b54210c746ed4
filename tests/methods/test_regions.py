import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data, measure

import napari_meanshift as ms
from napari_meanshift import samples
from reference.grouping import components, same_partition

GROUPINGS = ["hierarchy", "components", "adaptive"]
every_grouping = pytest.mark.parametrize("grouping", GROUPINGS)
COLORS = np.array([(200, 40, 40), (40, 160, 60), (40, 60, 200), (220, 210, 90)])


def quadrants(size=96):
    halves = np.arange(size) >= size // 2
    return 2 * halves[:, None] + halves


def discs(size=160, radius=6, apart=32):
    y, x = np.mgrid[:size, :size] % apart - apart // 2
    return measure.label(y**2 + x**2 <= radius**2)


def noisy(values, deviation=4):
    return values + np.random.default_rng(0).normal(0, deviation, values.shape)


def as_bytes(values):
    return values.clip(0, 255).astype(np.uint8)


def best_overlaps(labels, truth):
    table = np.histogram2d(
        labels.ravel(), truth.ravel(), [np.arange(a.max() + 2) for a in (labels, truth)]
    )[0]
    return (table / np.maximum(table.sum(0) + table.sum(1)[:, None] - table, 1)).max(axis=0)


def count(labels):
    return len(np.unique(labels[labels > 0]))


@pytest.fixture(scope="module")
def photo():
    return data.astronaut()[::3, ::3]


@every_grouping
@pytest.mark.parametrize("kind", ["colour", "grey", "channels"])
def test_a_simple_picture_gets_its_few_regions(grouping, kind):
    image = {
        "colour": ms.Image(as_bytes(noisy(COLORS[quadrants()]))),
        "grey": ms.Image(noisy(quadrants() * 60.0) + 33_000),
        "channels": ms.Image(noisy(np.eye(5)[quadrants()] * 50), "YXC"),
    }[kind]
    labels = ms.segment(image, ms.Regions(grouping=grouping)).labels
    assert count(labels) == 4
    assert best_overlaps(labels, quadrants()).min() > 0.98


@pytest.mark.parametrize("deviation", [0, 5])
@pytest.mark.parametrize("radius", [4, 10])
def test_small_cells_survive_the_default_cut(radius, deviation):
    truth = discs(radius=radius)
    grey = noisy(gaussian_filter(100.0 * (truth > 0), 0.7), deviation)
    stained = as_bytes(
        noisy(np.where(truth[..., None] > 0, (80, 40, 140), (235, 190, 220)), deviation)
    )
    for image in (grey, stained):
        labels = ms.segment(image, ms.Regions()).labels
        assert best_overlaps(labels, truth).min() > 0.55
        assert count(labels) <= 2 * truth.max()


def test_nuclei_in_an_anisotropic_volume_are_whole():
    z, y, x = np.mgrid[:12, :48, :96]
    truth = measure.label((3 * (z - 6)) ** 2 + (y - 24) ** 2 + (x % 32 - 16) ** 2 <= 11**2)
    result = ms.segment(noisy(100.0 * (truth > 0), 12), ms.Regions(), axes="ZYX", spacing={"Z": 3})
    assert count(result.labels) == 4
    assert best_overlaps(result.labels, truth).min() > 0.9


def test_a_mosaic_gets_many_more_regions_than_one_tile(photo):
    one, many = (count(ms.segment(np.tile(photo, (n, n, 1)), ms.Regions()).labels) for n in (1, 4))
    assert 2 <= one <= 30
    assert many > 6 * one


def test_the_scene_is_recognised_and_recorded(photo):
    assert ms.segment(photo, ms.Regions()).settings.scene == "photograph"
    assert ms.segment(photo[..., 0], ms.Regions()).settings.scene == "micrograph"
    assert ms.segment(photo, ms.Regions(), spacing={"X": "1 um"}).settings.scene == "micrograph"


def test_components_are_those_of_the_filtered_image(photo):
    crop = photo[20:50, 50:90]
    filtering = {"spatial_bandwidth": 4, "range_bandwidth": 12, "color_space": "raw"}
    settings = ms.Regions(**filtering, grouping="components", min_size=0)
    expected = components(ms.smooth(crop, ms.Smoothing(**filtering)), np.ones((30, 40), bool), 6)
    assert same_partition(ms.segment(crop, settings).labels, expected)


@every_grouping
@pytest.mark.parametrize("min_size", [None, 5, 150])
def test_regions_are_connected_large_enough_and_cover_the_mask(photo, grouping, min_size):
    mask = np.hypot(*np.mgrid[-85:86, -85:86]) < 80
    result = ms.segment(photo, ms.Regions(grouping=grouping, min_size=min_size), mask=mask)
    labels = result.labels
    np.testing.assert_array_equal(labels > 0, mask)
    assert count(labels) == labels.max() == measure.label(labels, connectivity=1).max()
    assert np.bincount(labels[mask])[1:].min() >= (min_size or 20)
    scribbled = np.where(mask[..., None], photo, 255 - photo)
    np.testing.assert_array_equal(ms.segment(scribbled, result.settings, mask=mask).labels, labels)


@every_grouping
def test_threads_change_nothing_and_recorded_settings_repeat_the_run(photo, grouping):
    result = ms.segment(photo, ms.Regions(grouping=grouping), workers=1)
    assert None not in result.settings.model_dump(exclude={"n_regions"}).values()
    for workers in (2, 5):
        np.testing.assert_array_equal(
            ms.segment(photo, result.settings, workers=workers).labels, result.labels
        )


def test_gain_and_offset_change_nothing():
    cells = samples.simulate_cells(frames=1, size=128, cells=4).image.data[0]
    one, other = (ms.segment(image, ms.Regions()).labels for image in (cells, cells * 4.0 + 33_000))
    assert same_partition(one, other)


def test_cuts_are_nested_exact_and_equal_to_a_new_run(photo):
    result = ms.segment(photo, ms.Regions())
    finer = result.cut(10**6).labels
    for n_regions in (200, 31, 7, 1):
        labels = result.cut(n_regions).labels
        assert count(labels) == n_regions == measure.label(labels, connectivity=1).max()
        assert np.unique(np.stack([finer.ravel(), labels.ravel()]), axis=1).shape[1] == count(finer)
        finer = labels
    for level in ({"n_regions": 12}, {"threshold": 0.2}):
        cut, again = result.cut(3).cut(**level), ms.segment(photo, ms.Regions(**level))
        np.testing.assert_array_equal(cut.labels, again.labels)
        assert cut.settings == again.settings
    np.testing.assert_array_equal(result.cut(3).cut().labels, result.labels)


def test_no_cut_goes_below_the_minimum_size(photo):
    labels = ms.segment(photo, ms.Regions(min_size=200)).cut(10**6).labels
    assert np.bincount(labels.ravel())[1:].min() >= 200


@every_grouping
def test_ids_last_over_time_in_stacks_and_streams(grouping):
    truth = np.stack([np.roll(discs(96, 9), 2 * t, axis=1) for t in range(4)])
    stack, settings = noisy(100.0 * (truth > 0)), ms.Regions(grouping=grouping)
    result = ms.segment(stack, settings, axes="TYX")
    assert count(result.labels) == 10
    assert best_overlaps(result.labels, truth).min() > 0.9
    streamed = [frame.labels for frame in ms.segment_frames(stack, settings)]
    np.testing.assert_array_equal(streamed, result.labels)
    if grouping == "hierarchy":
        np.testing.assert_array_equal(result.cut(10).labels, result.labels)


@every_grouping
@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (9, 9)])
def test_constant_and_fully_masked_images(grouping, shape):
    for image in (np.full(shape, 3.0), np.full((*shape, 3), 9, np.uint8)):
        settings = ms.Regions(grouping=grouping)
        assert (ms.segment(image, settings).labels == 1).all()
        assert (ms.segment(image, settings, mask=np.zeros(shape)).labels == 0).all()


def test_blank_first_frames_do_not_set_the_bandwidth():
    stack = np.stack([np.zeros((96, 96)), noisy(quadrants() * 60.0) / 1000])
    result = ms.segment(stack, ms.Regions(), axes="TYX")
    assert [count(frame) for frame in result.labels] == [1, 4]


def test_pure_noise_is_one_region():
    assert count(ms.segment(noisy(np.zeros((128, 128))), ms.Regions()).labels) == 1


def test_impossible_cuts_are_explained(photo):
    with pytest.raises(ValueError, match="not both"):
        ms.segment(photo, ms.Regions()).cut(3, threshold=2)
    with pytest.raises(ValueError, match="needs grouping"):
        ms.Regions(grouping="adaptive", n_regions=3)
    for settings in (ms.Regions(grouping="components"), ms.Palette()):
        with pytest.raises(ValueError, match="can be cut"):
            ms.segment(photo, settings).cut(3)


@pytest.mark.parametrize("deviation", [0, 3])
@pytest.mark.parametrize("shape", [(9, 300, 300), (40, 3, 3)])
def test_the_planes_of_an_empty_volume_are_one_region(shape, deviation):
    volume = noisy(np.zeros(shape), deviation)
    assert count(ms.segment(volume, ms.Regions(), axes="ZYX", spacing={"Z": 4}).labels) == 1


def test_large_flat_areas_that_differ_are_kept_apart_and_those_alike_are_not():
    picture = as_bytes(noisy(COLORS[quadrants(1000)]))
    assert count(ms.segment(picture, ms.Regions()).labels) == 4


@pytest.mark.parametrize("workers", [1, 2])
def test_a_large_photograph_takes_under_64_bytes_a_pixel(workers):
    photo = np.tile(data.astronaut(), (2, 3, 1))
    ms.segment(photo[:64, :64], ms.Regions())
    tracemalloc.start()
    try:
        ms.segment(photo, ms.Regions(), workers=workers)
        assert tracemalloc.get_traced_memory()[1] < 64 * photo[..., 0].size
    finally:
        tracemalloc.stop()
