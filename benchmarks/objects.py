"""Print the tables of the Objects section of docs/benchmarks.md.

Scoring the baseline takes some minutes; ``--no-baseline`` leaves it out, but still times it.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import imageio.v3 as iio
import numpy as np
import tifffile
from scipy import ndimage
from skimage.filters import threshold_otsu

import napari_meanshift as ms
from cell_baseline import link, threshold_and_split
from cell_scores import outline_score, references, tracking_scores
from common import best_seconds, data_files, print_machine, print_table, read_stack
from napari_meanshift.model import tiling

Row = tuple[object, ...]

GOWT1, SIM, HELA = (f"ctc/Fluo-{name}/01" for name in ("N2DH-GOWT1", "N2DH-SIM+", "N2DL-HeLa"))
PHASE = "ctc/PhC-C2DH-U373/02"
TIMED_FRAMES = 4
VOLUMES = ("cells3d_nuclei", "ZYX", 1.12), ("Fluo-N3DH-CHO_02_img", "TZYX", 5)
SMALL_TILE = 1 << 16


def run(stack: np.ndarray) -> ms.Segmentation:
    """Segment and track with the defaults, on one thread."""
    return ms.segment(stack, ms.Objects(), axes="TYX", workers=1)


def true_diameter(*masks: np.ndarray) -> float:
    """Return the diameter of a disc as large as the median object."""
    sizes = np.concatenate([np.bincount(mask.ravel())[1:] for mask in masks])
    return float(np.sqrt(np.median(sizes[sizes > 0]) * 4 / np.pi))


def degraded(stack: np.ndarray, cells: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield a noisy version of a sequence, and a dim and patchy one."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(stack.shape, np.float32)
    background = stack[~cells]
    level = np.float32(np.median(background))
    contrast = np.float32(np.median(stack[cells])) - level
    yield "noisy", stack + np.float32(np.sqrt(contrast**2 - background.var())) * noise
    texture = ndimage.gaussian_filter((stack - level) / contrast, (0, 1.5, 1.5))
    yield "patchy", 0.6 * np.clip(texture / 0.7, 0, 1) + 6 * np.clip(texture - 1.15, 0, 1.5) + noise


def sequences() -> Iterator[tuple[str, np.ndarray, str]]:
    """Yield the name, the frames and the folder of reference masks of each sequence."""
    yield "GOWT1 01", read_stack(GOWT1), f"{GOWT1}_GT"
    yield "SIM+ 01", (stack := read_stack(SIM)), f"{SIM}_GT"
    for name, version in degraded(stack, read_stack(f"{SIM}_GT/SEG") > 0):
        yield f"SIM+ 01, {name}", version, f"{SIM}_GT"
    yield "HeLa 01", read_stack(HELA), f"{HELA}_GT"
    yield "U373 02 (phase contrast)", read_stack(PHASE), f"{PHASE}_ST"


def scores(labels: np.ndarray, parents: dict[int, int] | None, truth: str) -> str:
    """Give SEG, and TRA and division F1 unless `parents` is None."""
    found = [outline_score(labels, truth)]
    if parents is not None:
        found += tracking_scores(labels, parents, truth)
    return " / ".join(f"{score:.3f}" for score in found)


def baseline(stack: np.ndarray, diameter: float) -> np.ndarray:
    """Segment each frame with the baseline."""
    return np.stack([threshold_and_split(frame, diameter) for frame in stack])


def sequence_rows(with_baseline: bool) -> Iterator[Row]:
    """Score and time both pipelines on each sequence."""
    for name, stack, truth in sequences():
        diameter = true_diameter(*references(f"{truth}/SEG").values())
        has_tracks = truth.startswith((GOWT1, SIM))
        result, theirs = run(stack), "not run"
        ours = scores(result.labels, result.lineage if has_tracks else None, truth)
        if with_baseline:
            labels = baseline(stack, diameter)
            theirs = scores(*(link(labels, diameter) if has_tracks else (labels, None)), truth)
        some = stack[np.linspace(0, len(stack) - 1, TIMED_FRAMES).astype(int)]
        seconds = best_seconds(partial(run, stack), partial(baseline, some, diameter), repeats=2)
        own, other = 1e3 * seconds[0] / len(stack), 1e3 * seconds[1] / len(some)
        estimate = f"{result.settings.diameter:.0f} ({diameter:.0f})"
        yield name, estimate, ours, theirs, f"{own:.1f}", f"{other:.0f}", f"{other / own:.1f}"


def image_rows() -> Iterator[Row]:
    """Score both on each set of still images."""
    for folder in ("dsb2018/fluo", "dsb2018/histo", "monuseg"):
        found = []
        for file in data_files(f"{folder}/*_mask.png"):
            image, truth = iio.imread(str(file).replace("_mask", "")), iio.imread(file)
            bright = image if image.ndim == 2 else -image[..., :3].mean(axis=-1)
            theirs = threshold_and_split(bright, true_diameter(truth), threshold_otsu)
            ours = ms.segment(image, ms.Objects()).labels
            found.append(
                [ms.metrics.compare_objects(labels, truth)["f1"] for labels in (ours, theirs)]
            )
        yield folder, len(found), *(f"{score:.3f}" for score in np.mean(found, axis=0))


def volume_rows() -> Iterator[Row]:
    """Report what is found in volumes that have no reference."""
    for name, axes, depth in VOLUMES:
        data = tifffile.imread(data_files(f"stacks/{name}.tif")[0])
        spacing = {"Z": depth, "Y": 1, "X": 1}
        work = partial(ms.segment, data, ms.Objects(), axes=axes, spacing=spacing, workers=1)
        result = work()
        counts = result.table.groupby("frame").size()
        found = f"{counts.min()} to {counts.max()}" if len(counts) > 1 else counts.max()
        seconds = best_seconds(work, repeats=1)[0] / len(counts)
        yield name, data.shape, result.settings.diameter, found, f"{1e3 * seconds:.0f}"


def tile_rows() -> Iterator[Row]:
    """Repeat runs in small tiles, with the diameter and polarity that whole frames gave."""
    images = [(name, ms.Image(stack, "TYX")) for name, stack, _ in sequences()]
    for name, axes, depth in VOLUMES:
        data = tifffile.imread(data_files(f"stacks/{name}.tif")[0])
        images.append((name, ms.Image(data, axes, spacing={"Z": depth, "Y": 1, "X": 1})))
    for name, image in images:
        used = ms.segment(image, ms.Objects()).settings
        settings = ms.Objects(diameter=used.diameter, polarity=used.polarity)
        whole = ms.segment(image, settings).labels
        with patch.multiple(tiling, WHOLE_PIXELS=SMALL_TILE, TILE_PIXELS=SMALL_TILE):
            tiled, tiles = ms.segment(image, settings).labels, tiling.Tiling.of(image).tiles
        yield name, len(tiles), f"{np.count_nonzero(whole):,}", np.count_nonzero(tiled != whole)


def linking_rows() -> Iterator[Row]:
    """Time the linker alone on squares that jitter about a grid."""
    rng = np.random.default_rng(0)
    for side in (32, 100, 316):
        labels = np.zeros((4, side * 10, side * 10), np.int32)
        for frame in labels:
            y, x = 10 * np.indices((side, side)).reshape(2, -1) + rng.integers(0, 4, (2, side**2))
            names = rng.permutation(side**2) + 1
            for dy, dx in np.ndindex(6, 6):
                frame[y + dy, x + dx] = names
        result = ms.track(labels)
        (seconds,) = best_seconds(partial(ms.track, labels, workers=1), repeats=1)
        each = 1e3 * seconds / len(labels)
        yield f"{side**2:,}", f"{result.labels.max():,}", f"{each:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-baseline", action="store_true")
    rows = sequence_rows(with_baseline=not parser.parse_args().no_baseline)
    print_machine()
    scored = ("Objects: SEG / TRA / division F1", "Baseline")
    timed = ("Objects, ms a frame", "Baseline", "Times as fast")
    print_table(("Sequence", "Diameter (true)", *scored, *timed), rows)
    print_table(("Images", "Count", "Objects: F1", "Baseline with Otsu"), image_rows())
    print_table(("Volume", "Shape", "Diameter", "Objects a frame", "ms a frame"), volume_rows())
    print_table(("Data", "Tiles a frame", "Labelled pixels", "Pixels that differ"), tile_rows())
    print_table(("Objects a frame", "Tracks", "ms a frame"), linking_rows())
