import copy
from pathlib import Path

import numpy as np
import pytest

from made_files import random_key
from napari_meanshift.io.lazy import from_blocks

VALUES = np.arange(3 * 4 * 5 * 6).reshape(3, 4, 5, 6)


def lazy(reads=None):
    def block(number):
        if reads is not None:
            reads.append(number)
        return VALUES.reshape(12, 5, 6)[number]

    return from_blocks(Path("file"), (3, 4), (5, 6), VALUES.dtype, block)


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (lazy(), VALUES),
        (lazy().pick(1, 2), VALUES[:, 2]),
        (lazy().transposed([1, 3, 0, 2]), VALUES.transpose(1, 3, 0, 2)),
    ],
)
def test_indexing_matches_numpy(view, expected):
    rng = np.random.default_rng(0)
    for key in (random_key(rng, expected.shape) for _ in range(300)):
        np.testing.assert_array_equal(view[key], expected[key], strict=True)


@pytest.mark.parametrize(
    "key",
    [np.s_[..., 1], np.s_[None, 1, ..., None], np.s_[[2, 0]], np.s_[1, :, [4, -5]], VALUES > 9],
)
def test_other_indices_match_numpy(key):
    np.testing.assert_array_equal(lazy()[key], VALUES[key], strict=True)


def test_only_the_blocks_asked_for_are_read():
    reads = []
    copy.deepcopy(lazy(reads)).pick(1, 3)[1:]
    assert reads == [7, 11]


def test_an_index_past_the_end_is_an_index_error():
    with pytest.raises(IndexError):
        lazy()[3]
