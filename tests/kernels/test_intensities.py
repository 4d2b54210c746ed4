import numpy as np
import pytest

from napari_meanshift.kernels.intensities import summarize_runs
from napari_meanshift.model.frames import for_kernels
from napari_meanshift.model.partition import Runs


@pytest.mark.parametrize(
    ("dtype", "offset", "channels"), [(np.uint16, 60_000, 3), (np.float64, 1e9, 2)]
)
def test_sums_equal_those_of_each_region_by_itself(dtype, offset, channels):
    random = np.random.default_rng(0)
    labels = random.integers(0, 6, (2, 9, 4)).repeat(3, axis=-1)
    values = (offset + random.integers(0, 50, (labels.size, channels))).astype(dtype)
    if dtype is np.float64:
        values[np.flatnonzero(labels == 2)[4], 1] = np.nan
    runs, ids = Runs.of(labels)
    sums = summarize_runs(*runs, len(ids), for_kernels(values))
    assert np.isnan(sums[0]).all()
    for region in ids[1:]:
        own = values[labels.ravel() == region].astype(float)
        expected = own.sum(0), own.var(0) * len(own), own.min(0), own.max(0)
        np.testing.assert_allclose(sums[region].T, expected, rtol=1e-9)
