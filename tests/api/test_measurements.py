import numpy as np
import pandas as pd
import pytest
from skimage.measure import regionprops

import napari_meanshift as ms
from scenes import draw


def result_of(labels, image):
    return ms.Segmentation(labels, None, image, ms.Objects())


@pytest.mark.parametrize("axes", ["YX", "ZYX"])
def test_the_table_agrees_with_scikit_image(axes):
    n, sides = len(axes), (2.0, 0.7, 0.5)[-len(axes) :]
    centers, radii = np.array([(9, 20, 20), (12, 45, 50)]), np.array([(6, 9, 15), (8, 14, 10)])
    labels = np.array([0, 70_000, 3])[draw((24, 64, 70)[-n:], centers[:, -n:], radii[:, -n:])]
    values = np.random.default_rng(0).normal(1e6, 1, labels.shape)
    table = result_of(labels, ms.Image(values, axes, dict(zip(axes, sides, strict=True)))).table
    regions, place = regionprops(labels, values, spacing=sides), list(axes.lower())
    for (_, row), region in zip(table.iterrows(), regions, strict=True):
        exact = {
            "label": region.label,
            "size": region.area,
            "diameter": region.equivalent_diameter_area,
            "mean_intensity": region.intensity_mean,
            "std_intensity": region.intensity_std,
            "min_intensity": region.intensity_min,
            "max_intensity": region.intensity_max,
            "total_intensity": values[labels == region.label].sum(),
        }
        assert row[list(exact)].tolist() == pytest.approx(list(exact.values()))
        assert row[place].tolist() == pytest.approx(region.centroid)
        assert [row[f"{a}_min"] for a in place] == pytest.approx(
            np.multiply(region.bbox[:n], sides)
        )
        last = np.subtract(region.bbox[n:], 1) * sides
        assert [row[f"{a}_max"] for a in place] == pytest.approx(last)
        assert row["major_axis"] == pytest.approx(region.axis_major_length, rel=0.01)
        assert row["minor_axis"] == pytest.approx(region.axis_minor_length, rel=0.01)


def test_a_disc_is_circular_on_oblong_pixels():
    labels = draw((60, 120), [(60, 60)], 40, sides=np.array([2, 1]))
    row = result_of(labels, ms.Image(labels, "YX", {"Y": "1 um", "X": "500 nm"})).table.iloc[0]
    assert row["perimeter"] == pytest.approx(2 * np.pi * 20_000, rel=0.02)
    assert row["circularity"] == pytest.approx(1, abs=0.04)


def test_speed_spans_gaps_and_starts_unknown():
    labels = np.zeros((4, 9, 20), int)
    labels[0, 1, 1] = labels[1, 4, 5] = labels[3, 4, 15] = 6
    result = result_of(labels, ms.Image(labels, "TYX", {"T": 5, "Y": 2, "X": 2}))
    np.testing.assert_allclose(result.table[["time", "speed"]], [(0, np.nan), (5, 2), (15, 2)])
    assert result.tracks.tolist() == [[6, 0, 1, 1], [6, 1, 4, 5], [6, 3, 4, 15]]


def blocks(shape, seed=0):
    coarse = np.random.default_rng(seed).integers(
        0, 9, (shape[0], *(-(-n // 3) for n in shape[1:]))
    )
    fine = np.kron(coarse, np.ones((1, *[3] * (len(shape) - 1)), int))
    return (fine * 1000)[tuple(map(slice, shape))]


@pytest.mark.parametrize("pixels", [4, 200])
@pytest.mark.parametrize(("axes", "shape"), [("TYX", (3, 19, 26)), ("TXZY", (3, 11, 5, 13))])
def test_a_large_frame_is_measured_in_tiles_with_the_same_numbers(tiles_of, pixels, axes, shape):
    labels = blocks(shape)
    labels[1] = 0
    values = np.random.default_rng(1).normal(33_000, 5, (*shape, 2))
    values[0, 3, 3] = np.nan
    image = ms.Image(values, axes + "C", {"Y": 0.5, "X": 0.25})
    whole, tiled = (ms.Segmentation(labels, blocks(shape, 2), image, ms.Palette()) for _ in "12")
    table, tracks = whole.table, whole.tracks
    tiles_of(pixels)
    pd.testing.assert_frame_equal(tiled.table, table, rtol=1e-9)
    np.testing.assert_array_equal(tiled.tracks, tracks)


def test_measuring_a_large_frame_never_reads_it_whole(tiles_of):
    class Watched:
        shape, dtype, largest = (64, 64), np.dtype(int), 0

        def __getitem__(self, key):
            part = blocks((1, 64, 64))[0][key]
            self.largest = max(self.largest, part.size)
            return part

    tiles_of(256)
    array = Watched()
    result = ms.Segmentation(array, array, ms.Image(array), ms.Palette())
    assert len(result.table) == len(result.tracks) == 8
    assert array.largest == 18 * 18
