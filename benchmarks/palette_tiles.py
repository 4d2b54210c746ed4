"""Print the table of docs/benchmarks.md that compares Palette in tiles and on whole frames."""

import time
from typing import Any
from unittest import mock

import numpy as np
import tifffile
from skimage.data import immunohistochemistry
from skimage.metrics import variation_of_information

import napari_meanshift as ms
from common import data_files, print_machine, print_table, read_clip
from napari_meanshift.model import tiling


def mirrored(data: np.ndarray, *shape: int) -> np.ndarray:
    """Extend the first axes by reflection."""
    lengths = np.subtract((*shape, *data.shape[len(shape) :]), data.shape)
    return np.pad(data, [(0, length) for length in lengths], "symmetric")


def classes(image: ms.Image, *, whole: bool, **settings: Any) -> tuple[np.ndarray, float]:
    """Return the classes, and the processor's nanoseconds for each pixel."""
    with mock.patch.object(tiling, "WHOLE_PIXELS", 1 << 40 if whole else tiling.WHOLE_PIXELS):
        start = time.process_time()
        found = ms.segment(image, ms.Palette(**settings), workers=1).classes
        return found, 1e9 * (time.process_time() - start) / found.size


def compare(name: str, image: ms.Image, detail: str) -> tuple[object, ...]:
    """Compare tiles with the whole and, if they differ, the whole with another seed."""
    whole, whole_time = classes(image, whole=True, detail=detail)
    tiled, tiled_time = classes(image, whole=False, detail=detail)
    outcome = "equal"
    if not np.array_equal(whole, tiled):
        reseeded, _ = classes(image, whole=True, detail=detail, seed=1)
        gaps = (variation_of_information(whole, other).sum() for other in (tiled, reseeded))
        outcome = "VI {:.2g}; another seed gives {:.2g}".format(*gaps)
    size = "x".join(map(str, whole.shape))
    return f"{name}, {size}", detail, f"{whole_time:.0f}", f"{tiled_time:.0f}", outcome


def main() -> None:
    """Run each case with the default detail, and those of few channels with the coarse one too."""
    hela = tifffile.imread(data_files("ctc/Fluo-N2DL-HeLa/01/*.tif")[0])
    nuclei = tifffile.imread(data_files("stacks/cells3d_nuclei.tif")[0])
    channels = mirrored(np.concatenate(read_clip("foreman")[:4], axis=-1), 1700, 1700)
    channels = channels + np.random.default_rng(0).integers(0, 12, channels.shape, np.uint16)
    images = {
        "stained tissue": ms.Image(mirrored(immunohistochemistry(), 5000, 5000), "YXC"),
        "HeLa": ms.Image(mirrored(hela, 5000, 5000), "YX"),
        "nuclei": ms.Image(mirrored(nuclei, 256, 384, 384), "ZYX"),
    }
    cases = [(*named, detail) for named in images.items() for detail in ("fine", "coarse")]
    cases.append(("12 channels", ms.Image(channels, "YXC"), "fine"))
    for _, image, detail in cases[::2]:  # compile
        classes(image, whole=False, detail=detail)
    print_machine()
    header = "Frame", "`detail`", "Whole, ns a pixel", "In tiles, ns a pixel", "Classes"
    print_table(header, (compare(*case) for case in cases))


if __name__ == "__main__":
    main()
