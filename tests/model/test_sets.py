import numpy as np
import pytest

from napari_meanshift.model.sets import distinct


@pytest.mark.parametrize("shape", [(0,), (1,), (500,), (20, 2)])
def test_distinct_values_come_in_order_and_keep_their_type(shape):
    values = np.random.default_rng(0).integers(0, 30, shape, np.uint32)
    assert distinct(values).tolist() == sorted(set(values.ravel().tolist()))
    assert distinct(values).dtype == np.uint32
