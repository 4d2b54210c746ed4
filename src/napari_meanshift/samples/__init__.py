"""Sample data that needs no download."""

from napari_meanshift.samples.bundled import astronaut_pan, stained_tissue
from napari_meanshift.samples.cells import CellMovie, dividing_cells, simulate_cells

__all__ = ["CellMovie", "astronaut_pan", "dividing_cells", "simulate_cells", "stained_tissue"]
