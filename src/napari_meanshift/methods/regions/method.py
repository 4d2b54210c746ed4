"""The Regions method: filter, group, and for the hierarchy, merge and cut."""

import math
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.regions.absorbing import without_small
from napari_meanshift.methods.regions.colors import add_color_histograms
from napari_meanshift.methods.regions.cues import CueGrid, measure_cues, scene_traits
from napari_meanshift.methods.regions.fitted import cost_weights, scene_of_color
from napari_meanshift.methods.regions.graph import RegionGraph
from napari_meanshift.methods.regions.grouping import Grouping, adaptive, components
from napari_meanshift.methods.regions.hierarchy import build_tree, cut_partition
from napari_meanshift.methods.regions.merging import merge_rounds
from napari_meanshift.methods.regions.tiled_components import tiled_components
from napari_meanshift.methods.regions.tiled_graph import TiledGraph
from napari_meanshift.methods.regions.tiled_leaves import measure_tiles
from napari_meanshift.methods.smoothing.method import planning_stage, smooth_frame
from napari_meanshift.methods.smoothing.plan import Defaults, Plan, Planner
from napari_meanshift.methods.smoothing.planes import Planes, ValueSpace, load_planes
from napari_meanshift.methods.smoothing.tiles import TiledFilter, obstacle_to_tiles
from napari_meanshift.model.frames import Frame
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.partition import Partition, Runs, TiledRuns
from napari_meanshift.model.settings import Regions, Smoothing

_MIN_SIZE = 20
_LARGEST_SHARE = 1 / 16  # of the pixels that the automatic minimum size may be
# Grouping and the cues are mostly serial, but side by side they need half as much memory again.
_SIDE_BY_SIDE_PIXELS = 1 << 20
_THRESHOLDS = {"components": 0.5, "adaptive": 40.0}

# The hierarchy's leaves are small, so that few of them straddle a faint edge.
_LEAF_BANDWIDTHS = Defaults(plane=2.0, volume=2.0, per_deviation=0.11, per_noise=1.0)
_COLOR_LEAF_BANDWIDTHS = _LEAF_BANDWIDTHS._replace(per_noise=0.5, usual_luv=3.5)  # keeps texture
_LEAF_THRESHOLD = 0.13


class Leaves(NamedTuple):
    """A frame's finest regions, their graph, and what was chosen on the way."""

    time: int
    runs: Runs | TiledRuns
    graph: RegionGraph | TiledGraph
    traits: np.ndarray
    resolved: dict[str, Any]


