"""A setting at any extreme is refused, or gives what its limit should."""

import numpy as np
import pytest

import napari_meanshift as ms
from cases import METHODS, Case, cells
from napari_meanshift.execution.resources import resolve_workers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
PICTURE = Case.of("palette", 0, cells, (1, 48, 56)).values[0, 0, ..., 0]
SPARSE = np.where(PICTURE.max() == PICTURE, PICTURE, 0)


@pytest.mark.parametrize("picture", [PICTURE, SPARSE, np.dstack([PICTURE, PICTURE // 2, SPARSE])])
def test_extreme_range_bandwidths_keep_every_value_or_ignore_them_all(picture):
    def filtered(bandwidth):
        return ms.smooth(picture, ms.Smoothing(range_bandwidth=bandwidth, max_iterations=1))

    for tiny in (1e-12, 1e-300):
        np.testing.assert_allclose(filtered(tiny), picture, atol=0.05)
    np.testing.assert_allclose(filtered(1e300), filtered(1e6), atol=0.05)


def test_a_huge_tolerance_allows_one_step():
    np.testing.assert_array_equal(
        ms.smooth(PICTURE, ms.Smoothing(tolerance=1e300)),
        ms.smooth(PICTURE, ms.Smoothing(max_iterations=1)),
    )


@pytest.mark.parametrize("settings", [*METHODS["palette"], *METHODS["regions"]], ids=range(5))
def test_the_largest_min_size_leaves_one_region(settings):
    def with_size(size):
        return type(settings)(**settings.model_dump() | {"min_size": size})

    assert (ms.segment(PICTURE, with_size(10**9)).labels == 1).all()
    with pytest.raises(ValueError, match="less than or equal to 1000000000"):
        with_size(10**9 + 1)


def test_extreme_noise_hides_everything_or_nothing():
    def found(noise):
        return ms.segment(PICTURE, ms.Objects(diameter=11, noise=noise)).labels

    assert not found(1e300).any()
    assert found(1e-300).any()


def test_a_given_noise_is_in_the_units_of_the_data_however_large():
    plain, huge = (ms.segment(PICTURE * gain, ms.Objects()) for gain in (1.0, 2.0**200))
    assert huge.settings.noise == pytest.approx(plain.settings.noise * 2.0**200, rel=1e-3)
    np.testing.assert_array_equal(
        ms.segment(PICTURE * 2.0**200, huge.settings).labels, plain.labels
    )


@pytest.mark.parametrize("method", METHODS)
def test_absurd_spacing_is_refused_where_it_matters(method):
    case = Case.of(method, 0)
    for step in (1e-300, 9e-4, 2e6):
        with pytest.raises(ValueError, match=r"spacing of Y is .* limits are 0.001 and 1,000,000"):
            case.pixels(spacing={"Y": step, "X": 1})
        np.testing.assert_array_equal(case.pixels(spacing={"Z": step, "X": 1}), case.pixels())


def test_threads_are_capped():
    assert resolve_workers(10**30) == 256
