import pickle

import numpy as np
import pytest

import napari_meanshift as ms
from napari_meanshift.api.labelling import linking_stage
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.objects import splitting
from napari_meanshift.methods.objects.method import objects_stages
from napari_meanshift.model.frames import FrameSource
from napari_meanshift.samples import simulate_cells
from scenes import Field, count, draw, expose, matches

SHAPE = (120, 200)
BYSTANDERS = [(100, 30), (100, 100), (100, 170)]


def film(paths, gains=None):
    """Draw cells at each frame's centres, beside three that stay put."""
    truth = np.stack([draw(SHAPE, [*BYSTANDERS, *centers], 11) for centers in paths])
    gains = np.ones(len(paths)) if gains is None else gains
    frames = [
        expose(20 * g * (t > 0), seed=i) for i, (t, g) in enumerate(zip(truth, gains, strict=True))
    ]
    return np.stack(frames), truth


def run(stack, **settings):
    return ms.segment(stack, ms.Objects(**settings), axes="TYX")


def assert_followed(labels, truth):
    """Compare whole tracks, so that any change of id costs overlap."""
    assert count(labels) == count(truth)
    assert matches(labels, truth).min() > 0.8


def test_a_colony_is_followed_through_its_divisions():
    movie = simulate_cells(frames=30, size=256, cells=8)
    result = ms.segment(movie.image, ms.Objects())
    assert_followed(result.labels, movie.labels)
    ours = {
        k: np.bincount(result.labels[movie.labels == k]).argmax() for k in np.unique(movie.labels)
    }
    assert len(movie.parents) >= 4
    assert result.lineage == {ours[child]: ours[mother] for child, mother in movie.parents.items()}


@pytest.mark.parametrize("few", [0, 32])
def test_cells_that_press_together_stay_two(few, monkeypatch):
    monkeypatch.setattr(splitting, "_FEW_CENTERS", few)
    gaps = [30, 24, 18, 13, 10, 10, 13, 18, 24, 30]
    stack, truth = film([[(40, 100 - gap / 2), (40, 100 + gap / 2)] for gap in gaps])
    assert count(ms.segment(stack[4], ms.Objects()).labels) == 4
    result = run(stack)
    assert_followed(result.labels, truth)
    assert not result.lineage


def test_cells_enter_and_leave():
    stack, truth = film([[(25, -14 + 7 * t), (60, 165 + 7 * t)] for t in range(10)])
    result = run(stack)
    assert_followed(result.labels, truth)
    assert not result.lineage


def test_bleaching_loses_no_cell():
    stack, truth = film([[(40, 50 + 2 * t)] for t in range(12)], np.geomspace(2, 0.1, 12))
    assert_followed(run(stack).labels, truth)


@pytest.mark.parametrize(("max_gap", "ids"), [(2, 4), (1, 8)])
def test_ids_outlast_empty_frames_up_to_the_longest_gap(max_gap, ids):
    gains = np.array([0, 0, 1, 1, 0, 0, 1, 0])
    stack, _ = film([[(40, 50 + 2 * t)] for t in range(8)], gains)
    labels = run(stack, max_gap=max_gap).labels
    assert [count(frame) for frame in labels] == list(4 * gains)
    assert labels.max() == ids


def test_a_speck_in_the_first_frames_does_not_fix_the_diameter():
    light, truth = Field(20).plain()
    speck = 40 * draw(truth.shape, [(9, 9)], 3)
    result = run(np.stack([expose(speck), expose(speck, seed=1), expose(light, seed=2)]))
    assert result.stats["diameter"][2] == pytest.approx(40, rel=0.1)
    assert_followed(result.labels[2], truth)


def test_volumes_are_followed_over_time():
    centers = np.array([(20, 20, 20), (20, 50, 25), (22, 30, 55)])
    sides = np.array([2.5, 1, 1])
    truth = np.stack([draw((18, 72, 80), centers + 2 * t, 9, sides) for t in range(3)])
    stack = expose(10 * (truth > 0), blur=(0, 0.4, 1, 1))
    result = ms.segment(stack, ms.Objects(), axes="TZYX", spacing={"Z": 2.5, "Y": 1, "X": 1})
    assert_followed(result.labels, truth)
    assert result.table["speed"].dropna().to_numpy() == pytest.approx(12**0.5, rel=0.1)


def test_streams_and_threads_give_the_same_result():
    image = simulate_cells(frames=20, size=160, cells=5).image
    whole = ms.segment(image, ms.Objects(), workers=1)
    np.testing.assert_array_equal(ms.segment(image, ms.Objects(), workers=3).labels, whole.labels)
    frames = list(ms.segment_frames(image.data, ms.Objects()))
    np.testing.assert_array_equal([frame.labels for frame in frames], whole.labels)
    assert {k: v for frame in frames for k, v in frame.lineage.items()} == whole.lineage != {}
    assert set(frames[7].table["frame"]) == {7}


def test_what_the_stages_remember_and_pass_on_survives_pickling():
    stack, _ = film([[(40, 100 - gap / 2), (40, 100 + gap / 2)] for gap in (30, 22, 14, 10)])
    image, settings = ms.Image(stack, "TYX"), ms.Objects()
    with Team(1, image, len(stack)) as team:
        stages = [*objects_stages(settings, image, team), linking_stage(image, settings, team)]
        for time, expected in enumerate(run(stack).labels):
            item = FrameSource(image).read(time)
            for number, stage in enumerate(stages):
                sent = pickle.dumps(item)
                item, state = pickle.loads(pickle.dumps((stage.apply(item), stage.state)))
                stages[number] = stage._replace(state=state)
                assert b"Image" not in sent + pickle.dumps(state)
            ends, regions = item.partition.runs
            labels = np.repeat(item.ids[regions], np.diff(ends.astype(int), prepend=0))
            np.testing.assert_array_equal(labels, expected.ravel())
