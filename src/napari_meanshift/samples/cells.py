"""A synthetic fluorescence time-lapse of a colony, with its true labels and lineage."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from napari_meanshift.model.image import Image
from napari_meanshift.samples.colony import MARGIN, Cell, Colony

SPACING = {"T": "15 min", "Y": "0.5 um", "X": "0.5 um"}
BACKGROUND_PHOTONS = 25.0
CELL_PHOTONS = 420.0
BLEACHING_PER_FRAME = 0.006
CAMERA_GAIN = 12
CAMERA_OFFSET = 500
READ_NOISE = 15.0
TEXTURE_CONTRAST = 0.07
EDGE_WIDTH = 0.04  # in radii
MIN_SIZE = 64


@dataclass(frozen=True, eq=False)
class CellMovie:
    """A simulated time-lapse and the truth about it.

    Attributes
    ----------
    image
        The calibrated 16-bit ``TYX`` pixels.
    labels
        The cell at each pixel, or 0. A cell keeps its label until it divides.
    parents
        The mother's label for each daughter's label.

    """

    image: Image
    labels: np.ndarray
    parents: dict[int, int]


def dividing_cells() -> Image:
    """Return the standard sample time-lapse."""
    return simulate_cells().image


def simulate_cells(
    *, frames: int = 48, size: int = 384, cells: int = 18, seed: int = 0
) -> CellMovie:
    """Film `cells` moving, dividing, slowly bleaching nuclei on a square of `size` pixels."""
    if frames < 1 or size < MIN_SIZE:
        raise ValueError(f"frames must be at least 1 and size at least {MIN_SIZE}.")
    # Separate streams keep the cells' paths the same if the camera model changes.
    motion_rng, camera_rng = np.random.default_rng(seed).spawn(2)
    colony = Colony(cells, size, motion_rng)
    texture = ndimage.gaussian_filter(camera_rng.normal(size=(size, size)), 2, mode="wrap")
    texture = 1 + TEXTURE_CONTRAST * texture / texture.std()

    pixels = np.empty((frames, size, size), np.uint16)
    labels = np.empty((frames, size, size), np.int32)
    for time in range(frames):
        if time:
            colony.step()
        glow, labels[time] = _draw(colony.cells, texture)
        bleaching = math.exp(-BLEACHING_PER_FRAME * time)
        pixels[time] = _expose(bleaching * (BACKGROUND_PHOTONS + CELL_PHOTONS * glow), camera_rng)
    return CellMovie(Image(pixels, "TYX", SPACING, name="dividing cells"), labels, colony.parents)


def _draw(cells: list[Cell], texture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the light that the cells give off, and their labels."""
    glow = np.zeros(texture.shape)
    labels = np.zeros(texture.shape, np.int32)
    nearest = np.ones(texture.shape)  # in radii, so 1 is a cell's outline
    for cell in cells:
        window = (_span(cell.position.imag), _span(cell.position.real))
        y, x = np.ogrid[window]
        # The cell's own coordinates, so that its shape and texture travel and turn with it.
        local = (x + 1j * y - cell.position) * cmath.rect(1, -cell.angle)
        stretch = 1 + (cell.elongation - 1) * (1 - cell.condensation)
        distance = np.hypot(local.real / stretch, local.imag * stretch) / cell.radius

        spot = local + cell.texture_origin
        grain = ndimage.map_coordinates(texture, [spot.imag, spot.real], order=1, mode="grid-wrap")
        body = special.expit((1 - distance) / EDGE_WIDTH)
        light = cell.brightness * (1 + 0.5 * cell.condensation) * grain * body
        glow[window] = np.maximum(glow[window], light)
        labels[window][distance < nearest[window]] = cell.label
        nearest[window] = np.minimum(nearest[window], distance)
    return glow, labels


def _span(center: float) -> slice:
    return slice(math.ceil(center - MARGIN), math.floor(center + MARGIN))


def _expose(photons: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return camera counts, with shot noise and read noise in one normal draw."""
    noise = np.sqrt(CAMERA_GAIN**2 * photons + READ_NOISE**2)
    counts: np.ndarray = rng.normal(CAMERA_OFFSET + CAMERA_GAIN * photons, noise)
    return counts.round().clip(0, 65535)
