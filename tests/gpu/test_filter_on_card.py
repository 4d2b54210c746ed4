import itertools

import numpy as np
import pytest
from skimage.color import luv2rgb, rgb2luv

import napari_meanshift as ms
from filter_cases import assert_agrees, filtered, patches
from napari_meanshift.execution import cuda as sharing
from napari_meanshift.methods.smoothing import cuda as filtering
from reference.mean_shift import mean_shift

every_filter = pytest.mark.parametrize(
    ("variant", "kernel"), list(itertools.product(["cms", "cmms"], ["normal", "epanechnikov"]))
)


def on_card(*arguments, **options):
    return filtered(*arguments, backend="cuda", **options)


@every_filter
def test_flat_images_match_the_reference(variant, kernel):
    values, options = patches((8, 11), 3), {"variant": variant, "kernel": kernel}
    found = on_card(values, "YXC", 2.3, 9, **options)
    assert_agrees(found, mean_shift(values, (2.3, 2.3), 9, **options), 9)
    assert np.abs(found - values).mean() > 1


@every_filter
def test_masked_anisotropic_volumes_match_the_reference(variant, kernel):
    values, options = patches((4, 5, 6), 1), {"variant": variant, "kernel": kernel}
    valid = np.random.default_rng(1).random(values.shape[:3]) > 0.2
    spacing = {"Z": 0.8, "Y": 0.4, "X": 0.5}
    found = on_card(values, "ZYXC", "1 um", 40, mask=valid, spacing=spacing, **options)
    assert_agrees(found, mean_shift(values, (1.25, 2.5, 2), 40, valid=valid, **options), 40)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 3)])
def test_windows_larger_than_the_image(shape):
    values = np.random.default_rng(2).normal(100, 6, (*shape, 2))
    expected = mean_shift(values, (4, 4), 9, variant="cms", kernel="normal")
    assert_agrees(on_card(values, "YXC", 4, 9), expected, 9)


def test_each_of_many_channels_has_its_own_bandwidth():
    bandwidths = np.array([10.0, 100, 5, 2000, 20])
    values = patches((6, 7), 5) * bandwidths / 10
    expected = mean_shift(values, (2, 2), bandwidths, variant="cms", kernel="normal")
    assert_agrees(on_card(values, "YXC", 2, tuple(bandwidths)), expected, bandwidths)


@pytest.mark.parametrize("variant", ["cms", "cmms"])
@pytest.mark.parametrize(("iterations", "tolerance"), [(1, 0.1), (2, 0.1), (5, 0), (1000, 0.3)])
def test_iteration_cap_and_tolerance(variant, iterations, tolerance):
    values, options = patches((6, 7), 1), {"variant": variant, "tolerance": tolerance}
    found = on_card(values, "YXC", 2, 6, max_iterations=iterations, **options)
    expected = mean_shift(values, (2, 2), 6, kernel="normal", iterations=iterations, **options)
    assert_agrees(found, expected, 6)


def test_points_exactly_on_the_edge_of_a_flat_window_count():
    values = np.random.default_rng(3).choice([0.0, 6.0, 10.0], (7, 8, 1))
    options = {"variant": "cmms", "kernel": "epanechnikov"}
    found = on_card(values, "YXC", 5, 10, max_iterations=1, **options)
    expected = mean_shift(values, (5, 5), 10, iterations=1, **options)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(("dtype", "offset"), [("u2", 33e3), ("i2", -900), ("f4", 0), ("f8", 1e12)])
def test_each_type_keeps_its_precision(dtype, offset):
    values = patches((5, 6), 1).round()
    out = on_card((values + offset).astype(dtype), "YXC", 1, 8)
    expected = mean_shift(values, (1, 1), 8, variant="cms", kernel="normal") + offset
    np.testing.assert_allclose(out, expected, rtol=2e-7, atol=0.01)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f8", 1)])
def test_colour_is_filtered_in_luv_and_returned_in_its_own_units(dtype, white):
    rgb = patches((6, 7), 3).round() / 255
    expected = luv2rgb(mean_shift(rgb2luv(rgb), (2, 2), 6.5, variant="cms", kernel="normal"))
    data = rgb if white == 1 else (rgb * white).round().astype(dtype)
    assert_agrees(on_card(ms.Image(data, "YXC", rgb=True), None, 2, 6.5) / white, expected, 0.05)


def test_alpha_passes_through_and_masks():
    rgba = patches((6, 5), 4).astype(np.uint8)
    rgba[:2, :, 3] = 0
    found = on_card(ms.Image(rgba, rgb=True), None, 1, 6)
    np.testing.assert_array_equal(found[..., 3], rgba[..., 3])
    np.testing.assert_array_equal(found[:2], rgba[:2])
    np.testing.assert_array_equal(found[2:, :, :3], on_card(rgba[2:, :, :3], None, 1, 6))


def test_nan_and_infinity_are_kept_and_influence_nothing():
    values = patches((6, 6), 1)
    values[1, 2], values[4, 4] = np.nan, np.inf
    valid = np.isfinite(values[..., 0])
    expected = mean_shift(values, (2, 2), 8, variant="cms", kernel="normal", valid=valid)
    np.testing.assert_allclose(on_card(values, "YXC", 2, 8), expected, atol=0.01)


def test_frames_that_share_the_card_are_filtered_as_if_alone():
    stack = patches((5, 4, 5), 2) * np.arange(1, 6).reshape(5, 1, 1, 1)
    alone = np.stack([on_card(frame, "YXC", 1, 20) for frame in stack])
    np.testing.assert_array_equal(on_card(stack, "TYXC", 1, 20, workers=4), alone)


@pytest.mark.parametrize("variant", ["cms", "cmms"])
def test_work_and_transfers_in_pieces_change_no_bit(monkeypatch, variant):
    values = patches((7, 9), 2)
    whole = on_card(values, "YXC", 1, 6, variant=variant)
    monkeypatch.setattr(filtering, "_WORK_AT_ONCE", 500)
    monkeypatch.setattr(sharing, "_STAGING_BYTES", 104)
    monkeypatch.setattr(sharing, "_WORTH_A_THREAD", 16)
    on_card(values[::-1], "YXC", 1, 6, variant=variant, max_iterations=1)
    np.testing.assert_array_equal(on_card(values, "YXC", 1, 6, variant=variant, workers=3), whole)


def test_only_the_values_travel_and_no_sweep_waits(monkeypatch):
    calls = []

    def spy(name):
        method = getattr(sharing.Workspace, name)

        def call(space, *arguments):
            calls.append([name, *(given for given in arguments if isinstance(given, str))])
            return method(space, *arguments)

        monkeypatch.setattr(sharing.Workspace, name, call)

    rgb = patches((4, 5), 3).astype(np.uint8)
    on_card(rgb, None, 1, 6)
    for name in ("upload", "download", "wait"):
        spy(name)
    on_card(rgb, None, 1, 6)
    assert calls == [["upload", "values"], ["download", "results"], ["wait"]]


def test_a_run_stops_between_launches_and_frees_its_workspace(monkeypatch):
    monkeypatch.setattr(filtering, "_WORK_AT_ONCE", 200)
    launches, launch = [], sharing.Workspace.launch
    monkeypatch.setattr(sharing.Workspace, "launch", lambda *given: launches.append(launch(*given)))

    def progress(_done, _total):
        if len(launches) > 4:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        ms.smooth(patches((6, 6), 1)[..., 0], backend="cuda", progress=progress, workers=1)
    assert len(launches) == 5
    assert not sharing._POOL._lent
