import numpy as np
import pytest
from skimage.data import astronaut
from skimage.measure import label

import napari_meanshift as ms
from pictures import BLUE, GREEN, RED, YELLOW, as_bytes, same_partition, stripes


def palette(stack, mask=None, **settings):
    return ms.segment(stack, ms.Palette(**settings), axes="TYXC"[: stack.ndim], mask=mask)


def noisy_still(frames=10):
    photo = astronaut()[::4, ::4]
    return as_bytes(photo + np.random.default_rng(0).normal(0, 3, (frames, *photo.shape)))


def flicker(result):
    return np.mean(result.classes[1:] != result.classes[:-1])


def test_propagation_saves_iterations():
    steps = [
        palette(noisy_still(), propagate=propagate).stats["iterations_per_center"]
        for propagate in (True, False)
    ]
    assert 1 <= steps[0] < 0.7 * steps[1]


def test_hysteresis_stops_flicker_but_only_with_propagation():
    stack = noisy_still()
    assert flicker(palette(stack)) < 0.5 * flicker(palette(stack, hysteresis=0))
    with_it, without = (palette(stack, propagate=False, hysteresis=h) for h in (1, 0))
    assert np.array_equal(with_it.labels, without.labels)


def test_the_seed_decides_the_result():
    first, again, other = (palette(noisy_still(2), seed=seed).labels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("propagate", [True, False])
def test_classes_keep_their_numbers_as_colours_come_and_go(propagate):
    scenes = [(RED, RED, GREEN), (BLUE, RED, GREEN), (BLUE, RED, RED), (BLUE, RED, YELLOW)]
    stack = as_bytes([stripes(scene, noise=2)[0] for scene in scenes])
    classes = palette(stack, propagate=propagate).classes
    assert np.array_equal(classes, classes[:, :1, ::20].repeat(40, 1).repeat(20, 2))
    assert classes[:, 0, ::20].tolist() == [[1, 1, 2], [3, 1, 2], [3, 1, 1], [3, 1, 4]]


def test_a_cut_gives_new_classes_and_ids_at_once():
    first, truth = stripes([RED, GREEN], frames=3, noise=2)
    second = stripes([BLUE, YELLOW], frames=3, noise=2)[0]
    result = palette(as_bytes([*first, *second]))
    assert same_partition(result.classes, [truth, truth + 2])
    assert same_partition(result.labels, [truth, truth + 2])


@pytest.mark.parametrize(
    "gains",
    [0.8 ** np.arange(20), 1.3 ** np.arange(20), [1, 1, 20, 20, 1], [1, 2, 1, 0.5, 1]],
    ids=["bleaching", "brightening", "a flash", "flicker"],
)
def test_changing_brightness_is_followed(gains):
    values, truth = stripes([100, 400, 800, 1600], frames=len(gains), noise=8)
    result = palette(33_000 + values * np.reshape(gains, (-1, 1, 1)))
    assert np.array_equal(result.classes, truth + 1)
    assert np.array_equal(result.labels, truth + 1)
    brightest = result.centers.groupby("frame").intensity.max() - 33_000
    np.testing.assert_allclose(brightest, 1600 * np.array(gains), rtol=0.01)


@pytest.mark.parametrize("gains", [np.linspace(1, 0.3, 20), [0.3, 0.3, 1, 1, 0.4]])
def test_colours_keep_their_classes_as_the_light_changes(gains):
    values, truth = stripes([RED, GREEN, BLUE, YELLOW], frames=len(gains), noise=2)
    result = palette(as_bytes(values * np.reshape(gains, (-1, 1, 1, 1))))
    assert same_partition(result.classes, truth)
    assert same_partition(result.labels, truth)


@pytest.mark.parametrize("blank", [0, 100])
def test_a_sequence_may_open_on_blank_frames(blank):
    values, truth = stripes([100, 5000, 900], frames=4, noise=5)
    values[:2] = blank
    assert same_partition(palette(values).labels[2:], truth[2:])


@pytest.mark.parametrize("speed", [1, 5, 11])
@pytest.mark.parametrize("values", [np.array([100, 900, 900]), np.uint8([BLUE, RED, YELLOW])])
def test_small_fast_objects_keep_their_ids(speed, values):
    truth = np.zeros((8, 100, 100), int)
    for time, x in enumerate(speed * np.arange(8)):
        truth[time, 20:26, x : x + 6], truth[time, 60:66, 94 - x : 100 - x] = 1, 2
    noise = np.random.default_rng(0).integers(0, 4, values[truth].shape, np.uint8)
    result = palette(values[truth] + noise)
    assert same_partition(result.labels, truth)
    assert same_partition(result.classes, np.unique(values, axis=0, return_inverse=True)[1][truth])


def test_a_masked_frame_does_not_end_the_classes():
    values, truth = stripes([0, 50], frames=3, noise=1)
    mask = np.ones(values.shape, bool)
    mask[1] = False
    assert np.array_equal(palette(values, mask).classes, (truth + 1) * mask)


def test_volumes_keep_their_ids_over_time():
    truth = np.zeros((4, 12, 24, 24), int)
    for time in range(4):
        truth[time, 2 * time : 2 * time + 4, 3:9, 3:9], truth[time, 4:8, 15:21, time:9] = 1, 2
    values = 50.0 * (truth > 0) + np.random.default_rng(0).normal(0, 1, truth.shape)
    assert same_partition(ms.segment(values, ms.Palette(), axes="TZYX").labels, truth)


def random_run(seed):
    rng = np.random.default_rng(seed)
    shape = (3, *rng.choice([1, 1, 4], 1), *rng.choice([1, 2, 9, 33], 2), rng.choice([1, 3, 3, 5]))
    values = rng.random(shape) ** rng.choice([1, 9])
    for axis in range(4):
        values = values.cumsum(axis) if rng.random() < 0.4 else values
    scale = 255 / values.max()
    values = as_bytes(values * scale) if rng.random() < 0.5 else values * 10.0 ** rng.integers(9)
    mask = rng.random(shape[:4]) < rng.choice([0.1, 0.7, 1, 1])
    settings = ms.Palette(
        detail=rng.choice(["fine", "coarse", "quantize"]),
        radius=rng.choice([None, None, 10 ** rng.uniform(-9, 9), 10 ** rng.uniform(0, 2)]),
        bits=rng.integers(1, 9),
        propagate=rng.random() < 0.8,
        hysteresis=rng.choice([0, 0.6, 1]),
        min_size=rng.choice([None, 0, 3, 50]),
    )
    return ms.segment(values, settings, axes="TZYXC", mask=mask), mask


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_any_input_gives_the_connected_regions_of_its_classes(seed):
    result, mask = random_run(seed)
    assert np.array_equal(result.labels > 0, mask)
    for time, (labels, classes) in enumerate(zip(result.labels, result.classes, strict=True)):
        assert same_partition(labels, label(classes, connectivity=1))
        listed = result.centers[result.centers.frame == time]
        counted = np.unique(classes[classes > 0], return_counts=True)
        assert np.array_equal(listed[["class", "pixels"]].T, counted)
    assert np.isfinite(result.centers).all(axis=None)
