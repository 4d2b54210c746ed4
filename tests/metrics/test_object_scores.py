import numpy as np
import pytest
from ctc_metrics.metrics import seg
from ctc_metrics.utils.representations import match
from tifffile import imwrite

import napari_meanshift as ms
from reference.measures import cells


def row(text):
    return np.array([[int(digit) for digit in text]])


@pytest.mark.parametrize(
    ("labels", "reference", "outlines", "counts", "spurious_if_sparse"),
    [
        pytest.param("7700", "1100", 1, (1, 0, 0), 0, id="exact"),
        pytest.param("7770", "1100", 2 / 3, (1, 0, 0), 0, id="too large"),
        pytest.param("0000", "1100", 0, (0, 1, 0), 0, id="missed"),
        pytest.param("7708", "1100", 1, (1, 0, 1), 0, id="one more"),
        pytest.param("7788", "1111", 0, (0, 1, 2), 2, id="halved"),
        pytest.param("7777", "1122", 0.5, (0, 2, 1), 1, id="merged"),
        pytest.param("77777", "11000", 0.4, (0, 1, 1), 1, id="merged with one not outlined"),
        pytest.param("7778888", "1111000", 0.75, (1, 0, 1), 0, id="grazed by a neighbour"),
    ],
)
def test_each_way_to_fail(labels, reference, outlines, counts, spurious_if_sparse):
    scores = ms.metrics.compare_objects(row(labels), row(reference))
    matched, missed, spurious = counts
    assert (scores["matched"], scores["missed"], scores["spurious"]) == counts
    assert scores["seg"] == pytest.approx(outlines)
    assert scores["f1"] == 2 * matched / (2 * matched + missed + spurious)
    sparse = ms.metrics.compare_objects(row(labels), row(reference), sparse=True)
    assert (sparse["seg"], sparse["spurious"]) == (scores["seg"], spurious_if_sparse)


def test_ratios_of_nothing_are_nan():
    scores = ms.metrics.compare_objects(row("70"), row("00"))
    assert np.isnan([scores["seg"], scores["recall"]]).all()
    assert scores["f1"] == scores["precision"] == 0


def test_the_iou_can_be_stricter_but_not_looser():
    assert ms.metrics.compare_objects(row("7770"), row("1100"), iou=0.7)["matched"] == 0
    with pytest.raises(ValueError, match=r"from 0\.5"):
        ms.metrics.compare_objects(row("7770"), row("1100"), iou=0.3)


@pytest.mark.parametrize("shape", [(40, 50), (8, 20, 20)])
def test_seg_is_that_of_py_ctcmetrics(shape, tmp_path):
    reference, labels = (np.maximum(cells(shape, n, 0) - 5, 0).astype("u2") for n in (20, 34))
    imwrite(tmp_path / "reference.tif", reference)
    imwrite(tmp_path / "labels.tif", labels)
    outlined, *_, ious = match(str(tmp_path / "reference.tif"), str(tmp_path / "labels.tif"))
    expected = seg([outlined], [ious])
    assert 0.2 < expected < 0.9
    assert ms.metrics.compare_objects(labels, reference)["seg"] == pytest.approx(expected)
