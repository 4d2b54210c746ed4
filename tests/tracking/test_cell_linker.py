import pickle

import numpy as np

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
