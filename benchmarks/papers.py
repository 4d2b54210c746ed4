"""Repeat the experiments of both papers: print the tables of docs/papers.md, and draw its plots."""

import argparse
from pathlib import Path

import imageio.v3 as iio

from common import DATA, data_files, print_machine
from paper_filter import report_ramp, report_times
from paper_quality import report_quality
from paper_sequences import report_sequences
from paper_sweeps import COARSE_SWEEP, FULL_SWEEP, sweep_scores
from region_data import photographs, single_objects

PARTS = ("bsds", "weizmann", "times", "ramp", "sequences")


def arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="the experiments to run")
    add("--images", type=int, help="use only so many pictures of each data set, evenly chosen")
    add("--frames", type=int, help="use only the first so many frames of each sequence")
    add("--full-sweep", action="store_true", help="the paper's 65 bandwidths and 75 scales")
    add("--weizmann", type=Path, default=DATA / "weizmann_sample", help="that data set's folder")
    add("--plots", type=Path, default=Path("build/papers"), help="the folder to draw in")
    add("--cache", type=Path, help="keep each picture's scores in this folder, and reuse them")
    return parser.parse_args()


if __name__ == "__main__":
    given = arguments()
    sweep = FULL_SWEEP if given.full_sweep else COARSE_SWEEP
    if given.cache:
        given.cache.mkdir(parents=True, exist_ok=True)
    print_machine()
    for part in given.only:
        print(f"## {part}\n", flush=True)
        file = given.plots / f"{part}.png"
        if part in ("bsds", "weizmann"):
            examples = photographs("train") if part == "bsds" else single_objects(given.weizmann)
            step = max(len(examples) // (given.images or len(examples)), 1)
            report_quality(sweep_scores(examples[::step][: given.images], sweep, given.cache), file)
        elif part == "times":
            report_times(iio.imread(data_files("bsds500/train/*.jpg")[0]), file)
        elif part == "ramp":
            report_ramp(file)
        else:
            report_sequences(given.frames, given.plots)
