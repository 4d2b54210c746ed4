import tracemalloc

import numpy as np
import pytest
from skimage.metrics import variation_of_information
from sklearn.metrics import rand_score

import napari_meanshift as ms
from reference import measures
from reference.measures import cells

PERFECT = {"pri": 1, "vi": 0, "gce": 0, "bde": 0, "covering": 1}
HALVES = np.repeat([[1, 1, 2, 2]], 4, axis=0)


def test_crossed_halves_by_hand():
    # Of 120 pairs, 24 share a quarter and 32 lie in opposite ones. Half of each boundary is 1 off.
    expected = {"pri": 56 / 120, "vi": 2, "gce": 0.5, "bde": 0.5, "covering": 1 / 3}
    assert ms.metrics.compare(HALVES, HALVES.T) == pytest.approx(expected)


def test_a_single_region_by_hand():
    # 8 of the frame's 12 pixels are 1 from the halves' boundary, and 4 of those 8 are 1 from it.
    expected = {"pri": 56 / 120, "vi": 1, "gce": 0, "bde": (8 / 12 + 4 / 8) / 2, "covering": 0.5}
    assert ms.metrics.compare(np.ones((4, 4)), HALVES) == pytest.approx(expected)
    assert ms.metrics.compare(np.ones((1, 4, 4)), HALVES[None]) == pytest.approx(expected)
    assert ms.metrics.compare(np.ones((1, 1)), np.zeros((1, 1))) == PERFECT


@pytest.mark.parametrize("shape", [(23, 31), (1, 40), (40, 1), (6, 9, 11), (1, 12, 9)])
@pytest.mark.parametrize("count", [4, 60])
def test_each_measure_agrees_with_another_implementation(shape, count):
    labels, reference = cells(shape, count, 0), cells(shape, 5, 1)
    sides = np.array([2.5, 0.7, 1])[-len(shape) :]
    spacing = dict(zip("ZYX"[-len(shape) :], 3 * sides, strict=True))
    expected = {
        "pri": rand_score(labels.ravel(), reference.ravel()),
        "vi": variation_of_information(labels, reference).sum(),
        "gce": measures.gce(labels, reference),
        "bde": measures.bde(labels, reference, sides),
        "covering": measures.covering(labels, reference),
    }
    assert ms.metrics.compare(labels, reference, spacing=spacing) == pytest.approx(expected)


def test_several_references_give_the_mean():
    crossed = ms.metrics.compare(HALVES, HALVES.T)
    expected = {name: (crossed[name] + PERFECT[name]) / 2 for name in PERFECT}
    assert ms.metrics.compare(HALVES, [HALVES.T, HALVES]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "renamed",
    [
        lambda a: 8 - a,
        lambda a: a.astype(">u2"),
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.uint64) + 2**63,
        lambda a: a << 32,
        lambda a: np.asfortranarray(a, np.int32),
        lambda a: np.broadcast_to(a.astype(np.int32), a.shape),
    ],
)
def test_numbers_types_and_layouts_do_not_matter(renamed):
    labels, reference = cells((20, 30), 9, 0), cells((20, 30), 5, 1)
    assert ms.metrics.compare(renamed(labels), labels) == PERFECT
    expected = ms.metrics.compare(labels, reference)
    assert ms.metrics.compare(renamed(labels), renamed(reference)) == pytest.approx(expected)


def test_a_mask_is_as_good_as_a_crop():
    labels, reference = cells((20, 30), 9, 0), cells((20, 30), 5, 1)
    mask = np.zeros((20, 30))
    mask[3:, :22] = 1
    expected = ms.metrics.compare(labels[3:, :22], reference[3:, :22])
    assert ms.metrics.compare(labels, reference, mask=mask) == pytest.approx(expected)


def test_a_dense_table_gives_the_same():
    overlap = ms.metrics.Overlap.of_table(np.array([[4, 0, 4], [0, 0, 0], [4, 0, 4]]))
    assert (overlap.pri(), overlap.vi(), overlap.covering()) == pytest.approx((56 / 120, 2, 1 / 3))


def test_100_000_labels_need_no_dense_table():
    labels = np.arange(100_000).reshape(250, 400).repeat(2, axis=1)
    ms.metrics.compare(HALVES, HALVES)
    tracemalloc.start()
    scores = ms.metrics.compare(labels, np.roll(labels, 1, axis=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (scores["vi"], scores["covering"]) == pytest.approx((2, 1 / 3))
    assert peak < 200 * labels.size


@pytest.mark.parametrize(
    ("labels", "references", "options", "message"),
    [
        (HALVES, HALVES[:2], {}, "same shape"),
        (HALVES, [HALVES, HALVES[:2]], {}, "same shape"),
        (HALVES, [], {}, "no reference"),
        (-HALVES, HALVES, {}, "whole numbers"),
        (-HALVES.astype(np.int8), HALVES, {}, "whole numbers"),
        (HALVES, HALVES / 2, {}, "whole numbers"),
        (HALVES * np.nan, HALVES, {"measures": "bde"}, "whole numbers"),
        (HALVES[:0], HALVES[:0], {}, "empty"),
        (HALVES[None, None], HALVES[None, None], {}, "ms.evaluate"),
        (HALVES, HALVES, {"mask": 0 * HALVES}, "no pixel"),
        (HALVES, HALVES, {"measures": ["dice"]}, "no measure 'dice'"),
    ],
)
def test_bad_input_is_explained(labels, references, options, message):
    with pytest.raises(ValueError, match=message):
        ms.metrics.compare(labels, references, **options)


def test_noise_with_more_pairs_than_the_tally_remembers():
    labels, reference = np.random.default_rng(0).integers(0, 500, (2, 500, 601))
    scores = ms.metrics.compare(labels, reference, measures=("pri", "vi"))
    assert scores["vi"] == pytest.approx(variation_of_information(labels, reference).sum())
    assert scores["pri"] == pytest.approx(rand_score(labels.ravel(), reference.ravel()), abs=1e-12)


@pytest.mark.parametrize("shape", [(3, 4), (2, 3, 4), (2, 2, 2)])
def test_a_nested_list_is_one_reference_and_a_list_of_them_is_several(shape):
    labels, one, other = np.random.default_rng(0).integers(0, 3, (3, *shape))
    compare = ms.metrics.compare
    assert compare(labels.tolist(), one.tolist()) == compare(labels, one)
    assert compare(labels, [one.tolist(), other.tolist()]) == compare(labels, [one, other])


def test_prepared_references_take_a_nested_list_of_rows():
    assert ms.metrics.References([[1, 1], [2, 2]]).compare([[5, 5], [7, 7]])["vi"] == 0
