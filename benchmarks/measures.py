"""Print the tables of the Measures and tuning section of docs/benchmarks.md."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import tifffile
from skimage.metrics import variation_of_information

import napari_meanshift as ms
from common import best_seconds, data_files, print_machine, print_table, read_stack
from region_data import photographs

Row = tuple[object, ...]

OVERLAP = ("pri", "vi", "gce", "covering")
FRAMES, PAINTED_OBJECTS = 20, 4


def label_pairs() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield segmentations from coarse to shattered, each with a reference."""
    picture, (human, *_) = photographs("val", 100)[0]
    yield "Regions against a person", ms.segment(picture, ms.Regions()).labels, human
    fine = ms.Regions(grouping="components", range_bandwidth=2, min_size=0)
    yield "Fine components against a person", ms.segment(picture, fine).labels, human
    for name, shape, side in (("squares", (317, 317), 6), ("cubes", (47, 47, 47), 4)):
        blocks = np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape)
        labels = np.kron(blocks, np.ones((side,) * len(shape), int)).astype(np.int32)
        yield f"Shifted {name}", labels, np.roll(labels, side // 2, range(len(shape)))
    yield "Random noise", *np.random.default_rng(0).integers(0, 100_000, (2, 1000, 1000))


def speed(name: str, labels: np.ndarray, reference: np.ndarray) -> Row:
    """Time scikit-image's one measure, our four from overlaps, and all five."""
    peer, four, five = best_seconds(
        partial(variation_of_information, labels, reference),
        partial(ms.metrics.compare, labels, reference, measures=OVERLAP),
        partial(ms.metrics.compare, labels, reference),
        repeats=7,
        clock=time.thread_time,
    )
    size = f"{labels.size:,}", f"{len(np.unique(labels)):,}"
    return (
        name,
        *size,
        f"{1e3 * peer:.1f}",
        f"{1e3 * four:.1f}",
        f"{peer / four:.1f}",
        f"{1e3 * five:.1f}",
    )


def tuning_rows(name: str, truth: str) -> Iterator[Row]:
    """Tune on a few objects of two frames, and score on all the other outlined frames."""
    stack = ms.Image(read_stack(f"ctc/{name}")[:FRAMES], "TYX")
    files = {int(file.stem[-3:]): file for file in data_files(f"ctc/{name}_{truth}/SEG/*.tif")}
    held_out = {t: tifffile.imread(file) for t, file in files.items() if t < FRAMES}
    rng, example = np.random.default_rng(0), {}
    for frame in list(held_out)[len(held_out) // 3 :: len(held_out) // 3][:2]:
        outlines = held_out.pop(frame)
        some = rng.permutation(np.unique(outlines)[1:])[:PAINTED_OBJECTS]
        example[frame] = outlines * np.isin(outlines, some)
    for start in (ms.Objects(), ms.Objects(diameter=10), ms.Regions(), ms.Palette()):
        began = time.thread_time()
        tuning = ms.tune(stack, example, start, workers=1)
        seconds = time.thread_time() - began
        before, after = (
            ms.evaluate(ms.segment(stack, settings, workers=1), held_out, sparse=True).summary[
                "seg"
            ]
            for settings in (start, tuning.settings)
        )
        given = ", ".join(f"{n}={getattr(start, n):g}" for n in start.model_fields_set)
        yield (
            name,
            f"`{type(start).__name__}({given})`",
            f"{tuning.before:.2f} / {tuning.after:.2f}",
            f"{before:.2f} / {after:.2f}",
            len(tuning.trials),
            f"{seconds:.1f}",
        )


if __name__ == "__main__":
    print_machine()
    timed = ("scikit-image, ms", "Four measures, ms", "Times as fast", "With BDE, ms")
    print_table(("Labels", "Pixels", "Regions", *timed), (speed(*pair) for pair in label_pairs()))
    sequences = {"Fluo-N2DH-GOWT1/01": "GT", "Fluo-N2DH-SIM+/01": "GT", "PhC-C2DH-U373/02": "ST"}
    print_table(
        ("Sequence", "Start", "Score, before / after", "SEG on other frames", "Trials", "Seconds"),
        (row for sequence in sequences.items() for row in tuning_rows(*sequence)),
    )
