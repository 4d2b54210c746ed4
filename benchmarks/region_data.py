"""Pictures with people's segmentations."""

from pathlib import Path
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
from scipy.io import loadmat

from common import data_files


class Labelled(NamedTuple):
    """A picture and one or more label images of it."""

    image: np.ndarray
    references: list[np.ndarray]


def photographs(split: str, step: int = 1) -> list[Labelled]:
    """Read every `step`th photograph of BSDS500's "train" or "val"."""
    return [
        Labelled(
            iio.imread(file),
            [
                truth["Segmentation"][0, 0]
                for truth in loadmat(file.with_suffix(".mat"))["groundTruth"][0]
            ],
        )
        for file in data_files(f"bsds500/{split}/*.jpg")[::step]
    ]


def micrographs(*, stained: bool) -> list[Labelled]:
    """Read stained tissue or fluorescent nuclei, with each nucleus outlined."""
    folders = ("monuseg", "dsb2018/histo") if stained else ("dsb2018/fluo",)
    masks = [mask for folder in folders for mask in data_files(f"{folder}/*_mask.png")]
    mode = "RGB" if stained else "L"
    return [
        Labelled(
            iio.imread(mask.with_name(mask.name.replace("_mask", "")), mode=mode),
            [iio.imread(mask)],
        )
        for mask in masks
    ]


def single_objects(folder: Path) -> list[Labelled]:
    """Read the grey pictures of the Weizmann set, where people painted one object pure red."""
    examples = []
    for file in sorted(folder.glob("*/src_bw/*.png")):
        painted = [
            iio.imread(f, mode="RGB") for f in sorted(file.parents[1].glob("human_seg/*.png"))
        ]
        masks = [(each[..., 0] == 255) & (each[..., 1] == 0) for each in painted]
        examples.append(Labelled(iio.imread(file, mode="L"), masks))
    if not examples:
        raise SystemExit(
            f"Nothing matches {folder}/*/src_bw/*.png. Name the Weizmann set's folder."
        )
    return examples
