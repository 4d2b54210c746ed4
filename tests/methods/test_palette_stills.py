import numpy as np
import pytest
from skimage.data import astronaut
from skimage.measure import label

import napari_meanshift as ms
from pictures import BLUE, GREEN, RED, as_bytes, same_partition, stripes

PHOTO = astronaut()[:256:2, 100:356:2]


def palette(data, axes=None, mask=None, **settings):
    return ms.segment(data, ms.Palette(**settings), axes=axes, mask=mask)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2), (30, 40)])
@pytest.mark.parametrize("value", [0, 7.5, -1e30, np.uint8(RED)])
def test_a_constant_image_is_one_region(shape, value):
    result = palette(np.full(shape + np.shape(value), value))
    assert np.array_equal(result.labels, np.ones(shape))
    assert result.centers.iloc[0, 3:].to_numpy() == pytest.approx(value, abs=2)


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (2, 2), (4, 4), (1, 60), (60, 1), (8, 8)])
@pytest.mark.parametrize("values", [np.array([3, 90]), np.uint8([RED, BLUE])])
def test_a_tiny_image_can_have_two_classes(shape, values):
    truth = np.repeat([0, 1], np.prod(shape) // 2).reshape(shape)
    assert np.array_equal(palette(values[truth]).labels, truth + 1)


@pytest.mark.parametrize("bits", range(1, 9))
def test_clear_colours_are_found_at_any_precision(bits):
    values, truth = stripes([RED, GREEN, BLUE, RED], noise=3)
    result = palette(as_bytes(values), bits=bits)
    assert same_partition(result.labels, truth)
    assert same_partition(result.classes, truth % 3)


def test_centres_are_in_the_units_of_the_input():
    centers = palette(as_bytes(stripes([BLUE, RED, GREEN], noise=2)[0])).centers
    np.testing.assert_allclose(centers[["red", "green", "blue"]], [BLUE, RED, GREEN], atol=1)
    centers = palette(stripes([33_000, 33_500], noise=9)[0]).centers
    np.testing.assert_allclose(centers[["pixels", "intensity"]], [(800, 33e3), (800, 33.5e3)], 1e-4)


@pytest.mark.parametrize("channels", [2, 3, 7, 64, 256])
def test_no_channel_is_dropped_whatever_its_scale(channels):
    levels = np.zeros((3, channels))
    levels[1, 0], levels[2, -1] = 5000, 0.001
    values, truth = stripes(levels)
    assert same_partition(palette(values, "YXC").classes, truth)


@pytest.mark.parametrize("channels", [2, 7, 64])
def test_noisy_channels_give_one_class_for_each_spectrum(channels):
    values, truth = stripes(np.random.default_rng(3).uniform(0, 100, (3, channels)), noise=1)
    assert same_partition(palette(values, "YXC").classes, truth)


@pytest.mark.parametrize(("gain", "offset"), [(1, 33_000), (1 / 255, 0), (1e-200, 0), (3e200, 1)])
@pytest.mark.parametrize("channels", [1, 2])
def test_gain_and_offset_change_nothing(gain, offset, channels):
    values = PHOTO[..., :channels].astype(float)
    scaled = palette(values * gain + offset, "YXC")
    assert np.array_equal(scaled.labels, palette(values, "YXC").labels)


@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.parametrize("hot", [100, 65_535, 1e30])
def test_a_few_bright_cells_survive_beside_hot_pixels(noise, hot):
    values, truth = stripes([100], noise=noise, height=400, width=400)
    truth[50:56, 50:56], truth[300:305, 200:207] = 1, 2
    values += 400 * (truth > 0)
    values[[9, 99, 222], [300, 7, 123]] = hot
    assert same_partition(palette(values).labels, truth)


@pytest.mark.parametrize("shape", [(200, 200), (100, 100, 3)])
def test_noise_alone_is_one_region(shape):
    noise = np.random.default_rng(0).normal(100, 5, shape)
    assert palette(noise, "YXC"[: len(shape)]).labels.max() == 1


@pytest.mark.parametrize("color", [(128, 128, 128), (200, 60, 40), (30, 30, 30)])
@pytest.mark.parametrize("noise", [2, 5, 20])
def test_a_flat_color_is_not_split_along_its_noise(color, noise):
    picture = np.random.default_rng(0).normal(color, noise, (200, 200, 3)).clip(0, 255)
    assert palette(picture.astype(np.uint8), "YXC").labels.max() == 1


def test_a_patch_on_a_noisy_color_is_kept():
    picture = np.random.default_rng(0).normal(128, 5, (200, 200, 3))
    picture[50:80, 50:80] += 60
    assert same_partition(palette(picture.astype(np.uint8), "YXC").labels, picture[..., 0] > 158)


def test_fine_colored_stripes_are_not_noise():
    picture = np.resize(np.uint8([(200, 0, 0), (0, 0, 200)]), (60, 60, 3))
    assert palette(picture, "YXC").labels.max() == 60


def test_detail_and_radius_set_the_number_of_classes():
    coarse, fine, many = (palette(PHOTO, detail=d) for d in ("coarse", "fine", "quantize"))
    assert len(coarse.centers) < len(fine.centers) < len(many.centers)
    assert fine.settings.radius == pytest.approx(0.75 * coarse.settings.radius)
    values = stripes([[0, 0], [10, 0], [0, 10]])[0]
    found = [len(palette(values, "YXC", radius=r).centers) for r in (3, (3, 30), 30)]
    assert found == [3, 2, 1]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("levels", [np.array([10, 500, 900]), np.uint8([RED, GREEN, BLUE])])
def test_extreme_radii_give_every_value_or_one_mean(levels):
    truth = stripes(levels)[1]
    for tiny in (1e-6, 1e-300):
        assert same_partition(palette(levels[truth], radius=tiny).classes, truth)
    huge, large = (palette(levels[truth], radius=radius).centers for radius in (1e300, 2000))
    assert len(huge) == 1
    np.testing.assert_allclose(huge, large, rtol=1e-3)


@pytest.mark.parametrize("min_size", [0, 1, 5, 300, 10**9])
@pytest.mark.parametrize("radius", [None, 1e-300])
def test_regions_are_connected_and_large_enough(min_size, radius):
    result = palette(PHOTO, min_size=min_size, radius=radius)
    assert np.array_equal(result.labels, label(result.classes, connectivity=1))
    assert np.bincount(result.labels.ravel())[1:].min() >= min(min_size, result.labels.size)


def test_a_radius_for_each_channel_must_fit():
    with pytest.raises(ValueError, match="radius has 2 numbers"):
        palette(PHOTO, radius=(1, 2))


@pytest.mark.parametrize("data", [PHOTO, PHOTO[..., :2].astype(np.float32)])
def test_masked_pixels_influence_nothing(data):
    rng = np.random.default_rng(0)
    mask = rng.random(data.shape[:2]) < 0.9
    mask[:40] = False
    other = np.where(mask[..., None], data, rng.integers(0, 256, data.shape)).astype(data.dtype)
    first, second = (palette(values, "YXC", mask) for values in (data, other))
    assert np.array_equal(first.labels > 0, mask)
    assert np.array_equal(first.labels, second.labels)
    assert first.centers.equals(second.centers)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rgb", [False, True])
def test_nan_and_infinity_act_as_a_mask(rgb):
    values = PHOTO / 255
    values[:20, :, 0], values[50, :, 1], values[:, 7, 2] = np.nan, np.inf, -np.inf
    masked = palette(ms.Image(PHOTO / 255, "YXC", rgb=rgb), mask=np.isfinite(values).all(axis=2))
    assert np.array_equal(palette(ms.Image(values, "YXC", rgb=rgb)).labels, masked.labels)


def test_nothing_valid_gives_no_labels():
    result = palette(np.full((2, 5, 5), np.nan), "TYX")
    assert not result.labels.any()
    assert not result.classes.any()
    assert result.centers.empty


def test_a_volume_is_connected_through_its_planes_and_time_is_not():
    values = np.zeros((6, 30, 30))
    values[:, 5:8, 5:8] = 9
    assert palette(values, "ZYX").labels.max() == 2
    assert palette(values, "TYX").labels.max() == 1  # 9 pixels a frame are too few
