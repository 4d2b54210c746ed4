import dask.array as da
import numpy as np
import pytest

import napari_meanshift as ms
from reference.measures import cells

LABELS = np.stack([cells((20, 30), 6 + time, 0) for time in range(4)])
TRUTH = np.stack([cells((20, 30), 9 + 4 * time, 0) for time in range(4)])
COLOR = np.random.default_rng(0).integers(0, 256, (*LABELS.shape, 3), np.uint8)


def rows(evaluation):
    return evaluation.table.set_index("frame").to_dict("index")


def test_each_labelled_frame_gets_the_measures_of_metrics():
    some = TRUTH * np.array([0, 1, 0, 1])[:, None, None]
    found = rows(ms.evaluate(da.from_array(LABELS), some, axes="TYX"))
    assert list(found) == [1, 3]
    for time, row in found.items():
        pair = LABELS[time], TRUTH[time]
        assert row == pytest.approx(ms.metrics.compare(*pair) | ms.metrics.compare_objects(*pair))
    assert rows(ms.evaluate(LABELS, {3: TRUTH[3], 1: TRUTH[1]}, axes="TYX")) == found


def test_a_result_of_some_frames_keeps_the_numbers_of_the_input():
    result = ms.segment(LABELS, ms.Tracking(), axes="TYX", frames=range(1, 4))
    assert rows(ms.evaluate(result, {2: LABELS[2]}))[2]["seg"] == 1
    assert list(rows(ms.evaluate(result))) == [1, 2, 3]
    with pytest.raises(ValueError, match="numbered from 1 to 3"):
        ms.evaluate(result, {0: LABELS[0]})


def test_time_is_not_depth():
    spacing = {"Z": 3, "Y": 1, "X": 1}
    (row,) = rows(ms.evaluate(LABELS, TRUTH, axes="ZYX", spacing=spacing)).values()
    assert row["bde"] == pytest.approx(ms.metrics.compare(LABELS, TRUTH, spacing=spacing)["bde"])
    with pytest.raises(ValueError, match="axes"):
        ms.evaluate(LABELS, TRUTH)


def test_the_summary_counts_each_object_once():
    apart = 100 * np.arange(4)[:, None, None]
    together = ms.metrics.compare_objects(*((a + apart) * (a > 0) for a in (LABELS, TRUTH)))
    summary = ms.evaluate(LABELS, TRUTH, axes="TYX").summary
    assert {name: summary[name] for name in together} == pytest.approx(together)


def test_sparse_references_make_no_object_false():
    found = ms.evaluate(LABELS, {2: LABELS[2] == 3}, sparse=True, axes="TYX").summary
    assert (found["f1"], found["seg"], "pri" in found) == (1, 1, False)


@pytest.mark.parametrize("order", ["TYXC", "CYXT"])
def test_without_references_frames_are_described(order):
    image = ms.Image(np.einsum(f"TYXC->{order}", COLOR), order, rgb=True)
    labels = np.einsum(f"TYX->{order.replace('C', '')}", LABELS)
    expected = ms.metrics.describe_frames(zip(LABELS, COLOR, strict=True))
    for row, other in zip(rows(ms.evaluate(labels, image=image)).values(), expected, strict=True):
        assert row == pytest.approx(other, nan_ok=True)


def test_a_result_brings_its_image_and_every_measure_is_plotted():
    result = ms.segment(LABELS * 10.0, ms.Palette(radius=3), axes="TYX")
    found = ms.evaluate(result, [{0: LABELS[0]}, {0: LABELS[0]}], standalone=True)
    alone = ms.evaluate(result.labels, image=LABELS * 10.0, axes="TYX").summary
    assert (found.summary["pri"], found.summary["si"]) == (1, alone["si"])
    assert [len(axes.lines[0].get_xdata()) for axes in found.plot().axes] == [1] * 12 + [4] * 6 + [
        3
    ] * 2


def test_a_mask_of_one_plane_is_as_good_as_a_crop():
    mask = np.arange(30) < np.full((20, 1), 22)
    masked = ms.evaluate(LABELS, TRUTH, axes="TYX", mask=mask, standalone=True)
    cropped = ms.evaluate(LABELS[..., :22], TRUTH[..., :22], axes="TYX", standalone=True)
    assert masked.summary == pytest.approx(cropped.summary)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"references": 0 * TRUTH}, "blank"),
        ({"references": TRUTH[0]}, "which frames"),
        ({"references": {4: TRUTH[0]}}, "from 0 to 3"),
        ({"image": COLOR[:2]}, "image that they came from"),
        ({"standalone": False}, "nothing to measure"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        ms.evaluate(LABELS, axes="TYX", **options)


def test_a_loaded_result_has_measures_of_intensity_only_with_its_image(tmp_path):
    image = np.random.default_rng(0).normal(40.0 * cells((32, 32), 4, 1), 1)
    result = ms.segment(image, ms.Palette())
    path, expected = result.save(tmp_path / "a.meanshift.tif"), ms.evaluate(result).summary["si"]
    assert ms.evaluate(ms.load(path, image=image)).summary["si"] == expected > 0
    assert "si" not in ms.evaluate(ms.load(path)).summary
