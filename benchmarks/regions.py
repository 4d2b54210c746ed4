"""Speed, memory and quality of the filter and of Regions, beside their peers.

Name the parts to run (speed, scale, quality), or none for all.
"""

import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
import tifffile
from skimage.segmentation import felzenszwalb

import napari_meanshift as ms
from common import best_seconds, data_files, print_machine, print_table, read_stack
from napari_meanshift.kernels.lanes import WIDTH
from region_data import Labelled, micrographs, photographs
from region_scores import score

COMPONENTS = ms.Regions(
    spatial_bandwidth=5, range_bandwidth=6.5, grouping="components", min_size=20
)
Work = Callable[[np.ndarray], object]


def like_opencv(spatial: int) -> ms.Smoothing:
    """Return the settings closest to OpenCV's filter."""
    options = {"variant": "cmms", "kernel": "epanechnikov", "color_space": "raw"}
    return ms.Smoothing(spatial_bandwidth=spatial, range_bandwidth=16, **options)


def opencv(spatial: int) -> Work:
    """Return OpenCV's filter."""
    return lambda image: cv2.pyrMeanShiftFiltering(
        image, spatial, 16, maxLevel=0, termcrit=(3, 20, 1)
    )


def edison(image: np.ndarray) -> object:
    """Segment with EDISON, which only the speed part needs."""
    import pymeanshift

    return pymeanshift.segment(image, 5, 6.5, 20, pymeanshift.SPEEDUP_MEDIUM)


def run(settings: ms.Smoothing, image: np.ndarray | ms.Image, workers: int = 1) -> object:
    """Filter or segment, whichever the settings are for."""
    call = ms.segment if isinstance(settings, ms.Regions) else ms.smooth
    return call(image, settings, workers=workers)


def mean_milliseconds(images: list, *works: Work) -> np.ndarray:
    """Time each work on each image, and average over the images."""
    seconds = [
        best_seconds(*(partial(work, image) for work in works), repeats=5) for image in images
    ]
    return 1000 * np.mean(seconds, axis=0)


def against_peers() -> Iterator[tuple]:
    """Time photographs beside each peer."""
    images = [picture.image for picture in photographs("val", step=10)]
    races = [
        ("`smooth`, cmms, flat, raw, hs 5", like_opencv(5), "OpenCV", opencv(5)),
        ("`smooth`, cmms, flat, raw, hs 8", like_opencv(8), "OpenCV", opencv(8)),
        ("`Regions`, components", COMPONENTS, "EDISON", edison),
        (
            "`Regions()`",
            ms.Regions(),
            "`felzenszwalb(500, 0.8, 100)`",
            lambda i: felzenszwalb(i, 500, 0.8, 100),
        ),
        ("`Regions()`", ms.Regions(), "`felzenszwalb()`", felzenszwalb),
    ]
    for name, settings, peer_name, peer in races:
        ours = partial(run, settings)
        theirs, one, two = mean_milliseconds(images, peer, ours, partial(ours, workers=2))
        yield (
            name,
            peer_name,
            f"{theirs:.0f}",
            f"{one:.1f}",
            f"{theirs / one:.1f}",
            f"{one / two:.2f}",
        )


