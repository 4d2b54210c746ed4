import numpy as np
import pytest
from skimage.draw import disk

import napari_meanshift as ms
from reference.measures import cells


def discs(frames):
    truth = np.zeros((frames, 96, 128), np.int32)
    for time, row, column in np.ndindex(frames, 3, 4):
        truth[time][disk((16 + 32 * row, 14 + 32 * column + time), 8)] = 1 + 4 * row + column
    return np.random.default_rng(0).normal(100 + 60.0 * (truth > 0), 5).astype("f4"), truth


STACK, TRUTH = discs(6)
WRONG = ms.Objects(polarity="dark", diameter=40, max_gap=5)


def test_two_painted_objects_mend_the_settings_for_all():
    example = np.zeros_like(TRUTH)
    example[4] = np.isin(TRUTH[4], (2, 7))  # with one colour, as people do
    tuning = ms.tune(STACK, example, WRONG, axes="TYX")
    assert tuning.before < 0.5 < 0.85 < tuning.after
    assert (tuning.frames, tuning.settings.max_gap) == ((4,), 5)
    assert tuning.changes["polarity"] == "bright"
    assert tuning.trials["score"][0] == tuning.before
    assert ms.evaluate(ms.segment(STACK, tuning.settings, axes="TYX"), TRUTH).summary["f1"] == 1


def test_unpainted_objects_count_only_if_the_example_is_said_to_be_complete():
    example = TRUTH[0] * (TRUTH[0] <= 3)
    sparse, complete = (ms.tune(STACK[0], example, sparse=s, max_trials=1) for s in (True, False))
    assert sparse.before > 0.85
    assert complete.before == pytest.approx(sparse.before * 3 / 12)


def test_settings_that_cannot_be_bettered_come_back_unchanged():
    own = ms.segment(STACK, ms.Objects(), axes="TYX").labels
    tuning = ms.tune(STACK, {5: own[5]}, axes="TYX")
    assert (tuning.settings, tuning.changes, tuning.after) == (ms.Objects(), {}, tuning.before)
    assert "nothing better" in str(tuning)


@pytest.mark.parametrize(
    "start",
    [
        ms.Palette(radius=150),
        ms.Regions(n_regions=2),
        ms.Regions(grouping="components", threshold=10),
    ],
)
def test_the_score_is_the_covering_that_the_settings_give(start):
    truth = cells((48, 64), 6, 1)
    image = np.random.default_rng(0).normal(40.0 * truth, 1)
    tuning = ms.tune(image, truth, start, sparse=False)
    assert tuning.before < 0.7 < 0.95 < tuning.after
    labels = ms.segment(image, tuning.settings).labels
    assert ms.metrics.compare(labels, truth)["covering"] == pytest.approx(tuning.after)
    assert type(start).model_validate(tuning.settings.model_dump()) == tuning.settings


def test_the_channel_with_the_objects_is_found_in_any_layout():
    clutter = 5 * np.roll(STACK[0], (16, 16), (0, 1))
    tuning = ms.tune(np.stack([clutter.T, STACK[0].T]), TRUTH[0].T, WRONG, axes="CXY", sparse=False)
    assert tuning.settings.channels == (1,)


def test_the_limits_and_the_mask_hold():
    seen = []
    tuning = ms.tune(
        STACK,
        TRUTH,
        axes="TYX",
        sparse=False,
        mask=np.arange(96)[:, None] < np.full(128, 32),
        max_frames=2,
        max_trials=3,
        progress=lambda *report: seen.append(report),
    )
    assert (tuning.frames, len(tuning.trials), seen[-1]) == ((0, 5), 3, (3, 3))
    assert tuning.trials["regions"][0] == 4
    assert tuning.before > 0.85


def test_a_blank_image_has_nothing_to_tune():
    for method in (ms.Objects(), ms.Palette(), ms.Regions()):
        assert ms.tune(np.full((96, 128), np.nan), TRUTH[0], method).after == 0


@pytest.mark.parametrize(
    ("example", "options", "error", "message"),
    [
        (0 * TRUTH, {}, ValueError, "Paint a few"),
        (TRUTH / 5, {}, ValueError, "whole numbers"),
        (TRUTH[:2], {}, ValueError, "shape"),
        (TRUTH, {"max_trials": 0}, ValueError, "1 or more"),
        (TRUTH[:1].repeat(6, 0), {"method": ms.Objects(channels=3)}, ValueError, "no channel"),
        (TRUTH, {"method": ms.Smoothing()}, TypeError, "method must be"),
    ],
)
def test_bad_input_is_explained(example, options, error, message):
    with pytest.raises(error, match=message):
        ms.tune(STACK, example, axes="TYX", **options)
