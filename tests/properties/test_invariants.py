"""What holds for every method and input, in whole frames and in tiles."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from skimage.measure import label

import napari_meanshift as ms
from cases import METHODS, PATTERNS, Case, cells, noise

SEEDS = range(1, 7)
LABELLERS = ["palette", "regions", "objects"]
THIN_SHAPES = [(1, 1, 1), (1, 1, 2), (1, 1, 37), (1, 37, 1), (1, 2, 2), (7, 1, 1), (2, 2, 19)]
each_method = pytest.mark.parametrize("method", METHODS)
each_seed = pytest.mark.parametrize("seed", SEEDS)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=["whole", "tiled"])
def _whole_and_tiled(request, tiles_of):
    if request.param == "tiled":
        tiles_of(1024)


def assert_sound(case, pixels):
    if case.is_filter:
        np.testing.assert_array_equal(pixels[~case.valid], case.values[~case.valid])
        assert np.isfinite(pixels).all()
        return
    assert (pixels.shape, pixels.dtype) == (case.valid.shape, np.int32)
    assert not pixels[~case.valid].any()
    assert pixels[case.valid].min(initial=1) >= (0 if isinstance(case.settings, ms.Objects) else 1)
    for frame, valid in zip(pixels, case.valid, strict=True):
        ids = np.unique(frame[frame > 0])
        if isinstance(case.settings, ms.Objects):  # a cell goes on beneath a mask
            for own in (frame == number for number in ids):
                assert len(np.unique(label(own | ~valid, connectivity=1)[own])) == 1
        else:
            assert label(frame, connectivity=1).max() == len(ids)


def disagreement(first, second):
    """Return the share of pixels that must change for two labellings to be one partition."""
    pairs = pd.crosstab(first.ravel(), second.ravel()).to_numpy()
    return 1 - min(pairs.max(axis=0).sum(), pairs.max(axis=1).sum()) / first.size


@each_method
@each_seed
@pytest.mark.usefixtures("_whole_and_tiled")
def test_masked_pixels_are_zero_and_influence_nothing(method, seed):
    case = Case.of(method, seed)
    case = case._replace(values=case.values / np.float32(255 if case.is_color else 1))
    expected, hidden = case.pixels(), ~case.valid[..., np.newaxis]
    assert_sound(case, expected)
    for filling, mask in ((0, case.valid), (-3e38, case.valid), (np.nan, None), (np.inf, None)):
        found = case.pixels(np.where(hidden, np.float32(filling), case.values), mask=mask)
        np.testing.assert_array_equal(found[case.valid], expected[case.valid])


@each_method
@each_seed
@pytest.mark.usefixtures("_whole_and_tiled")
def test_layout_chunks_and_workers_change_nothing_and_the_input_is_untouched(method, seed):
    case = Case.of(method, seed)
    values, generator = case.values.astype(np.uint16), np.random.default_rng(seed)
    before = values.copy(), case.valid.copy()
    expected = case.pixels(values)
    unaligned = np.frombuffer(b"\0" + values.tobytes(), np.uint16, offset=1).reshape(values.shape)
    chunks = [generator.integers(length // 3, length) + 1 for length in values.shape]
    for same, workers in (
        (np.asfortranarray(values.astype(">u2")), 2),
        (np.flip(np.flip(values).repeat(2, axis=3))[..., ::2, :], 3),
        (unaligned, 1),
        (da.from_array(values, chunks), 7),
    ):
        np.testing.assert_array_equal(case.pixels(same, workers=workers), expected)
    order = generator.permutation(5)
    without_channels = order[order < 4]
    turned = case.pixels(
        values.transpose(order),
        axes="".join("TZYXC"[axis] for axis in order),
        mask=case.valid.transpose(without_channels),
    )
    np.testing.assert_array_equal(
        turned, expected.transpose(order if case.is_filter else without_channels)
    )
    np.testing.assert_equal((values, case.valid), before)


@each_method
@pytest.mark.parametrize("seed", [1, 2, 4])
@pytest.mark.usefixtures("_whole_and_tiled")
@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [
        ("u2", 97, 33_000),
        ("f2", 1, -128),
        ("i8", 2**40, -(2**62)),
        ("f4", 2.0**119, 0),
        ("f4", 2.0**-120, 0),
        ("f8", 1e300, -1e302),
        ("f8", 1e-300, 0),
    ],
)
def test_gain_offset_and_type_change_nothing_but_rounding(method, seed, dtype, gain, offset):
    case = Case.of(method, seed)._replace(is_color=False)
    expected = case.pixels()
    values = case.values.astype(dtype) * np.array(gain, dtype) + np.array(offset, dtype)
    if not case.is_filter:
        assert disagreement(case.pixels(values), expected) < 0.03
    elif 1e-40 < gain < 1e40:  # the result is float32
        found = (case.pixels(values).astype(float) - offset) / gain
        assert np.abs(found - expected).mean() < 0.2


@each_method
@pytest.mark.parametrize("pattern", PATTERNS[2:])
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.usefixtures("_whole_and_tiled")
def test_degenerate_patterns(method, pattern, seed):
    case = Case.of(method, 3 * seed, pattern)
    binary = case._replace(values=case.values > 100)
    for variant in (case, case.unmasked(), binary, case._replace(valid=case.valid & False)):
        assert_sound(variant, variant.pixels())


@each_method
@pytest.mark.parametrize("shape", THIN_SHAPES, ids=str)
@pytest.mark.parametrize("tile", [1024, 8])
def test_degenerate_shapes(method, shape, tile, tiles_of):
    tiles_of(tile)
    for seed, pattern in enumerate((noise, cells, noise)):
        case = Case.of(method, 3 * seed, pattern, shape)
        for variant in (case, case.unmasked()):
            assert_sound(variant, variant.pixels())


def assert_same_result(found, expected):
    for name in ("labels", "classes"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    np.testing.assert_allclose(found.tracks, expected.tracks, rtol=1e-12)
    pd.testing.assert_frame_equal(found.table, expected.table)
    if expected.centers is not None:
        pd.testing.assert_frame_equal(found.centers, expected.centers)
    assert (found.settings, found.lineage) == (expected.settings, expected.lineage)
    np.testing.assert_equal(dict(found.stats), dict(expected.stats))


@pytest.mark.parametrize("method", LABELLERS)
@each_seed
@pytest.mark.usefixtures("_whole_and_tiled")
def test_saving_then_loading_is_the_identity(method, seed, tmp_path):
    result = Case.of(method, seed).run()
    result.save(path := tmp_path / "a.meanshift.tif")
    assert_same_result(ms.load(path), result)


@each_method
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.usefixtures("_whole_and_tiled")
def test_a_store_holds_what_memory_does(method, seed, tmp_path):
    case, path = Case.of(method, seed), tmp_path / "a.ome.zarr"
    stored = case.run(da.from_array(case.values, 17), out=path, workers=2)
    if case.is_filter:
        np.testing.assert_array_equal(stored, case.run())
    else:
        assert_same_result(stored, case.run())
        assert_same_result(ms.load(path, image=case.values), stored)


@pytest.mark.usefixtures("_whole_and_tiled")
def test_objects_with_ragged_edges_leave_no_specks():
    for seed in (2, 3, 6, 7):
        case = Case.of("objects", seed, shape=(1, 90, 90)).unmasked()
        grain = np.random.default_rng(seed).normal(0, 25, case.values.shape)
        case = case._replace(values=case.values + grain, is_color=False)
        assert_sound(case, case.pixels())


def test_a_no_data_value_may_fill_one_frame():
    case = Case.of("palette", 5).unmasked()
    values = case.values * np.float32(1e-3)
    values[0, :, :9] = np.finfo(np.float32).min
    assert_sound(case, case.pixels(values))
