import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import napari_meanshift as ms
from napari_meanshift.execution.team import Team
from napari_meanshift.kernels import cues as columns
from napari_meanshift.kernels.adjacency import number_forest, pick_merges
from napari_meanshift.kernels.clusters import cluster_colors
from napari_meanshift.kernels.merge_cost import TERMS
from napari_meanshift.methods.regions import grouping
from napari_meanshift.methods.regions.absorbing import without_small
from napari_meanshift.methods.regions.colors import add_color_histograms
from napari_meanshift.methods.regions.cues import CueGrid, measure_cues
from napari_meanshift.methods.regions.graph import RegionGraph
from napari_meanshift.methods.smoothing.planes import ValueSpace, load_planes
from napari_meanshift.model.frames import FrameSource
from reference import grouping as reference

SHAPES = [(1, 13, 17), (4, 6, 7), (1, 1, 19), (1, 19, 1), (5, 1, 4)]
SIDES = (2.5, 1.0, 1.0)
SPACE = ValueSpace(np.zeros(3), np.ones(3), is_luv=False)


class Scene:
    def __init__(self, shape, masked):
        generator = np.random.default_rng(sum(shape))
        self.values = 4 * gaussian_filter(generator.normal(size=(*shape, 3)), (0.8, 0.8, 0.8, 0))
        self.valid = generator.random(shape) > (0.15 if masked else -1)
        image = ms.Image(self.values, "ZYXC")
        self.team = Team(1, image, 1)
        frame = FrameSource(image, self.valid).read(0)
        self.planes = load_planes(frame, SPACE, (0, 0, 0), self.team)
        self.groups = grouping.components(self.planes, 0.9, self.team)
        self.labels = self.groups.labels.reshape(shape)
        self.cues = measure_cues(self.planes, frame.valid, CueGrid.of(shape, SIDES), self.team)

    def graph(self, groups=None, is_luv=False):
        graph = RegionGraph.measure(groups or self.groups, self.planes, self.cues, is_luv)
        add_color_histograms(graph.regions)
        return graph


@pytest.fixture(params=[(s, m) for s in SHAPES for m in (False, True)], ids=str)
def scene(request):
    return Scene(*request.param)


def test_components(scene):
    assert reference.same_partition(
        scene.labels, reference.components(scene.values, scene.valid, 0.9)
    )
    assert scene.groups.highest == len(np.unique(scene.labels[scene.valid])) > 1


def test_adaptive(scene):
    found = grouping.adaptive(scene.planes, 1.5, scene.team).labels.reshape(scene.valid.shape)
    expected = reference.felzenszwalb_huttenlocher(scene.values, scene.valid, 1.5)
    assert reference.same_partition(found, expected)


def test_small_regions_join_their_closest_neighbour(scene):
    found = without_small(scene.groups, scene.planes, 5).labels.reshape(scene.valid.shape)
    assert reference.same_partition(found, reference.without_small(scene.labels, scene.values, 5))


def test_border_sums(scene):
    graph, shape = scene.graph(), scene.valid.shape
    sides = SIDES if shape[0] > 1 else (1, 1, 1)
    cues = scene.cues.fine.reshape(shape), scene.cues.coarse, scene.cues.grid.blocks.factors
    expected = reference.borders(scene.labels, scene.values, *cues, sides)
    found = dict(zip(map(tuple, graph.pairs.tolist()), graph.borders, strict=True))
    assert len(graph.pairs) == len(expected)
    for pair, sums in expected.items():
        np.testing.assert_allclose(found[pair], sums, rtol=1e-4)


@pytest.mark.parametrize("shape", [*SHAPES, (1, 45, 62), (7, 22, 25)])
def test_coarse_cues(shape):
    scene = Scene(shape, masked=False)
    expected = reference.coarse_cues(scene.values, scene.cues.grid.blocks.factors, SIDES)
    np.testing.assert_allclose(scene.cues.coarse, expected, rtol=1e-3, atol=1e-6)


def test_region_sums(scene):
    regions, bins = scene.graph().regions, scene.cues.bins.reshape(scene.valid.shape)
    for region in range(1, len(regions)):
        inside = scene.labels == region
        values = scene.values[inside]
        at_frame = sum(edge.sum() for edge in (inside[:, [0, -1]], inside[..., [0, -1]]))
        texture = np.bincount(bins[inside], minlength=columns.TEXTURE_BINS)
        positions = np.argwhere(inside).sum(axis=0)
        expected = [
            len(values),
            at_frame,
            *positions,
            *texture,
            *values.sum(0),
            *(values**2).sum(0),
        ]
        found = np.delete(regions[region], slice(columns.COLORS, columns.VALUES))
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
        assert regions[region, columns.COLORS : columns.VALUES].sum() == pytest.approx(len(values))


