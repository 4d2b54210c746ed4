"""Fit the merge cost of Regions, and write it to the package.

Each cost is a logistic regression: from the log terms of a pair of regions, the chance that people
put them in different segments. The pairs come from merging with the cost before. Only BSDS500
`train` and every other micrograph are used, so the rest can judge the result. It takes a few
minutes; see docs/benchmarks.md for the data.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from skimage.color import rgb2gray

import napari_meanshift as ms
from napari_meanshift.api.frame_loop import finished_frames
from napari_meanshift.kernels.adjacency import sum_rows
from napari_meanshift.kernels.merge_cost import TERMS
from napari_meanshift.methods.regions.cues import TRAITS
from napari_meanshift.methods.regions.fitted import FILE
from napari_meanshift.methods.regions.hierarchy import build_tree, cut_tree
from napari_meanshift.methods.regions.merging import merge_rounds
from napari_meanshift.methods.regions.method import Leaves, leaf_stages

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))
from region_data import Labelled, micrographs, photographs
from region_scores import Scores, score_tables

START = {"reduced area": 0.7, "border length": -0.4, "weakness": -1.5, "palette difference": 2.0}
REFITS = 2
AREA_POWER = 0.7  # how much more a pair of large regions matters
SIZE_BIASES = (0.0, 0.15, 0.3)  # greedy merging does better if small regions go a little sooner
OFFSETS = np.linspace(-1.5, 0.3, 13)
TYPICAL_LOG_AREA = 8.0
PHOTOGRAPH_STAKE = 4  # mistaking a photograph for a micrograph spoils more than the reverse


class Example(NamedTuple):
    """A picture's leaves, and for each reference the pixels of each leaf in each segment."""

    leaves: Leaves
    tables: list[np.ndarray]


def prepare(picture: Labelled, grey: bool = False) -> Example:
    """Find a picture's leaves."""
    image = ms.Image(rgb2gray(picture.image) if grey else picture.image)
    (leaves,) = finished_frames(image, None, lambda t: leaf_stages(ms.Regions(), image, t), 1, None)
    labels = np.repeat(leaves.runs.regions.astype(np.int64), np.diff(leaves.runs.ends, prepend=0))
    tables = []
    for reference in picture.references:
        segments = np.unique(reference.ravel(), return_inverse=True)[1]
        shape = len(leaves.graph.regions), segments.max() + 1
        counts = np.bincount(labels * shape[1] + segments, minlength=shape[0] * shape[1])
        tables.append(counts.reshape(shape).astype(np.float32))
    return Example(leaves, tables)


def logistic(terms: np.ndarray, chances: np.ndarray, stakes: np.ndarray) -> np.ndarray:
    """Fit a constant and weights by Newton's method, with a light ridge."""
    mean, spread = terms.mean(axis=0), terms.std(axis=0) + 1e-6
    design = np.column_stack((np.ones(len(terms)), (terms - mean) / spread))
    stakes, weights, ridge = stakes / stakes.sum(), np.zeros(design.shape[1]), 3e-4
    for _ in range(12):
        fitted = expit(design @ weights)
        curvature = design.T @ (design * (stakes * fitted * (1 - fitted))[:, None])
        slope = design.T @ (stakes * (fitted - chances)) + ridge * weights
        weights -= np.linalg.solve(curvature + ridge * np.eye(len(weights)), slope)
    return np.r_[weights[0] - weights[1:] @ (mean / spread), weights[1:] / spread].astype(
        np.float32
    )


