"""Scores for cell segmentation and tracking."""

import io
import tempfile
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import tifffile
from ctc_metrics import evaluate_sequence
from ctc_metrics.metrics import seg
from ctc_metrics.utils.representations import match

from common import data_files


def references(folder: str) -> dict[int, np.ndarray]:
    """Read a challenge's masks, such as "ctc/Fluo-N2DL-HeLa/01_GT/SEG", by frame."""
    return {int(file.stem[-3:]): tifffile.imread(file) for file in data_files(f"{folder}/*.tif")}


def outline_score(labels: np.ndarray, truth: str) -> float:
    """Return py-ctcmetrics' SEG for the frames that have outlines."""
    matches = []
    with tempfile.TemporaryDirectory() as folder:
        files = f"{folder}/truth.tif", f"{folder}/result.tif"
        for time, outlines in references(f"{truth}/SEG").items():
            for file, pixels in zip(
                files, _without_background(outlines, labels[time]), strict=True
            ):
                tifffile.imwrite(file, pixels)
            matches.append(match(*files))
    return seg([found[0] for found in matches], [found[4] for found in matches])


def tracking_scores(
    labels: np.ndarray, parents: Mapping[int, int], truth: str
) -> tuple[float, float]:
    """Return py-ctcmetrics' TRA, and its division F1 with one frame of tolerance."""
    masks, lines = _as_challenge_tracks(labels, parents)
    with tempfile.TemporaryDirectory() as folder:
        result, markers = Path(folder, "RES"), Path(folder, "GT", "TRA")
        result.mkdir()
        markers.mkdir(parents=True)
        np.savetxt(result / "res_track.txt", lines, "%d")
        (markers / "man_track.txt").write_bytes(data_files(f"{truth}/TRA/*.txt")[0].read_bytes())
        for time, reference in references(f"{truth}/TRA").items():
            expected, found = _without_background(reference, masks[time])
            tifffile.imwrite(markers / f"man_track{time:03}.tif", expected)
            tifffile.imwrite(result / f"mask{time:03}.tif", found)
        with redirect_stdout(io.StringIO()):
            scores = evaluate_sequence(str(result), str(markers.parent), ["TRA", "BC"], threads=1)
    return scores["TRA"], scores["BC(1)"] or 0.0


def _without_background(*masks: np.ndarray) -> list[np.ndarray]:
    """Keep one of the pixels that are 0 in all. No score counts them, and reading them is slow."""
    kept = np.any(masks, axis=0)
    return [np.append(0, mask[kept]).astype(np.int32)[np.newaxis] for mask in masks]


def _as_challenge_tracks(
    labels: np.ndarray, parents: Mapping[int, int]
) -> tuple[np.ndarray, list[list[int]]]:
    """Start a new track after each gap, as the challenge's format demands."""
    masks, lines = np.empty_like(labels), []
    current = np.zeros(labels.max() + 1, labels.dtype)
    for time, frame in enumerate(labels):
        for label in np.flatnonzero(np.bincount(frame.ravel())[1:]) + 1:
            if current[label] and lines[current[label] - 1][2] == time - 1:
                lines[current[label] - 1][2] = time
            else:
                parent = current[label] or current[parents.get(label, 0)]
                lines.append([len(lines) + 1, time, time, parent])
                current[label] = len(lines)
        masks[time] = current[frame]
    return masks, lines