def regions_stages(settings: Regions, image: Image, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame of `image` into a Partition."""
    if settings.grouping == "hierarchy":
        return [*leaf_stages(settings, image, team), *_tree_stages(settings, image, team)]
    planner = Planner(settings, image, Defaults())

    def group(planned: tuple[Frame | Mosaic, Plan]) -> Partition:
        frame, plan = planned
        resolved = plan.resolved | _automatic(settings, image)
        chosen = settings.model_copy(update=resolved)
        threshold, min_size = chosen.threshold or 0.0, chosen.min_size or 0
        runs: Runs | TiledRuns
        if isinstance(frame, Mosaic):
            runs = tiled_components(TiledFilter(frame, plan, settings), threshold, min_size, team)
        else:
            rule = components if settings.grouping == "components" else adaptive
            planes = smooth_frame(frame, plan, settings, team)
            runs = without_small(rule(planes, threshold, team), planes, min_size).runs()
        return Partition(frame.time, runs, np.zeros(runs.highest + 1, np.int32), resolved=resolved)

    return [planning_stage(planner), Stage(group)]


def regions_obstacle(settings: Regions) -> str | None:
    """Say why whole frames are needed, if they are."""
    if settings.grouping == "adaptive":
        return (
            'grouping="adaptive" goes through all gaps of a frame in order of size. '
            'Use "hierarchy" or "components".'
        )
    return obstacle_to_tiles(settings)


def _automatic(settings: Regions, image: Image) -> dict[str, Any]:
    automatic: dict[str, Any] = {}
    if settings.threshold is None and settings.grouping in _THRESHOLDS:
        automatic["threshold"] = _THRESHOLDS[settings.grouping]
    if settings.min_size is None:
        pixels = int(np.prod(image.shape_of("ZYX")))
        automatic["min_size"] = min(_MIN_SIZE, int(pixels * _LARGEST_SHARE))
    return automatic


def leaf_stages(settings: Regions, image: Image, team: Team) -> list[Stage]:
    """Return the stages that turn each Frame into Leaves."""
    defaults = _COLOR_LEAF_BANDWIDTHS if image.is_color else _LEAF_BANDWIDTHS
    planner = Planner(settings, image, defaults)
    # The merge cost was fitted in units that follow the data, whatever bandwidth the filter has.
    scaler = Planner(Smoothing(color_space=settings.color_space), image, defaults)
    is_automatic = settings.range_bandwidth is None and settings.kernel == Smoothing().kernel
    automatic = _automatic(settings, image)
    min_size = min(settings.model_copy(update=automatic).min_size or 0, _MIN_SIZE)
    grid = CueGrid.of(image.shape_of("ZYX"), image.voxel_shape)

    def group(filtered: Planes) -> Grouping:
        # By plane, because in 3-D noise links up into interlocking sponges.
        pieces = components(filtered, _LEAF_THRESHOLD, team, by_plane=True)
        return without_small(pieces, filtered, min_size, by_plane=True)

    def whole(frame: Frame, plan: Plan, space: ValueSpace) -> tuple[Runs, RegionGraph, np.ndarray]:
        filtered = [smooth_frame(frame, plan, settings, team)]  # popped, to be freed once grouped
        planes = load_planes(frame, space, (0, 0, 0), team)
        steps = lambda: group(filtered.pop()), lambda: measure_cues(planes, frame.valid, grid, team)
        is_small = math.prod(frame.shape) <= _SIDE_BY_SIDE_PIXELS
        grouping, cues = team.both(*steps) if is_small else (steps[0](), steps[1]())
        graph = RegionGraph.measure(grouping, planes, cues, space.is_luv)
        add_color_histograms(graph.regions)
        return grouping.runs(), graph, cues.moments

    def tiled(
        mosaic: Mosaic, plan: Plan, space: ValueSpace
    ) -> tuple[TiledRuns, TiledGraph, np.ndarray]:
        filtered = TiledFilter(mosaic, plan, settings)
        runs = tiled_components(filtered, _LEAF_THRESHOLD, min_size, team, by_plane=True, kept=True)
        return runs, *measure_tiles(mosaic, runs, space, grid, team)

    def measure(planned: tuple[Frame | Mosaic, Plan, Plan]) -> Leaves:
        frame, plan, (_, space, _) = planned
        runs, graph, moments = (
            tiled(frame, plan, space) if isinstance(frame, Mosaic) else whole(frame, plan, space)
        )
        traits = scene_traits(moments, space)
        return Leaves(frame.time, runs, graph, traits, plan.resolved | automatic)

    def plan(
        planners: tuple[Planner, Planner], frame: Frame | Mosaic
    ) -> tuple[Frame | Mosaic, Plan, Plan]:
        planner, scaler = planners
        chosen = planner.plan(frame)
        return frame, chosen, chosen if is_automatic else scaler.plan(frame)

    return [Stage(plan, (planner, scaler)), Stage(measure)]


def _tree_stages(settings: Regions, image: Image, team: Team) -> list[Stage]:
    scene: str = settings.scene
    if scene == "auto" and (not image.is_color or image.units.get("X")):
        scene = "micrograph"

    def choose_scene(chosen: dict[str, str], leaves: Leaves) -> Leaves:
        if not chosen and leaves.graph.has_borders:
            chosen["scene"] = scene_of_color(leaves.traits) if leaves.graph.is_luv else "photograph"
        return leaves._replace(resolved=leaves.resolved | chosen)

    def merge(leaves: Leaves) -> Partition:
        chosen, graph = settings.model_copy(update=leaves.resolved), leaves.graph
        weights = cost_weights(
            leaves.resolved.get("scene", "photograph"), graph.is_luv, graph.is_volume
        )
        min_size = chosen.min_size or 0
        rounds = (
            graph.rounds(weights, min_size, team)
            if isinstance(graph, TiledGraph)
            else merge_rounds(graph, weights, min_size, team.check)
        )
        tree = build_tree(leaves.runs, len(graph.areas), rounds)
        return cut_partition(leaves.time, tree, settings, leaves.resolved)

    return [Stage(choose_scene, {} if scene == "auto" else {"scene": scene}), Stage(merge)]
