from collections import Counter

import numpy as np
import pytest
from scipy import ndimage

from napari_meanshift.samples import simulate_cells
from napari_meanshift.samples.cells import CAMERA_OFFSET


@pytest.fixture(scope="module")
def movie():
    return simulate_cells()


def frames_with(movie, label):
    return np.flatnonzero((movie.labels == label).any(axis=(1, 2)))


def test_the_image_is_a_calibrated_16_bit_time_lapse(movie):
    assert movie.image.axes == "TYX"
    assert movie.image.data.dtype == np.uint16
    assert movie.image.data.shape == movie.labels.shape
    assert movie.image.spacing == {"T": 15, "Y": 0.5, "X": 0.5}
    assert movie.image.units == {"T": "min", "Y": "um", "X": "um"}


def test_the_seed_decides_the_pixels():
    first, again, other = (simulate_cells(frames=2, seed=seed).image.data for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_labels_lie_on_the_bright_pixels(movie):
    pixels, inside = movie.image.data[0], movie.labels[0] > 0
    assert np.percentile(pixels[inside], 1) > np.percentile(pixels[~inside], 95)


def test_two_daughters_follow_each_mother_at_once(movie):
    assert set(Counter(movie.parents.values()).values()) == {2}
    for daughter, mother in movie.parents.items():
        assert frames_with(movie, daughter)[0] == frames_with(movie, mother)[-1] + 1


def test_a_cell_is_never_missing_from_a_frame_of_its_life(movie):
    for label in range(1, movie.labels.max() + 1):
        assert np.all(np.diff(frames_with(movie, label)) == 1)


def test_cells_move_by_less_than_their_radius(movie):
    shared = np.intersect1d(movie.labels[0], movie.labels[1])[1:]
    before, after = (ndimage.center_of_mass(f > 0, f, shared) for f in movie.labels[:2])
    steps = np.linalg.norm(np.subtract(after, before), axis=1)
    assert steps.mean() > 0.3
    assert steps.max() < 10


def test_the_light_bleaches(movie):
    first, last = (np.median(movie.image.data[t]) - CAMERA_OFFSET for t in (0, -1))
    assert 0.6 < last / first < 0.9


def test_a_field_too_small_for_a_cell_is_refused():
    with pytest.raises(ValueError, match="size at least 64"):
        simulate_cells(size=20)
