from pathlib import Path

import numpy as np
from skimage.data import astronaut

import napari_meanshift as ms


def test_filtering_once_for_both_thresholds_gives_what_regions_does(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from paper_sweeps import THRESHOLDS, groupings

    picture = np.ascontiguousarray(astronaut()[::8, ::8])
    found = groupings(picture, ms.Smoothing(range_bandwidth=6))
    for threshold, labels in zip(THRESHOLDS, found, strict=True):
        same = ms.Regions(range_bandwidth=6, grouping="components", threshold=threshold, min_size=0)
        assert ms.metrics.compare(labels, ms.segment(picture, same).labels)["vi"] == 0
