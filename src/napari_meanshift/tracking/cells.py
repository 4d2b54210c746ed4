"""Follows cells from frame to frame, across gaps and through divisions."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_meanshift.execution.team import Team
from napari_meanshift.kernels.matching import Shapes
from napari_meanshift.model.partition import Partition, Runs, TiledRuns
from napari_meanshift.model.sets import distinct
from napari_meanshift.tracking.assignment import Links, assign
from napari_meanshift.tracking.geometry import shapes_of, shared_pixels

# A cost of 1 is a step of one reach, which is two of the cell's widths unless the user sets it.
_REACH_IN_WIDTHS = 2.0
_CANDIDATES = 5
_OVERLAP_COST = 0.5  # of sharing no pixel
_SIZE_COST = 0.3  # of a change by a factor of e
_GAP_COST = 0.15  # of each frame missed
_BREAK_COST = 1.7  # of ending one track and starting another
_DIVISION_GAIN = 0.5  # how much worse than its one-daughter link a division may fit
_MOMENTUM = 0.6
_STAGE_JUMP = 0.1  # in reaches
_BATCH = 1 << 16  # cells whose candidates are weighed at a time

# A mother who fades from view has only her place and size to go by, so these are strict.
_MITOSIS = 4  # how long she may be hidden, in longest gaps
_ESTABLISHED = 5  # frames that she was seen in
_BETWEEN = 0.35  # her distance from the daughters' middle, as a share of that between them
_ALIKE = 2.5  # the greatest ratio of their sizes
_HELD = 0.3, 1.3  # their joint size, as a share of her greatest


class _Tracks(NamedTuple):
    """One entry for each cell. Places are physical.

    `missed` counts the frames of a gap, `ages` those since it appeared, and `peaks` is the
    greatest size that it has had.
    """

    ids: np.ndarray
    places: np.ndarray
    velocities: np.ndarray
    sizes: np.ndarray
    missed: np.ndarray
    mothers: np.ndarray
    ages: np.ndarray
    peaks: np.ndarray

    @classmethod
    def born(cls, places: np.ndarray, sizes: np.ndarray) -> "_Tracks":
        ids, missed, mothers, ages = np.zeros((4, len(sizes)), np.int32)
        return cls(ids, places, np.zeros_like(places), sizes, missed, mothers, ages, sizes.copy())

    def where(self, chosen: np.ndarray) -> "_Tracks":
        return _Tracks(*(column[chosen] for column in self))

    def followed_by(self, others: "_Tracks") -> "_Tracks":
        return _Tracks(*map(np.concatenate, zip(self, others, strict=True)))


class CellLinker:
    """Gives each cell an id for life, and its daughters new ones. It never looks ahead.

    Parameters
    ----------
    shape, voxel_shape
        The ZYX size of a frame, and the sides of a voxel in pixels along X.
    max_gap
        For how many frames a cell may be missing.
    max_distance
        The longest step, in pixels along X, or None for two of the cell's widths.
    divisions
        Whether cells divide.

    Attributes
    ----------
    parents
        The mother's id for the id of each daughter in the last frame.

    """

    def __init__(
        self,
        shape: tuple[int, ...],
        voxel_shape: tuple[float, float, float],
        max_gap: int,
        max_distance: float | None = None,
        divisions: bool = True,
    ) -> None:
        self._shape, self._voxel = shape, np.array(voxel_shape)
        self._max_gap, self._max_distance, self._divisions = max_gap, max_distance, divisions
        self._tracks = self._lost = _Tracks.born(np.empty((0, 3)), np.empty(0))
        self._runs: Runs | TiledRuns | None = None
        self._present = np.empty(0, np.int64)  # the last frame's regions, which lead `_tracks`
        self._highest_id = 0
        self.parents: dict[int, int] = {}

    def link(self, partition: Partition, team: Team | None = None) -> tuple[np.ndarray, Shapes]:
        """Take the next frame; return the id and the shape of each region, from region 0."""
        count = len(partition.classes)
        _, sizes, centroids = shapes = shapes_of(partition, self._shape, team)
        present = np.flatnonzero(sizes[1:]) + 1
        places = centroids[present] * self._voxel
        old, lost, new = self._tracks, self._lost, _Tracks.born(places, sizes[present])

        ended = np.zeros(len(old.ids), bool)
        if len(old.ids) and len(present):
            links, drift = self._match(new, self._shared(partition, present, team))
            old, lost = (own._replace(places=own.places + drift) for own in (old, lost))
            ended[links.old] = True
            if self._divisions:
                mothers, firsts, seconds = self._find_divisions(old, new, links)
                new.mothers[firsts] = new.mothers[seconds] = old.ids[mothers]
            before, after, _ = links.where(new.mothers[links.new] == 0)
            new.ids[after], new.mothers[after] = old.ids[before], old.mothers[before]
            steps = (places[after] - old.places[before]) / (1 + old.missed[before, np.newaxis])
            new.velocities[after] = (steps + old.velocities[before]) / 2
            new.ages[after] = old.ages[before] + old.missed[before] + 1
            new.peaks[after] = np.maximum(new.sizes[after], old.peaks[before])

        mothers, daughters = self._hidden_divisions(lost, new)
        new.ids[daughters], new.mothers[daughters] = 0, lost.ids[mothers, np.newaxis]
        lost = lost.where(np.delete(np.arange(len(lost.ids)), mothers))

        born = np.flatnonzero(new.ids == 0)
        new.ids[born] = self._highest_id + 1 + np.arange(len(born))
        self._highest_id += len(born)
        named = new.where(new.mothers > 0)
        self.parents = dict(zip(named.ids.tolist(), named.mothers.tolist(), strict=True))
        unseen = old.where(~ended).followed_by(lost)
        unseen = unseen._replace(missed=unseen.missed + 1)
        is_waiting = unseen.missed <= self._max_gap
        may_divide = (unseen.missed <= _MITOSIS * self._max_gap) & (unseen.ages + 1 >= _ESTABLISHED)
        self._tracks = new.followed_by(unseen.where(is_waiting))
        self._lost = unseen.where(~is_waiting & may_divide & self._divisions)
        self._runs, self._present = partition.runs, present
        ids = np.zeros(count, np.int32)
        ids[present] = new.ids
        return ids, shapes

    def _shared(self, partition: Partition, present: np.ndarray, team: Team | None) -> np.ndarray:
        """List the overlaps with the last frame as rows of track, cell and pixels."""
        assert self._runs is not None
        old_count, count = self._present.max(initial=0) + 1, len(partition.classes)
        pairs = shared_pixels(self._runs, old_count, partition.runs, count, team)
        before, after, pixels = pairs[(pairs[:, 0] > 0) & (pairs[:, 1] > 0)].T
        return np.column_stack(
            (np.searchsorted(self._present, before), np.searchsorted(present, after), pixels)
        )

    def _reach(self, sizes: np.ndarray) -> np.ndarray:
        if self._max_distance is not None:
            return np.full(len(sizes), self._max_distance)
        return np.asarray(_REACH_IN_WIDTHS * self._widths(sizes))

    def _widths(self, sizes: np.ndarray) -> np.ndarray:
        if self._shape[0] > 1:
            return np.asarray(np.cbrt(sizes * self._voxel.prod() * 6 / math.pi))
        return np.asarray(np.sqrt(sizes * self._voxel[1] * 4 / math.pi))

    def _match(self, new: _Tracks, shared: np.ndarray) -> tuple[Links, np.ndarray]:
        """Link one to one, and again if that shows the whole field to have moved."""
        old, drift = self._tracks, np.zeros(3)
        expected = old.places + _MOMENTUM * old.velocities * (1 + old.missed[:, np.newaxis])
        links = assign(self._candidates(expected, new, shared), _BREAK_COST)
        if len(links.old) >= _CANDIDATES:
            errors = new.places[links.new] - expected[links.old]
            common = np.median(errors, axis=0)
            if np.linalg.norm(common) > _STAGE_JUMP * np.median(self._reach(old.sizes)):
                drift = common
                candidates = self._candidates(expected + drift, new, shared[:0])
                links = assign(candidates, _BREAK_COST)
        return links, drift

    def _candidates(self, expected: np.ndarray, new: _Tracks, shared: np.ndarray) -> Links:
        tree, batches = KDTree(new.places), []
        firsts = range(0, len(expected), _BATCH)
        shared = shared[np.argsort(shared[:, 0])]
        parts = np.split(shared, np.searchsorted(shared[:, 0], firsts[1:]))
        for first, own in zip(firsts, parts, strict=True):
            tracks, cells = _nearest(expected[first : first + _BATCH], tree)
            batches.append(self._weighed(first + tracks, cells, expected, new, own))
        return Links(*map(np.concatenate, zip(*batches, strict=True)))

    def _weighed(
        self,
        tracks: np.ndarray,
        cells: np.ndarray,
        expected: np.ndarray,
        new: _Tracks,
        shared: np.ndarray,
    ) -> Links:
        """Give a cost to pairs that are near or overlap, and drop those that are out of reach."""
        old, count = self._tracks, len(new.ids)
        overlapping = shared[:, 0] * count + shared[:, 1]
        keys = distinct(np.concatenate((tracks * count + cells, overlapping)))
        before, after = np.divmod(keys, count)
        pixels = np.zeros(len(keys))
        pixels[np.searchsorted(keys, overlapping)] = shared[:, 2]

        old_sizes, new_sizes, missed = old.sizes[before], new.sizes[after], old.missed[before]
        reach = self._reach(np.maximum(old_sizes, new_sizes))
        error = np.linalg.norm(new.places[after] - expected[before], axis=1)
        # A cell that moves steadily, or was missing, is judged by where it should be by now.
        would_share = np.maximum(1 - error / self._widths(old_sizes), 0) ** 2
        overlap = np.maximum(pixels / (old_sizes + new_sizes - pixels), would_share)
        costs = (
            np.minimum(error / reach, 1)
            + _OVERLAP_COST * (1 - overlap)
            + _SIZE_COST * np.abs(np.log(new_sizes / old_sizes))
            + _GAP_COST * missed
        )
        allowed = error <= reach
        if self._max_distance is not None:
            step = np.linalg.norm(new.places[after] - old.places[before], axis=1)
            # A step within the user's limit counts even if the cell has turned back.
            allowed = (step <= reach) | (allowed & (step <= reach * (1 + missed)))
        allowed &= costs < _BREAK_COST
        return Links(before[allowed], after[allowed], costs[allowed])

    def _find_divisions(self, old: _Tracks, new: _Tracks, links: Links) -> np.ndarray:
        """Give an unexplained cell a mother, where she is better continued by two than by one.

        Daughters are alike, hold about what their mother held, and lie either side of her. The rows
        of the result are mothers, first daughters and second daughters.
        """
        is_orphan = np.ones(len(new.ids), bool)
        is_orphan[links.new] = False
        orphans = np.flatnonzero(is_orphan)
        if not len(orphans) or not len(links.old):
            return np.empty((3, 0), np.int64)
        tree, batches = (
            KDTree(old.places[links.old]),
            np.split(orphans, range(_BATCH, len(orphans), _BATCH)),
        )
        found = [self._possible_divisions(old, new, links, own, tree) for own in batches]
        possible, gains = map(np.concatenate, zip(*found, strict=True))

        divisions, mothers, daughters = [], set(), set()
        for mother, first, second in possible[np.argsort(-gains, kind="stable")].tolist():
            if mother not in mothers and second not in daughters:
                mothers.add(mother)
                daughters.add(second)
                divisions.append((mother, first, second))
        return np.array(divisions, np.int64).reshape(-1, 3).T

    def _possible_divisions(
        self, old: _Tracks, new: _Tracks, links: Links, orphans: np.ndarray, tree: KDTree
    ) -> tuple[np.ndarray, np.ndarray]:
        """List mothers from the `tree` of linked cells, with both daughters; and the gains."""
        which, link = _nearest(new.places[orphans], tree)
        mother, first, second = links.old[link], links.new[link], orphans[which]
        sizes = old.sizes[mother]
        reach = self._reach(np.maximum(sizes, new.sizes[first] + new.sizes[second]))
        middle = (new.places[first] + new.places[second]) / 2
        off_center = np.linalg.norm(middle - old.places[mother], axis=1) / reach
        step = np.linalg.norm(new.places[second] - old.places[mother], axis=1) / reach
        unlike = np.abs(np.log(new.sizes[first] / new.sizes[second]))
        growth = np.abs(np.log((new.sizes[first] + new.sizes[second]) / sizes))
        costs = 2 * off_center + _SIZE_COST * (unlike + growth) + _GAP_COST * old.missed[mother]
        gains = np.minimum(links.costs[link], _DIVISION_GAIN) * 1.5 - costs
        possible = (gains > 0) & (step <= 1)
        return np.column_stack((mother, first, second))[possible], gains[possible]

    def _hidden_divisions(self, lost: _Tracks, new: _Tracks) -> tuple[np.ndarray, np.ndarray]:
        """Find `lost` cells with just two unexplained ones around them, which came after they went.

        The second daughter must be new in this frame. Return mothers, and their pairs of daughters.
        """
        young = np.flatnonzero((new.mothers == 0) & (new.ages <= lost.missed.max(initial=-1)))
        if len(young) < 2 or new.ages[young].all():
            return np.empty(0, np.int64), np.empty((0, 2), np.int64)
        distances, nearest = KDTree(new.places[young]).query(lost.places, 3)
        pairs, reach = young[nearest[:, :2]], self._reach(lost.peaks)
        places, sizes, ages = new.places[pairs], new.sizes[pairs], new.ages[pairs]
        off_center = np.linalg.norm(places.mean(axis=1) - lost.places, axis=1)
        held = sizes.sum(axis=1) / lost.peaks
        mothers = np.flatnonzero(
            (distances[:, 1] <= reach)
            & (distances[:, 2] > reach)
            & (ages.min(axis=1) == 0)
            & (ages.max(axis=1) < lost.missed)
            & (off_center < _BETWEEN * np.linalg.norm(places[:, 0] - places[:, 1], axis=1))
            & (sizes.max(axis=1) < _ALIKE * sizes.min(axis=1))
            & (_HELD[0] < held)
            & (held < _HELD[1])
        )
        claims = np.bincount(pairs[mothers].ravel())
        mothers = mothers[(claims[pairs[mothers]] == 1).all(axis=1)]
        return mothers, pairs[mothers]


def _nearest(points: np.ndarray, others: KDTree) -> tuple[np.ndarray, np.ndarray]:
    """Pair each point with the few nearest of `others`."""
    count = min(_CANDIDATES, others.n)
    _, found = others.query(points, count)
    return np.repeat(np.arange(len(points)), count), found.ravel()
