"""What the demo segments, and the two ways in which it is shown."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import imageio.v3 as iio
import numpy as np
import tifffile
from skimage import color, exposure, util

from napari_meanshift import samples
from napari_meanshift.api.segment import segment
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.settings import Objects

if TYPE_CHECKING:
    import napari

PICTURE_FRAMES = 3


def segment_sample() -> Segmentation:
    """Segment the synthetic time-lapse."""
    return segment(samples.dividing_cells(), Objects())


def open_viewer(result: Segmentation) -> "napari.Viewer":
    """Open napari on a result and its image, with the workbench ready to repeat the run."""
    import napari

    from napari_meanshift.plugin.layers import add_layers
    from napari_meanshift.plugin.placement import from_calibration
    from napari_meanshift.plugin.workbench import open_workbench

    viewer = napari.Viewer()
    viewer.add_image(result.image.data, name=result.image.name, **from_calibration(result.image))
    add_layers(viewer, result)
    open_workbench(viewer)
    return viewer


def show(result: Segmentation) -> None:
    """Keep a viewer open on the result until the user closes it."""
    import napari

    open_viewer(result)
    napari.run()


def write(result: Segmentation, folder: Path) -> tuple[Path, Path]:
    """Write the labels and a picture under names that are free, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    endings = ("" if number == 1 else f"-{number}" for number in count(1))
    pairs = ((folder / f"labels{end}.tif", folder / f"picture{end}.png") for end in endings)
    labels, picture = next(pair for pair in pairs if not any(path.exists() for path in pair))
    tifffile.imwrite(
        labels,
        result.labels,
        photometric="minisblack",
        compression="zlib",
        metadata={"axes": result.axes},
    )
    iio.imwrite(picture, _picture(result))
    return labels, picture


def _picture(result: Segmentation) -> np.ndarray:
    """Lay a few frames side by side, above the same frames tinted by label."""
    times = np.linspace(0, len(result.labels) - 1, PICTURE_FRAMES, dtype=int)
    grey = exposure.rescale_intensity(np.hstack(result.image.data[times]), out_range=(0, 1))
    labels = np.hstack(result.labels[times])
    tinted = color.label2rgb(labels, grey, alpha=0.4, bg_color=None)
    return np.asarray(util.img_as_ubyte(np.vstack([color.gray2rgb(grey), tinted])))
