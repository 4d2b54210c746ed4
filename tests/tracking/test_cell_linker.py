import pickle

import numpy as np
import pytest

import napari_meanshift as ms
from napari_meanshift.model.partition import Partition, Runs
from napari_meanshift.samples import simulate_cells
from napari_meanshift.tracking import cells
from scenes import draw


def test_batches_change_no_link(monkeypatch):
    labels = simulate_cells(frames=30, size=256, cells=8).labels
    expected = ms.track(labels)
    monkeypatch.setattr(cells, "_BATCH", 1)
    result = ms.track(labels)
    np.testing.assert_array_equal(result.labels, expected.labels)
    assert result.lineage == expected.lineage != {}


def test_the_linker_forgets_the_divisions_of_cells_that_are_gone():
    shape = (1, 40, 40)
    mother, daughters = draw(shape, [(0, 20, 20)], 8), draw(shape, [(0, 20, 13), (0, 20, 27)], 5.6)
    linker, sizes = cells.CellLinker(shape, (1.0, 1.0, 1.0), max_gap=0), []
    for first in range(1, 30, 3):
        for labels in (0 * mother, mother, daughters, daughters):
            runs, values = Runs.of(labels)
            linker.link(Partition(0, runs, np.zeros(len(values), np.int32)))
        assert linker.parents == {first + 1: first, first + 2: first}
        sizes.append(len(pickle.dumps(linker)))
    assert len(set(sizes)) == 1


def mitosis(hidden, late=0, places=(28, 52), radius=5.6, seen=5):
    """Show a mother at x = 40, hide her, and show her daughters, all but the first one `late`."""
    shape, centers = (40, 80), [(20, x) for x in places]
    frames = [draw(shape, [(20, 40)], 8)] * seen + [np.zeros(shape, np.int32)] * hidden
    frames += [draw(shape, centers[:1], radius)] * late + [draw(shape, centers, radius)] * 3
    return np.stack(frames)


@pytest.mark.parametrize(("hidden", "late"), [(3, 0), (8, 0), (3, 3)])
def test_a_mother_who_fades_from_view_is_named_by_her_daughters(hidden, late):
    result = ms.track(mitosis(hidden, late))
    assert result.lineage == {result.labels[-1, 20, 28]: 1, result.labels[-1, 20, 52]: 1}
    assert not result.lineage.keys() & set(result.labels[:-3].ravel())


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        (mitosis(9), {}),
        (mitosis(3), {"divisions": False}),
        (mitosis(3), {"max_gap": 0}),
        (mitosis(3, seen=2), {}),
        (mitosis(3, places=(40, 58)), {}),
        (mitosis(3, places=(28, 52, 66)), {}),
        (mitosis(3, radius=8), {}),
    ],
)
def test_other_cells_that_appear_near_a_lost_one_have_no_mother(labels, settings):
    assert not ms.track(labels, ms.Tracking(**settings)).lineage
