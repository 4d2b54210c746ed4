import numba
import numpy as np

from napari_meanshift.kernels import lanes
from napari_meanshift.kernels.lanes import WIDTH
from napari_meanshift.kernels.window import NORMAL_CURVE, pull

NUMBERS = np.random.default_rng(0).normal(size=WIDTH * (WIDTH + 3)).astype(np.float32)


def vector(start):
    return NUMBERS[start : start + WIDTH]


def test_each_operation_means_what_it_does_in_numpy():
    @numba.njit
    def compute(numbers, out):
        one, stack = lanes.load(numbers, 3), lanes.load_each(numbers, 1, (0, 20))
        results = (
            (2 - stack) * one / 4 + lanes.lane_numbers(),
            lanes.where_at_most(stack, one, 7, stack),
            lanes.add_squares(one, stack),
            lanes.spread_each(numbers, 2, (0, 5)),
            lanes.load_halves(numbers, 1, (2,), 30),
            lanes.totals(numbers, 1, WIDTH + 1),
            lanes.total(one),
            lanes.least(one),
        )
        lanes.store(out, 0, lanes.spread(results))
        lanes.store_each(out, 11 * WIDTH, (WIDTH, 0), stack + lanes.zeros_like(stack))

    out = np.empty((13, WIDTH), np.float32)
    compute(NUMBERS, out)
    one, stack = vector(3), np.stack([vector(1), vector(21)])
    expected = [
        *(2 - stack) * one / 4 + np.arange(WIDTH),
        *np.where(stack <= one, 7, stack),
        one + np.square(stack).sum(axis=0),
        NUMBERS[2],
        NUMBERS[7],
        np.r_[vector(3)[: WIDTH // 2], vector(33)[: WIDTH // 2]],
        [vector(1 + row * (WIDTH + 1)).sum() for row in range(WIDTH)],
        one.sum(),
        one.min(),
        *stack[::-1],
    ]
    np.testing.assert_allclose(out, np.broadcast_arrays(*expected), atol=1e-5)


def test_normal_weights_follow_the_exponential_and_end_at_three_bandwidths():
    @numba.njit
    def weigh(gaps, curve, out):
        for start in range(0, len(gaps), WIDTH):
            gap = lanes.load(gaps, start)
            lanes.store(out, start, pull(gap, 0, 9, curve, lanes.zeros_like(gap))[0])

    gaps = np.linspace(0, 4, 32 * WIDTH, dtype=np.float32)
    weights = np.empty_like(gaps)
    weigh(gaps, NORMAL_CURVE, weights)
    np.testing.assert_allclose(
        weights / weights[0], np.exp(-(gaps**2) / 2) * (gaps <= 3), rtol=4e-4
    )