def refit(examples: list[Example], weights: np.ndarray) -> np.ndarray:
    """Fit to a sample of the pairs that merging with `weights` comes across."""
    generator, samples = np.random.default_rng(0), []
    for leaves, tables in examples:
        graph, table = leaves.graph, np.hstack(tables)
        for merged in merge_rounds(graph, weights):
            terms = graph.log_terms()
            stakes = np.exp(AREA_POWER * terms[0])
            odds = np.minimum(stakes / 3000, 0.5)
            rows = np.flatnonzero(generator.random(len(odds)) < odds)
            one, other = table[graph.pairs[rows].T]
            alike = (one * other).sum(1) / np.sqrt((one * one).sum(1) * (other * other).sum(1))
            samples.append((terms[:, rows].T, 1 - alike, (stakes / odds)[rows]))
            table = sum_rows(table, merged.numbers, merged.left)
            graph = graph.contracted(merged.numbers, merged.left)
    return logistic(*map(np.concatenate, zip(*samples, strict=True)))


def shifted(weights: np.ndarray, size_bias: float, offset: float = 0.0) -> np.ndarray:
    """Tilt a cost by size, and lower it by `offset`."""
    change = np.zeros_like(weights)
    change[:2] = -offset - size_bias * TYPICAL_LOG_AREA, size_bias
    return weights + change


def mean_scores(examples: list[Example], weights: np.ndarray) -> list[Scores]:
    """Score the cut at each of OFFSETS."""
    scores = []
    for (_, runs, graph, *_), tables in examples:
        each_leaf = np.arange(len(graph.regions), dtype=np.uint32)
        tree = build_tree(
            runs._replace(regions=each_leaf), len(each_leaf), merge_rounds(graph, weights)
        )
        cuts = (cut_tree(tree, np.exp(offset), None) for offset in OFFSETS)
        scores.append(
            [score_tables([sum_rows(t, r.regions, n + 1) for t in tables]) for r, n in cuts]
        )
    return [Scores(*row) for row in np.mean(scores, axis=0)]


def fit_cost(examples: list[Example], merit: Callable[[Scores], float]) -> dict[str, float]:
    """Fit one cost, scaled so that its best cut is at 1."""
    weights = np.array([0, *(START.get(term, 0) for term in TERMS)], np.float32)
    for _ in range(REFITS):
        weights = refit(examples, shifted(weights, np.mean(SIZE_BIASES)))
    trials = [
        (merit(scores), bias, offset, scores)
        for bias in SIZE_BIASES
        for offset, scores in zip(
            OFFSETS, mean_scores(examples, shifted(weights, bias)), strict=True
        )
    ]
    _, bias, offset, scores = max(trials)
    print(f"size bias {bias}, offset {offset:.2f}: {np.round(scores, 3)}", flush=True)
    return named(TERMS, shifted(weights, bias, offset))


def fit_scene(photos: list[Example], stains: list[Example]) -> dict[str, float]:
    """Fit the odds that a colour picture is a micrograph."""
    traits = np.array([example.leaves.traits for example in photos + stains])
    is_stain = np.arange(len(traits)) >= len(photos)
    stakes = np.where(is_stain, 1 / len(stains), PHOTOGRAPH_STAKE / len(photos))
    return named(TRAITS, logistic(traits, is_stain, stakes))


def named(names: tuple[str, ...], weights: np.ndarray) -> dict[str, float]:
    """Label a constant and weights."""
    return {name: round(float(w), 3) for name, w in zip(("constant", *names), weights, strict=True)}


def main() -> None:
    """Fit all four costs and the choice of scene."""

    def like_people(scores: Scores) -> float:
        return scores.pri + scores.covering / 4 - scores.vi / 20

    def like_nuclei(scores: Scores) -> float:
        return scores.covering + scores.found

    train = photographs("train")
    stained, fluorescent = micrographs(stained=True)[::2], micrographs(stained=False)[::2]
    photos, stains = list(map(prepare, train)), list(map(prepare, stained))
    grey_cells = [*map(prepare, fluorescent), *(prepare(p, grey=True) for p in stained)]
    fitted = {
        "scene": fit_scene(photos, stains),
        "photograph in Luv": fit_cost(photos, like_people),
        "photograph": fit_cost([prepare(p, grey=True) for p in train], like_people),
        "micrograph in Luv": fit_cost(stains, like_nuclei),
        "micrograph": fit_cost(grey_cells, like_nuclei),
    }
    Path(str(FILE)).write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
