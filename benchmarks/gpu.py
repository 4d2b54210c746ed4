"""Checks that the CUDA back end agrees with the CPU, and times both, transfers included.

It exits with 1 if they disagree. In Numba's simulator, add --tiny; its times mean nothing.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.data import astronaut

import napari_meanshift as ms
from common import best_seconds, print_machine, print_table
from napari_meanshift.execution.cuda_check import require_cuda

# A point on the edge of a window, or a step near the tolerance, may go either way.
MOST_MEDIAN, NEAR, LEAST_NEAR = 1e-3, 0.02, 0.98
LUV_BANDWIDTH_IN_SRGB = 13.0  # roughly
HD, VOLUME, FRAMES = (1080, 1920), (256, 512, 512), 24


class Case(NamedTuple):
    """What to filter, the range bandwidth in the result's units, and the target on an H100."""

    name: str
    image: ms.Image
    settings: ms.Smoothing
    bandwidth: float
    target: str = ""
    mask: np.ndarray | None = None


def mirrored(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Repeat or crop the first axes to a shape, which keeps the detail of each pixel."""
    more = [(0, max(wanted - has, 0)) for wanted, has in zip(shape, pixels.shape, strict=False)]
    padded = np.pad(pixels, more + [(0, 0)] * (pixels.ndim - len(shape)), "symmetric")
    return np.ascontiguousarray(padded[tuple(map(slice, shape))])


def blobs() -> np.ndarray:
    """Draw a 16-bit volume of bright blobs with shot noise."""
    generator = np.random.default_rng(0)
    field = ndimage.gaussian_filter(generator.normal(size=(64, 128, 128)), 5)
    light = 400 + 1200 * ndimage.gaussian_filter(1.0 * (field > field.std()), 1.5)
    return generator.poisson(light).astype(np.uint16)


def cases(is_tiny: bool) -> Iterator[Case]:
    """Give the two cases that have targets, a sequence, and the other variant and kernel."""
    plane, space, frames = ((5, 6), (3, 4, 4), 2) if is_tiny else (HD, VOLUME, FRAMES)
    photograph = mirrored(astronaut(), plane)
    colour = ms.Smoothing(spatial_bandwidth=5, range_bandwidth=6.5)
    yield Case("One colour frame", ms.Image(photograph), colour, LUV_BANDWIDTH_IN_SRGB, "4 ms")
    panning = np.stack([np.roll(photograph, time, axis=1) for time in range(frames)])
    yield Case("Colour frames", ms.Image(panning, "TYXC"), colour, LUV_BANDWIDTH_IN_SRGB, "4 ms")
    flat = colour.model_copy(update={"variant": "cmms", "kernel": "epanechnikov"})
    mask = photograph[..., 0] > np.quantile(photograph[..., 0], 0.2)
    yield Case("Masked, cmms, flat", ms.Image(photograph), flat, LUV_BANDWIDTH_IN_SRGB, mask=mask)
    grey = ms.Smoothing(spatial_bandwidth=5, range_bandwidth=60)
    yield Case("16-bit volume", ms.Image(mirrored(blobs(), space), "ZYX"), grey, 60, "500 ms")


def measure(case: Case, repeats: int) -> list[str]:
    """Run a case on both back ends, and return its row."""
    results = {}

    def run(backend: str, image: ms.Image = case.image) -> None:
        mask = case.mask if image is case.image else None
        results[backend] = ms.smooth(image, case.settings, mask=mask, backend=backend)

    corner = tuple(slice(16) for _ in case.image.axes)
    run("cpu", ms.Image(case.image.data[corner].copy(), case.image.axes))  # this compiles
    (cpu,) = best_seconds(lambda: run("cpu"), repeats=1)
    (card,) = best_seconds(lambda: run("cuda"), repeats=repeats)

    errors = np.abs(results["cuda"] - results["cpu"]) / case.bandwidth
    median, near = np.median(errors), np.mean(errors < NEAR)
    frames = case.image.size("T")
    return [
        case.name,
        " x ".join(map(str, case.image.data.shape)),
        f"{cpu / frames * 1e3:,.1f} ms",
        f"{card / frames * 1e3:,.1f} ms",
        case.target,
        f"{median:.1e}",
        f"{near:.3%}",
        "yes" if median < MOST_MEDIAN and near >= LEAST_NEAR else "no",
    ]


def main() -> None:
    """Print the table."""
    try:
        require_cuda()
    except ValueError as error:
        sys.exit(str(error))
    from napari_meanshift.kernels.cuda_jit import SIMULATED, cuda

    print_machine()
    print(f"Card: {'the simulator' if SIMULATED else cuda.gpus[0].name}. Times are for a frame.\n")
    is_tiny = "--tiny" in sys.argv[1:]
    rows = [measure(case, 1 if is_tiny else 8) for case in cases(is_tiny)]
    header = "Case", "Shape", "CPU", "CUDA", "Target", "Median error", f"Within {NEAR}", "Agrees"
    print_table(header, rows)
    sys.exit(any(row[-1] != "yes" for row in rows))


if __name__ == "__main__":
    main()
