import numpy as np
import pytest
from scipy import ndimage

import napari_meanshift as ms
from napari_meanshift.methods.objects.finder import Finder
from scenes import SCENES, Field, count, draw, expose, in_phase_contrast, matches


def find(data, axes=None, spacing=None, mask=None, **settings):
    return ms.segment(data, ms.Objects(**settings), axes=axes, spacing=spacing, mask=mask)


def assert_found(labels, truth, iou=0.7):
    assert count(labels) == count(truth)
    assert matches(labels, truth).min() > iou


@pytest.fixture
def plain():
    light, truth = Field().plain()
    return expose(light), truth


@pytest.mark.parametrize("radius", [12, 26])
@pytest.mark.parametrize("scene", [name for name in SCENES if name != "clumps"])
def test_each_cell_is_found_with_nothing_set(scene, radius):
    light, truth = getattr(Field(radius, seed=radius), scene)()
    assert_found(find(expose(light, blur=radius / 14)).labels, truth)


def test_most_cells_of_tight_clumps_are_kept_apart():
    light, truth = Field(17).clumps()
    assert (matches(find(expose(light)).labels, truth) > 0.7).mean() > 0.85


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_estimates_are_right_and_repeat_the_run(sign, noise):
    light, truth = Field().plain()
    image = expose(sign * light, noise)
    result = find(image)
    assert_found(result.labels, truth)
    assert result.settings.polarity == ("bright" if sign > 0 else "dark")
    assert result.settings.diameter == pytest.approx(24, rel=0.1)
    assert result.settings.noise == pytest.approx(noise, abs=0.15)
    np.testing.assert_array_equal(ms.segment(image, result.settings).labels, result.labels)


@pytest.mark.parametrize("side", [1000, 1600])
def test_the_diameter_of_many_small_cells_is_tried_on_a_part(side, monkeypatch):
    look, pixels = Finder.look, []

    def counting(finder, signal, team):
        pixels.append(signal.values.size)
        return look(finder, signal, team)

    monkeypatch.setattr(Finder, "look", counting)
    result = find(expose(20.0 * np.tile(draw((25, 25), [(12, 12)], 6), (side // 25,) * 2)))
    assert result.settings.diameter == pytest.approx(12, rel=0.15)
    assert count(result.labels) == (side // 25) ** 2
    assert max(pixels[:-1]) <= 512**2


@pytest.mark.parametrize("radius", [12, 30])
@pytest.mark.parametrize("settings", [{}, {"polarity": "textured"}])
def test_cells_that_are_neither_bright_nor_dark_are_found_by_their_texture(radius, settings):
    _, truth = Field(radius).plain()
    image = in_phase_contrast(truth) + np.linspace(0, 50, len(truth))
    result = find(image, **settings)
    assert result.settings.polarity == "textured"
    assert_found(result.labels, truth)
    np.testing.assert_array_equal(ms.segment(image, result.settings).labels, result.labels)
    assert_found(find(image, diameter=2 * radius, **settings).labels, truth)


def test_masked_pixels_have_no_texture():
    _, truth = Field(20).plain()
    image, mask = in_phase_contrast(truth), np.indices(truth.shape)[1] < 251
    labels = find(image, mask=mask).labels
    assert_found(labels, truth * mask)
    np.testing.assert_array_equal(find(np.where(mask, image, np.inf)).labels, labels)


@pytest.mark.parametrize("depth", [1, 40])
def test_the_gap_inside_a_ring_of_cells_is_no_nucleolus(depth):
    z, angles = depth // 2, np.arange(8) * np.pi / 4
    truth = draw(
        (depth, 80, 80), [(z, 40 + 19 * np.sin(a), 40 + 19 * np.cos(a)) for a in angles], 8
    )
    labels = find(expose(20.0 * (truth > 0), blur=0), "ZYX", diameter=16, polarity="bright").labels
    assert_found(labels[z], truth[z], iou=0.9)


NOISES = {
    "constant": lambda rng, shape: np.full(shape, 7.0),
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.integers(0, 256, shape, np.uint8),
    "sparse counts": lambda rng, shape: rng.poisson(0.05, shape),
    "skewed": lambda rng, shape: rng.exponential(1, shape),
    "blurred": lambda rng, shape: ndimage.gaussian_filter(rng.normal(size=shape), 1),
    "on a slope": lambda rng, shape: rng.poisson(np.linspace(50, 300, shape[1]), shape),
    "hot pixels": lambda rng, shape: rng.normal(size=shape) + 99 * (rng.random(shape) < 0.001),
}


@pytest.mark.parametrize("polarity", ["auto", "textured"])
@pytest.mark.parametrize("diameter", [None, 20])
@pytest.mark.parametrize("kind", NOISES)
def test_pure_noise_has_no_objects(kind, diameter, polarity):
    image = NOISES[kind](np.random.default_rng(0), (300, 300))
    result = find(image, diameter=diameter, polarity=polarity)
    assert not result.labels.any()
    assert result.table.empty


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 3), (2, 1, 1), (9, 3, 3)])
@pytest.mark.parametrize(
    "settings",
    [{}, {"diameter": 500}, {"diameter": 0.1, "polarity": "dark"}, {"polarity": "textured"}],
)
def test_tiny_images_and_odd_diameters_work(shape, settings):
    data = np.random.default_rng(0).normal(size=shape)
    assert not find(data, "ZYX"[-len(shape) :], **settings).labels.any()


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (64, 33_000), (1, 1e9), (1e12, -5)])
def test_gain_and_offset_change_nothing(plain, gain, offset):
    image, _ = plain
    assert (find(image * gain + offset).labels != find(image).labels).mean() < 1e-4


