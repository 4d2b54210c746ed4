import numpy as np
import pytest

import napari_meanshift as ms


def tracked(*rows, lineage=None):
    """A result with one row of ids in each frame."""
    labels = np.array(rows, np.int32)[:, np.newaxis]
    image = ms.Image(np.ones(labels.shape), "TYX")
    return ms.Segmentation(labels, None, image, ms.Objects(), lineage=lineage)


@pytest.fixture
def family():
    """Cell 1 divides into 2 and 3, beside cell 4."""
    return tracked([1, 0, 4], [1, 0, 4], [2, 3, 4], [2, 3, 4], lineage={2: 1, 3: 1})


def rows(result):
    return result.labels[:, 0].tolist()


@pytest.mark.parametrize(("onward", "column"), [(False, [4, 0, 4, 4]), (True, [4, 0, 0, 0])])
def test_delete_in_one_frame_or_onward(family, onward, column):
    ms.Corrections(family).delete(4, 1, onward=onward)
    assert family.labels[:, 0, 2].tolist() == column


def test_the_table_tracks_and_lineage_follow_and_come_back(family):
    before = family.table.copy(), family.tracks.copy(), rows(family)
    corrections = ms.Corrections(family)
    corrections.merge(2, 3, 2, onward=True)
    assert rows(family)[2:] == [[2, 2, 4], [2, 2, 4]]
    assert family.lineage == {2: 1}
    assert family.table.query("label == 2")["pixels"].tolist() == [2, 2]
    assert 3 not in family.tracks[:, 0]
    corrections.undo()
    assert family.table.equals(before[0])
    assert np.array_equal(family.tracks, before[1])
    assert (rows(family), family.lineage, corrections.can_undo) == (before[2], {2: 1, 3: 1}, False)


def test_deleting_a_mother_orphans_her_daughters(family):
    ms.Corrections(family).delete(1, 0, onward=True)
    assert family.lineage == {}


def test_joining_a_mother_to_a_daughter_ends_the_division(family):
    ms.Corrections(family).join((2, 3), (1, 0))
    assert [row[0] for row in rows(family)] == [1, 1, 1, 1]
    assert family.lineage == {}


def test_a_joined_track_inherits_the_daughters():
    result = tracked([1, 0], [0, 0], [5, 0], [6, 7], lineage={6: 5, 7: 5})
    ms.Corrections(result).join((1, 0), (5, 2))
    assert (rows(result), result.lineage) == ([[1, 0], [0, 0], [1, 0], [6, 7]], {6: 1, 7: 1})


def test_two_joins_mend_a_swap():
    result = tracked([1, 2], [1, 2], [2, 1], [2, 1])
    corrections = ms.Corrections(result)
    corrections.join((1, 1), (2, 2))
    assert rows(result)[2] == [1, 3]
    corrections.join((2, 1), (3, 2))
    assert rows(result) == [[1, 2]] * 4


@pytest.mark.parametrize("order", ["TYX", "XTY"])
def test_a_split_finds_the_waist_and_follows_the_object(order):
    y, x = np.ogrid[:40, :90]
    large = np.stack([np.hypot(y - 20, x - 20 - 9 * t) < 14 for t in range(4)])
    small = np.stack([np.hypot(y - 20, x - 41 - 9 * t) < 9 for t in range(4)])
    turn = ["TYX".index(axis) for axis in order]
    result = ms.track((large | small).transpose(turn), axes=order)
    points = [(20, 29), (20, 56)] if order == "TYX" else [(29, 20), (56, 20)]
    new = ms.Corrections(result).split(1, points, 1, onward=True)
    labels = result.labels.transpose(np.argsort(turn))
    assert new not in labels[0]
    assert (labels[1:][(small & ~large)[1:]] == new).mean() > 0.98
    assert (labels[1:][(large & ~small)[1:]] == 1).mean() > 0.98


def test_a_round_object_is_split_midway_in_a_volume():
    labels = np.ones((1, 4, 6, 10), np.int32)
    result = ms.track(labels)
    ms.Corrections(result).split(1, [(2, 3, 0), (2, 3, 9)])
    assert result.labels[0, 2, 3].tolist() == [1] * 5 + [2] * 5


def test_undo_spares_later_painting(family):
    corrections = ms.Corrections(family)
    corrections.delete(4, 0, onward=True)
    family.labels[1, 0, 2] = 9
    corrections.undo()
    assert family.labels[:, 0, 2].tolist() == [4, 9, 4, 4]


@pytest.mark.parametrize(
    ("correct", "sentence"),
    [
        (lambda c: c.delete(2, 0), "no object 2 in frame 0"),
        (lambda c: c.delete(0, 0), "no object 0"),
        (lambda c: c.delete(4, -1), "no object 4"),
        (lambda c: c.merge(4, 4), "one object already"),
        (lambda c: c.split(4, [(0, 2), (0, 2)]), "two different points"),
        (lambda c: c.split(4, [(0, 2), (0, 1)]), "cannot be split"),
        (lambda c: c.join((1, 0), (4, 0)), "different frames"),
        (lambda c: c.join((4, 0), (4, 2)), "one track already"),
        (lambda c: c.undo(), "no correction"),
    ],
)
def test_a_refusal_changes_nothing(family, correct, sentence):
    before = rows(family)
    with pytest.raises(ValueError, match=sentence):
        correct(ms.Corrections(family))
    assert rows(family) == before


def test_a_new_id_that_the_type_cannot_hold_is_refused():
    result = ms.track(np.ones((1, 4, 8), int))
    result.labels = np.full((1, 4, 8), 255, np.uint8)
    with pytest.raises(ValueError, match="no id left"):
        ms.Corrections(result).split(255, [(1, 1), (1, 6)])
    assert (result.labels == 255).all()