def test_contracting_equals_measuring_again(scene):
    graph = scene.graph()
    areas = graph.regions[:, columns.AREA].astype(np.float32)
    merged, numbers = pick_merges(graph.pairs, np.arange(len(graph.pairs)), areas, 5)
    highest = number_forest(numbers)
    assert highest == scene.groups.highest - len(merged)
    assert all(numbers[one] == numbers[other] for one, other in graph.pairs[merged])
    again = scene.graph(scene.groups._replace(labels=numbers[scene.groups.labels], highest=highest))
    contracted = graph.contracted(numbers, highest + 1)
    measured = np.array(TERMS) != "palette difference"  # which depends on the leaves
    orders = [np.lexsort(g.pairs.T) for g in (again, contracted)]
    np.testing.assert_allclose(
        again.log_terms()[measured][:, orders[0]],
        contracted.log_terms()[measured][:, orders[1]],
        atol=1e-4,
    )


@pytest.mark.parametrize("is_luv", [False, True])
def test_terms_of_two_flat_blocks(is_luv):
    values = np.full((1, 10, 30, 3), 5.0)
    values[:, :, 10:] += (2, 3, 6)
    image = ms.Image(values, "ZYXC")
    team, sides = Team(1, image, 1), (1.0, 1.0, 1.0)
    planes = load_planes(FrameSource(image).read(0), SPACE, (0, 0, 0), team)
    cues = measure_cues(planes, None, CueGrid.of(values.shape[:3], sides), team)
    graph = RegionGraph.measure(grouping.components(planes, 1, team), planes, cues, is_luv)
    terms = dict(zip(TERMS, np.exp(graph.log_terms()[:, 0]), strict=True))
    expected = {
        "reduced area": 100 * 200 / 300,
        "larger area": 200,
        "border length": 10,
        "smaller perimeter": 40,
        "larger perimeter": 60,
        "distance": 15 + 1,
        "smaller at frame": 30 / 40 + 1,
        "step": 7 + 0.03,
        "smaller variance": 0.1,
        "value difference": 1 if is_luv else 7 + 0.25,
        "lightness difference": 2 + 0.25 if is_luv else 1,
        "chroma difference": np.hypot(3, 6) + 0.25 if is_luv else 1,
        "hue difference": np.hypot(8 / 9.5 - 5 / 7.5, 11 / 9.5 - 5 / 7.5) + 0.02 if is_luv else 1,
    }
    assert {name: terms[name] for name in expected} == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_gradient_tensor(shape):
    volume = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    tensor = np.zeros((3, *shape), np.float32)
    columns.add_gradient(volume, np.array(SIDES), tensor)
    dz, dy, dx = (g[1:-1, 1:-1, 1:-1] for g in np.gradient(np.pad(volume, 1, "edge"), *SIDES))
    np.testing.assert_allclose(
        tensor, [dz**2 + dy**2 + dx**2, dx**2 - dy**2, 2 * dx * dy], atol=1e-5
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_the_edge_of_a_mask_is_no_gradient(shape):
    valid = np.random.default_rng(0).random(shape) < 0.6
    image = ms.Image(np.where(valid, 7.0, -90)[..., None].repeat(3, axis=-1), "ZYXC")
    team = Team(1, image, 1)
    planes = load_planes(FrameSource(image, valid).read(0), SPACE, (0, 0, 0), team)
    cues = measure_cues(planes, valid, CueGrid.of(shape, (9.0, 1.0, 1.0)), team)
    blocks = tuple((np.argwhere(valid) // cues.grid.blocks.factors).T)
    assert cues.fine[valid.ravel()].max() < 1e-5
    assert cues.coarse[blocks].max() < 1e-4


def test_the_highest_of_several_costs_counts(scene):
    graph = scene.graph()
    weights = np.random.default_rng(0).normal(size=(2, 1 + len(TERMS))).astype(np.float32)
    expected = (weights[:, :1] + weights[:, 1:] @ graph.log_terms()).max(axis=0)
    np.testing.assert_allclose(graph.costs(weights), expected, atol=1e-4)


def test_texture_bins_go_by_strength_and_direction():
    angles, sizes = np.meshgrid(np.radians([0, 45, 90, 135]), [0.05, 0.1, 0.5, 1])
    tensor = sizes**2 * np.array([np.ones_like(angles), np.cos(2 * angles), np.sin(2 * angles)])
    bins = np.empty(16, np.uint8)
    columns.texture_bins(tensor.reshape(3, -1).astype(np.float32), bins)
    assert bins.tolist() == [0, 0, 0, 0, *range(1, 13)]


def test_clusters_are_the_weighted_means_of_well_separated_colours():
    generator = np.random.default_rng(0)
    groups = generator.integers(4, size=128)
    colors = (20 * np.eye(4)[groups, :3] + generator.normal(size=(128, 3))).astype(np.float32)
    weights = generator.integers(1, 9, 128).astype(np.float32)
    weights[0] = 0
    centers = np.empty((4, 3), np.float32)
    variance = cluster_colors(colors.T.copy(), weights, centers)
    means = np.array([np.average(colors, 0, weights * (groups == k)) for k in range(4)])
    np.testing.assert_allclose(np.sort(centers, axis=0), np.sort(means, axis=0), atol=1e-4)
    assert variance == pytest.approx(
        np.average(np.square(colors - means[groups]).sum(1), 0, weights), rel=1e-4
    )