def other_data() -> Iterator[tuple]:
    """Time the other variants and kinds of data."""
    photo = ms.Image(photographs("val", step=50)[1].image)
    cells = ms.Image(read_stack("ctc/Fluo-N2DL-HeLa/01")[13])
    nuclei = tifffile.imread(data_files("stacks/cells3d_nuclei.tif")[0])
    volume = ms.Image(nuclei, "ZYX", spacing={"Z": 0.29, "Y": 0.26, "X": 0.26})
    cases = [
        ("photograph", photo, "`Smoothing()`", ms.Smoothing()),
        ("photograph", photo, "fhms", ms.Smoothing(variant="fhms")),
        ("photograph", photo, "adaptive", ms.Regions(grouping="adaptive")),
        ("HeLa, 16-bit", cells, "`Smoothing()`", ms.Smoothing()),
        ("HeLa, 16-bit", cells, "`Regions()`", ms.Regions()),
        ("nuclei, 16-bit", volume, "`Smoothing()`", ms.Smoothing()),
        ("nuclei, 16-bit", volume, "`Regions()`", ms.Regions()),
    ]
    for name, image, method, settings in cases:
        one, two = mean_milliseconds(
            [image], partial(run, settings), partial(run, settings, workers=2)
        )
        shape = image.shape_of(image.label_axes)
        size = "x".join(map(str, shape))
        yield (
            f"{name}, {size}",
            method,
            f"{one:.0f}",
            f"{one * 1e6 / np.prod(shape):.0f}",
            f"{one / two:.2f}",
        )
    result = ms.segment(photo, ms.Regions())
    yield (
        "photograph",
        "`cut(50)`",
        f"{1000 * best_seconds(partial(result.cut, 50))[0]:.1f}",
        "",
        "",
    )


def mosaics() -> Iterator[tuple]:
    """Time ever larger mosaics of the same nine photographs, and trace their peak memory."""
    tiles = [p.image for p in photographs("val", step=4) if p.image.shape[0] == 321][:9]
    unit = np.vstack([np.hstack(tiles[row : row + 3]) for row in (0, 3, 6)])
    for repeats in (1, 2, 6):
        image = np.tile(unit, (repeats, repeats, 1))
        pixels, row = image.size // 3, []
        for settings in (ms.Smoothing(), ms.Regions()):
            run(settings, tiles[0])
            tracemalloc.start()
            (seconds,) = best_seconds(partial(run, settings, image), repeats=1)
            row += [
                f"{seconds * 1e9 / pixels:.0f}",
                f"{tracemalloc.get_traced_memory()[1] / pixels:.0f}",
            ]
            tracemalloc.stop()
        yield f"{pixels / 1e6:.1f}", *row


def quality() -> Iterator[tuple]:
    """Score pictures that the merge cost was not fitted on."""
    default = "`Regions()`", lambda image: ms.segment(image, ms.Regions()).labels
    as_photo = (
        '`scene="photograph"`',
        lambda image: ms.segment(image, ms.Regions(scene="photograph")).labels,
    )
    peer = "`felzenszwalb(500, 0.8, 100)`", lambda image: felzenszwalb(image, 500, 0.8, 100)
    sets: list[tuple[str, list[Labelled], list]] = [
        ("BSDS500 val", photographs("val"), [default, peer]),
        ("stained tissue", micrographs(stained=True)[1::2], [default, as_photo, peer]),
        ("fluorescent nuclei", micrographs(stained=False)[1::2], [default, as_photo, peer]),
    ]
    for name, pictures, methods in sets:
        for method, segment in methods:
            *means, regions = np.mean(
                [score(segment(p.image), p.references) for p in pictures], axis=0
            )
            yield (
                f"{name} ({len(pictures)})",
                method,
                *(f"{mean:.3f}" for mean in means),
                f"{regions:.0f}",
            )


def main() -> None:
    """Print the tables."""
    parts = sys.argv[1:] or ["speed", "scale", "quality"]
    cv2.setNumThreads(1)
    print_machine()
    if "speed" in parts:
        print(f"Vectors of {WIDTH} lanes.\n")
        gain = "Gain of 2 threads"
        print_table(
            ("Ours", "Peer", "Peer, ms", "Ours, ms", "Times as fast", gain), against_peers()
        )
        print_table(("Data", "Settings", "ms", "ns a pixel", gain), other_data())
    if "scale" in parts:
        columns = (
            f"`{name}`, {what} a pixel"
            for name in ("Smoothing()", "Regions()")
            for what in ("ns", "bytes")
        )
        print_table(("Megapixels", *columns), mosaics())
    if "quality" in parts:
        print_table(("Pictures", "Method", "PRI", "VI", "Covering", "Found", "Regions"), quality())


if __name__ == "__main__":
    main()
