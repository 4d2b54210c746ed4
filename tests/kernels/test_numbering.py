import numpy as np
import pytest

from napari_meanshift.kernels.numbering import first_pixels, look_up, ranked


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def test_look_up_steps_back_and_fills_only_the_start(rng):
    table, places = rng.integers(0, 99, 30, np.uint32), rng.integers(3, 33, 20, np.uint32)
    out = look_up(table, places, 3, np.full(22, 100, np.uint32))
    assert out.tolist() == [table[place - 3] for place in places] + [100, 100]


def test_first_pixels_are_those_that_a_scan_meets_first(rng):
    numbers, rows = {0: 0}, rng.integers(0, 12, (4, 7), np.uint32)
    rows.flat = [numbers.setdefault(value, len(numbers)) for value in rows.flat]
    starts = 2**33 + 100 * np.arange(4)
    places = (np.argwhere(rows == region)[0] for region in range(1, len(numbers)))
    expected = [-1, *(starts[y] + x for y, x in places)]
    assert first_pixels(rows, starts, len(numbers) - 1).tolist() == expected


def test_ranks_index_the_distinct_values(rng):
    values = rng.integers(-1, 15, rng.integers(1, 30))
    distinct, ranks = ranked(values, np.argsort(values))
    assert distinct.tolist() == sorted(set(values))
    assert np.array_equal(distinct[ranks], values)
