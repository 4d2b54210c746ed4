import itertools

import numpy as np
import pytest
from skimage.color import luv2rgb, rgb2luv

import napari_meanshift as ms
from filter_cases import assert_agrees, filtered, patches
from reference.mean_shift import mean_shift

VARIANTS = ["cms", "cmms", "fhms"]
KERNELS = ["normal", "epanechnikov"]
every_filter = pytest.mark.parametrize(
    ("variant", "kernel"), list(itertools.product(VARIANTS, KERNELS))
)


@every_filter
@pytest.mark.parametrize(("shape", "spatial"), [((17, 23), 5), ((9, 33), 2.3), ((14, 19), 8.5)])
def test_flat_images_match_the_reference(variant, kernel, shape, spatial):
    values = patches(shape, 3)
    found = filtered(values, "YXC", spatial, 9, variant=variant, kernel=kernel)
    assert_agrees(found, mean_shift(values, [spatial] * 2, 9, variant=variant, kernel=kernel), 9)
    assert np.abs(found - values).mean() > 1


@every_filter
def test_masked_anisotropic_volumes_match_the_reference(variant, kernel):
    values = patches((6, 9, 13), 1)
    valid = np.random.default_rng(1).random(values.shape[:3]) > 0.2
    options = {"variant": variant, "kernel": kernel}
    spacing = {"Z": 1.2, "Y": 0.4, "X": 0.5}
    found = filtered(values, "ZYXC", "1.5 um", 8, mask=valid, spacing=spacing, **options)
    assert_agrees(found, mean_shift(values, (1.25, 3.75, 3), 8, valid=valid, **options), 8)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 18), (18, 1), (2, 7), (3, 8), (3, 15), (3, 16), (3, 17)]
)
def test_borders_and_odd_widths(variant, shape):
    values = np.random.default_rng(2).normal(100, 6, (*shape, 3))
    found = filtered(values, "YXC", 4, 9, variant=variant)
    assert_agrees(found, mean_shift(values, (4, 4), 9, variant=variant, kernel="normal"), 9)


def test_each_of_many_channels_has_its_own_bandwidth():
    bandwidths = np.array([10.0, 100, 5, 2000, 20])
    values = patches((12, 14), 5) * bandwidths / 10
    found = filtered(values, "YXC", 3, tuple(bandwidths))
    assert_agrees(
        found, mean_shift(values, (3, 3), bandwidths, variant="cms", kernel="normal"), bandwidths
    )


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("iterations", "tolerance"), [(1, 0.1), (2, 0.1), (6, 0), (20, 0.4)])
def test_iteration_cap_and_tolerance(variant, iterations, tolerance):
    values = patches((12, 15), 3)
    found = filtered(
        values, "YXC", 3, 6, variant=variant, max_iterations=iterations, tolerance=tolerance
    )
    limits = {"iterations": iterations, "tolerance": tolerance}
    assert_agrees(
        found, mean_shift(values, (3, 3), 6, variant=variant, kernel="normal", **limits), 6
    )


def test_points_exactly_on_the_edge_of_a_flat_window_count():
    values = np.random.default_rng(3).choice([0.0, 6.0, 10.0], (13, 13, 1))
    options = {"variant": "cmms", "kernel": "epanechnikov"}
    found = filtered(values, "YXC", 5, 10, max_iterations=1, **options)
    np.testing.assert_allclose(
        found, mean_shift(values, (5, 5), 10, iterations=1, **options), atol=1e-4
    )


def test_colour_is_filtered_in_luv_and_returned_in_its_own_units():
    rgb = patches((15, 18), 3).round().astype(np.uint8)
    expected = luv2rgb(mean_shift(rgb2luv(rgb), (4, 4), 6.5, variant="cms", kernel="normal"))
    for data, white in [(rgb, 255), (rgb / 255, 1), (rgb.astype(np.uint16) * 257, 65535)]:
        found = filtered(ms.Image(data, "YXC", rgb=True), None, 4, 6.5)
        assert found.dtype == np.float32
        assert_agrees(found / white, expected, 0.05)


