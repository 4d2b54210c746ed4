import tracemalloc

import numpy as np
import pytest

import napari_meanshift as ms
from scenes import count, draw


def stack(*frames, radii=None):
    """Draw discs, numbered anew in each frame."""
    rng, radii = np.random.default_rng(0), radii or [8] * len(frames)
    drawn = [draw((100, 160), centers, r) for centers, r in zip(frames, radii, strict=True)]
    return np.stack([np.append(0, 1 + rng.permutation(999))[frame] for frame in drawn])


def ids_along(result, frames):
    return [[result.labels[t][center] for center in centers] for t, centers in enumerate(frames)]


@pytest.mark.parametrize("dtype", [np.uint16, np.int64, ">i4", np.float32])
def test_outlines_are_kept_and_ids_last(dtype):
    frames = [[(20, 20 + 5 * t), (60, 100 - 20 * t)] for t in range(4)]
    labels = stack(*frames).astype(dtype)
    result = ms.track(labels)
    np.testing.assert_array_equal(result.labels > 0, labels > 0)
    assert all(ids == ids_along(result, frames)[0] for ids in ids_along(result, frames))
    assert result.labels.max() == 2
    assert not any(name.startswith("mean") for name in result.table)


def test_cells_that_pass_each_other_keep_their_ids():
    frames = [[(44, 20 + 16 * t), (56, 132 - 16 * t)] for t in range(8)]
    first, *later = ids_along(ms.track(stack(*frames, radii=[5] * 8)), frames)
    assert all(ids == first for ids in later)


def test_a_jump_of_the_stage_breaks_no_track():
    grid = np.array([(y, x) for y in (20, 50, 80) for x in (20, 52, 85, 120)])
    frames = [[tuple(center) for center in grid + np.array([0, x])] for x in (0, 14, 14)]
    first, *later = ids_along(ms.track(stack(*frames)), frames)
    assert all(ids == first for ids in later)


@pytest.mark.parametrize(("apart", "radius"), [(6, 5.7), (16, 5.7), (10, 8), (20, 4)])
def test_daughters_get_new_ids_and_name_their_mother(apart, radius):
    daughters = [(50, 80 - apart), (50, 80 + apart)]
    labels = stack([(50, 80)], daughters, daughters, radii=[8, radius, radius])
    result = ms.track(labels)
    assert result.lineage == {2: 1, 3: 1}
    assert result.table["parent"].tolist() == [0, 1, 1, 1, 1]
    without = ms.track(labels, ms.Tracking(divisions=False))
    assert not without.lineage


def test_a_newcomer_beside_a_cell_is_no_daughter():
    result = ms.track(stack([(50, 80)], [(50, 81), (50, 98)]))
    assert not result.lineage
    assert result.labels[1, 50, 81] == 1


def test_cells_that_merge_for_a_frame_get_their_ids_back():
    frames = [[(50, 70), (50, 86)]] * 3
    labels = stack(*frames)
    labels[1] = labels[1] > 0
    result = ms.track(labels)
    first, _, last = ids_along(result, frames)
    assert first == last
    assert not result.lineage


@pytest.mark.parametrize(("max_gap", "ids"), [(0, 2), (1, 2), (2, 1)])
def test_gaps_are_closed_up_to_the_longest(max_gap, ids):
    labels = stack([(50, 40)], [], [], [(50, 46)])
    assert ms.track(labels, ms.Tracking(max_gap=max_gap)).labels.max() == ids


@pytest.mark.parametrize(("distance", "ids"), [(None, 2), (70, 1), ("35 um", 1), ("25 um", 2)])
def test_the_longest_step_can_be_set(distance, ids):
    labels, settings = stack([(50, 40)], [(50, 100)]), ms.Tracking(max_distance=distance)
    assert ms.track(labels, settings, spacing={"Y": 0.5, "X": 0.5}).labels.max() == ids


def test_a_cell_that_turns_back_within_the_longest_step_keeps_its_id():
    labels = stack(*([(50, x)] for x in (20, 40, 60, 80, 60)), radii=[4] * 5)
    assert ms.track(labels, ms.Tracking(max_distance=22)).labels.max() == 1


def test_ten_thousand_objects_need_no_dense_matrix():
    names = np.arange(1, 10_001).reshape(100, 100)
    first, second = (np.kron(n, np.pad(np.ones((3, 3), int), (0, 2))) for n in (names, names.T))
    labels = np.stack([first, np.roll(second, 1, axis=1)])
    ms.track(labels[:, :9, :9])
    tracemalloc.start()
    result = ms.track(labels)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(np.roll(result.labels[0], 1, axis=1), result.labels[1])
    assert count(result.labels) == 10_000
    assert peak < 10_000**2 / 2


def test_an_image_brings_intensities_and_calibration():
    labels = stack([(50, 40)], [(50, 44)])
    values = np.stack([labels * 0 + 3, labels * 0 + 5], axis=1)
    image = ms.Image(values, "TCYX", {"T": 2, "Y": 0.5, "X": 0.5}, channel_names="ab")
    row = ms.track(labels, image=image).table.iloc[1]
    assert (row["mean_a"], row["mean_b"], row["speed"]) == (3, 5, 1)


def test_channels_of_one_name_are_all_measured():
    labels = stack([(50, 40)], [(50, 44)])
    values = np.stack([np.full_like(labels, value) for value in (3, 5, 7)], axis=1)
    row = ms.track(labels, image=ms.Image(values, "TCYX", channel_names="aba")).table.iloc[0]
    assert (row["mean_a_0"], row["mean_b"], row["mean_a_2"]) == (3, 5, 7)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (np.zeros((5, 5), int), {}, "has no T"),
        (np.full((2, 5, 5), -1), {}, "whole numbers"),
        (np.full((2, 5, 5), 0.5), {}, "whole numbers"),
        (np.zeros((2, 2, 5, 5), int), {"axes": "TCYX"}, "no channels"),
        (np.zeros((2, 5, 5), int), {"image": np.zeros((3, 5, 5))}, "Give it that shape"),
    ],
)
def test_bad_input_is_explained(labels, options, message):
    with pytest.raises(ValueError, match=message):
        ms.track(labels, **options)


@pytest.mark.parametrize("inside", [True, np.uint8(255)])
def test_each_piece_of_a_binary_mask_is_an_object(inside):
    frames = [[(20, 20 + 5 * t), (60, 100 - 5 * t)] for t in range(3)]
    result = ms.track((stack(*frames) > 0) * inside)
    assert ids_along(result, frames) == [[1, 2]] * 3
