"""The connected fragments of regions that are held as runs."""

import numpy as np

from napari_meanshift.kernels.components import find_root
from napari_meanshift.kernels.jit import kernel

u32 = np.uint32


@kernel
def number_fragments(
    ends: np.ndarray, regions: np.ndarray, shape: tuple[int, int, int]
) -> np.ndarray:
    """Give each run its fragment, from 1 in scan order. Region 0 is fragment 0.

    Runs that follow each other in a row must differ in region.
    """
    _, height, width = shape
    parents = np.empty(len(ends), u32)
    for run in range(len(ends)):
        parents[run] = run
    for step, period in ((width, height * width), (height * width, np.int64(ends[-1]))):
        before = 0
        for run in range(1, len(ends)):
            start = np.int64(ends[run - 1])
            if regions[run] == 0 or start % period < step:
                continue
            while ends[before] <= start - step:
                before += 1
            for other in range(before, run):
                if regions[other] == regions[run]:
                    first, second = find_root(parents, u32(other)), find_root(parents, u32(run))
                    parents[max(first, second)] = min(first, second)
                if ends[other] >= ends[run] - step:
                    break
    count = 0
    for run in range(len(ends)):
        if parents[run] == run:
            count += regions[run] != 0
            parents[run] = count if regions[run] else 0
        else:
            parents[run] = parents[parents[run]]
    return parents
