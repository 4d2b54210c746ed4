"""Grids of small plots, saved as compact pictures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

COLORS = {"cmms": "#0072b2", "cms": "#009e73", "fhms": "#e69f00", "felzenszwalb": "#d55e00"}


@contextmanager
def plots(
    file: Path, rows: int, columns: int, size: tuple[float, float] = (3.0, 2.4)
) -> Iterator[np.ndarray]:
    """Lend a grid of axes, each of `size` in inches. The first one's labels become the legend."""
    figure = Figure((size[0] * columns, size[1] * rows + 0.5), dpi=100, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    yield grid
    handles, labels = grid[0, 0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside upper center", ncols=5, frameon=False)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    file.parent.mkdir(parents=True, exist_ok=True)
    if not any(axes.images for axes in grid.flat):  # fewer colours would put bands in an image
        picture = picture.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    picture.save(file, optimize=True)