def test_every_colour_survives_the_trip_through_luv():
    levels = np.r_[0:12, 15:256:16].astype(np.uint8)
    rgb = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(len(levels), -1, 3)
    np.testing.assert_allclose(filtered(rgb, None, 1, 1e-3), rgb, atol=0.02)


def test_ignored_pixels_keep_their_values_and_influence_nothing():
    values = patches((12, 12), 1)[..., 0]
    hidden = np.zeros((12, 12), bool)
    hidden[3:6, 4:9] = True
    masked = ms.smooth(np.where(hidden, values + 3, values), mask=~hidden)
    with_nan = ms.smooth(np.where(hidden, np.nan, values))
    np.testing.assert_array_equal(masked[~hidden], with_nan[~hidden])
    np.testing.assert_allclose(masked[hidden], values[hidden] + 3)
    assert np.isnan(with_nan[hidden]).all()


def test_alpha_passes_through_and_masks():
    rgba = patches((10, 12), 4).astype(np.uint8)
    rgba[:4, :, 3] = 0
    found = filtered(ms.Image(rgba, rgb=True), None, 3, 6)
    np.testing.assert_array_equal(found[..., 3], rgba[..., 3])
    np.testing.assert_array_equal(found[:4], rgba[:4])
    np.testing.assert_array_equal(found[4:, :, :3], filtered(rgba[4:, :, :3], None, 3, 6))


def test_time_is_not_depth_and_axes_may_come_in_any_order():
    stack = patches((4, 10, 11), 3)
    frames = np.stack([filtered(frame, "YXC", 3, 8) for frame in stack])
    found = filtered(stack.transpose(3, 2, 0, 1), "CXTY", 3, 8)
    np.testing.assert_array_equal(found.transpose(2, 3, 1, 0), frames)


@pytest.mark.parametrize("variant", VARIANTS)
def test_thread_count_changes_nothing(variant):
    values = patches((120, 150), 3)
    one, *others = (filtered(values, "YXC", 5, 8, variant=variant, workers=n) for n in (1, 2, 5))
    for other in others:
        np.testing.assert_array_equal(one, other)


def test_defaults_remove_noise_and_follow_gain_and_offset():
    clean, noisy = patches((48, 48), 1, noise=0)[..., 0], patches((48, 48), 1)[..., 0]
    found = ms.smooth(noisy)
    assert np.abs(found - clean).mean() < np.abs(noisy - clean).mean() / 2
    rescaled = (ms.smooth(noisy * 7 + 33_000) - 33_000) / 7
    assert_agrees(rescaled[..., None], found[..., None], 8)


@pytest.mark.parametrize("value", [0, 7, 1e30])
def test_a_constant_image_is_unchanged(value):
    np.testing.assert_allclose(ms.smooth(np.full((5, 6), value)), value, rtol=1e-6)


def test_raising_in_progress_stops_a_single_frame():
    calls = itertools.count()

    def progress(_done, _total):
        if next(calls) == 4:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        ms.smooth(patches((60, 60), 1)[..., 0], progress=progress, workers=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spatial_bandwidth": -1}, "positive number"),
        ({"spatial_bandwidth": "3 s"}, "length unit"),
        ({"spatial_bandwidth": "3 um"}, "pixel size is unknown"),
        ({"spatial_bandwidth": 300}, "limit is 100,000"),
        ({"range_bandwidth": 0}, "above zero"),
        ({"range_bandwidth": (1, 2)}, "1 channel"),
    ],
)
def test_bad_settings_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        ms.smooth(np.zeros((400, 400)), ms.Smoothing(**options))


def test_a_no_data_value_costs_the_other_pixels_no_precision():
    values = patches((20, 20), 1)[..., 0]
    values[:3] = -3.4e38
    masked = filtered(values, "YX", 3, 8, mask=values > 0)
    np.testing.assert_allclose(filtered(values, "YX", 3, 8)[3:], masked[3:], atol=0.05)