def test_masked_and_missing_pixels_influence_nothing(plain):
    image, truth = plain
    mask = np.indices(image.shape)[1] < 150
    labels = find(image, mask=mask).labels
    assert_found(labels, truth * mask)
    assert not labels[~mask].any()
    np.testing.assert_array_equal(find(np.where(mask, image, 1e6), mask=mask).labels, labels)
    np.testing.assert_array_equal(find(np.where(mask, image, np.nan)).labels, labels)
    assert not find(image, mask=np.zeros_like(mask)).labels.any()


def test_sensitivity_orders_what_is_found():
    _, truth = Field().plain()
    image = expose(np.append(0, np.geomspace(0.3, 3, 9))[truth])
    found = [count(find(image, diameter=24, sensitivity=s).labels) for s in (0, 0.5, 1)]
    assert found[0] < found[1] < found[2]


def test_a_given_noise_is_used(plain):
    assert not find(plain[0], noise=200).labels.any()


@pytest.mark.parametrize("depth", [1, 3])
def test_volumes_are_split_in_their_true_shape(depth):
    centers = [(14, 20, 20), (32, 20, 20), (24, 60, 25), (24, 60, 43), (20, 25, 70), (30, 70, 75)]
    truth = draw((48 // depth, 96, 96), centers, 10, sides=np.array([depth, 1, 1]))
    image = expose(10 * (truth > 0), blur=(1 / depth, 1, 1))
    result = find(image, "ZYX", {"Z": depth / 2, "Y": 0.5, "X": 0.5})
    assert_found(result.labels, truth)
    assert result.settings.diameter == pytest.approx(20, rel=0.15)
    assert result.table["diameter"].to_numpy() == pytest.approx(10, rel=0.15)


def test_a_physical_diameter_equals_its_pixels(plain):
    physical = find(plain[0], spacing={"Y": "0.5 um", "X": "0.5 um"}, diameter="12 um")
    np.testing.assert_array_equal(physical.labels, find(plain[0], diameter=24).labels)
    assert physical.settings.diameter == "12 um"


def test_nuclei_stand_out_from_eosin():
    _, truth = Field().plain()
    rng = np.random.default_rng(0)
    eosin = 0.5 + 3 * ndimage.gaussian_filter(rng.normal(size=truth.shape), 6)
    density = np.multiply.outer(truth > 0, [0.65, 0.7, 0.29]) + eosin[..., None] * [
        0.07,
        0.99,
        0.11,
    ]
    photo = rng.normal(240 * np.exp(-density), 2).clip(0, 255).astype(np.uint8)
    result = find(photo)
    assert result.settings.polarity == "dark"
    assert_found(result.labels, truth)


@pytest.mark.parametrize("channels", [1, np.int64(1), "1", "dna", ["dna"], (1,)])
def test_chosen_channels_are_segmented_and_all_are_measured(plain, channels):
    image, truth = plain
    other = 1000.0 * np.roll(truth > 0, 36, axis=1)
    stack = ms.Image(np.stack([other, image]), "CYX", channel_names=["actin", "dna"])
    result = find(stack, channels=channels)
    assert_found(result.labels, truth)
    assert result.table["mean_actin"].max() < 100 < result.table["mean_dna"].min()


def test_channels_count_alike_whatever_their_scales(plain):
    _, truth = plain
    first, second = expose(20 * (truth > 4)), 500 * expose(20 * np.isin(truth, range(1, 5)), seed=1)
    assert_found(find(np.stack([first, second]), "CYX").labels, truth)


@pytest.mark.parametrize("channel", [2, -1, "gfp"])
def test_an_unknown_channel_is_named_with_the_choices(channel):
    with pytest.raises(ValueError, match=f'no channel .?{channel}.*1 or "channel_1"'):
        find(np.zeros((2, 9, 9)), "CYX", channels=channel)


LIGHTS = {
    "tilt": lambda y, x: 100 * x,
    "diagonal": lambda y, x: 60 * (y - x),
    "vignette": lambda y, x: 40 * np.exp(-(y**2 + x**2) / 0.6),
}


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", LIGHTS)
def test_uneven_light_makes_no_objects_at_the_edge(kind, sign):
    truth = Field().plain()[1]
    light = LIGHTS[kind](*(np.indices(truth.shape) / len(truth) - 0.5))
    assert_found(find(expose(light + 10 * sign * (truth > 0))).labels, truth)
    assert not find(expose(light)).labels.any()
    assert not find(expose(light), diameter=24).labels.any()


MARGINS = {
    "padded": lambda image, order: np.pad(image, 40),
    "shifted": lambda image, order: ndimage.shift(image, (6.5, -9.3), order=order),
    "rotated": lambda image, order: ndimage.rotate(image, 20, order=order),
    "rotated in place": lambda image, order: ndimage.rotate(image, 5, order=order, reshape=False),
}


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", MARGINS)
def test_the_margin_that_registration_adds_is_left_out(kind, sign):
    light, truth = Field().plain()
    image = MARGINS[kind](expose(sign * light), 1)
    assert_found(find(image).labels, MARGINS[kind](truth, 0))


def test_a_cell_cut_out_on_zero_is_no_margin():
    truth = draw((128, 128), [(64, 64)], 43)
    assert_found(find(expose(truth) * truth).labels, truth)


@pytest.mark.parametrize("width", [80, 160])
@pytest.mark.parametrize(("count", "ring"), [(8, 20), (6, 16)])
def test_a_lone_colony_with_no_single_cell_is_split(width, count, ring):
    y, x = np.mgrid[:width, :width] - width / 2
    angles = np.arange(count) * 2 * np.pi / count
    inside = np.any([np.hypot(y - ring * np.sin(a), x - ring * np.cos(a)) <= 8 for a in angles], 0)
    image = 100.0 * inside + np.random.default_rng(0).normal(20, 5, inside.shape)
    labels = ms.segment(image, ms.Objects()).labels
    assert labels.max() == count
    assert np.mean((labels > 0) == inside) > 0.97


def test_a_dead_column_costs_a_cell_only_its_own_pixels():
    truth = draw((60, 150), [(30, 30), (30, 75), (30, 120)], [12] * 3)
    picture = expose(30.0 * (truth > 0))
    expected = ms.segment(picture, ms.Objects(diameter=24)).labels
    picture[:, 75] = np.nan
    found = ms.segment(picture, ms.Objects(diameter=24)).labels
    assert found[30, 70] == found[30, 80] > 0
    assert np.mean((found > 0)[expected > 0]) > 0.95
