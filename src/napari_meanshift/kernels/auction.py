"""Assigns buyers to goods by auction, in time that is linear in the number of offers."""

import numpy as np

from napari_meanshift.kernels.jit import kernel


@kernel
def auction(
    starts: np.ndarray, goods: np.ndarray, savings: np.ndarray, count: int, step: float
) -> np.ndarray:
    """Return the offer that is taken for each of `count` goods, or -1.

    Buyer k has the offers from ``starts[k]`` up to ``starts[k + 1]``, and may take none. Each bid
    raises a price by `step` or more, and the total is within `step` a buyer of the greatest saving.
    """
    prices = np.zeros(count)
    taken, holders = np.full(count, -1, np.int64), np.full(count, -1, np.int64)
    for newcomer in range(len(starts) - 1):
        buyer = newcomer
        while buyer >= 0:
            choice, best, second = -1, 0.0, 0.0
            for offer in range(starts[buyer], starts[buyer + 1]):
                gain = savings[offer] - prices[goods[offer]]
                if gain > best:
                    choice, best, second = offer, gain, best
                else:
                    second = max(second, gain)
            if choice < 0:
                break
            good = goods[choice]
            prices[good] += best - second + step
            taken[good], holders[good], buyer = choice, buyer, holders[good]
    return taken
