"""Sets of integers."""

import numpy as np


def distinct(values: np.ndarray) -> np.ndarray:
    """Sort and drop repeats. `np.unique` hashes, which is far slower when most values differ."""
    ordered = np.sort(values, axis=None)
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return ordered[is_first]


def distinct_couples(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the distinct rows of two columns of region numbers, in order."""
    keys = first.astype(np.int64) << 32 | second
    return np.column_stack(np.divmod(distinct(keys), 1 << 32))
