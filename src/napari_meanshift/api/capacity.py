"""What fits in memory, and so what has to go into a store."""

import math

from napari_meanshift.execution.resources import memory_limit
from napari_meanshift.methods.registry import method_for, works_in_tiles
from napari_meanshift.methods.smoothing.tiles import obstacle_to_tiles
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings, Smoothing
from napari_meanshift.model.tiling import is_large

# Bytes for each pixel and each value of a large frame in memory, by whether it goes in tiles.
_FRAME_COSTS = {True: (24, 6), False: (30, 14)}
_RESULT_SHARE = 0.5  # the rest is for the input, the viewer and other programs
_SURELY_FITS = 500_000_000


def frame_bytes(image: Image, settings: Settings) -> int:
    """Estimate the memory that a large time point takes outside a store. A small one counts 0."""
    pixel, value = _FRAME_COSTS[type(settings) is not Smoothing and works_in_tiles(settings, image)]
    per_pixel = pixel + value * image.size("C")
    return math.prod(image.shape_of("ZYX")) * per_pixel if is_large(image) else 0


def fits(needed: float) -> bool:
    """Tell whether this process may have so many bytes."""
    return needed <= _SURELY_FITS or needed <= memory_limit()


def obstacle_to_store(image: Image, settings: Settings) -> str | None:
    """Say why a run cannot go into a store, if so."""
    if not is_large(image):
        return None
    if type(settings) is Smoothing:
        return obstacle_to_tiles(settings)
    return method_for(settings).obstacle(settings)


def needs_store(image: Image, settings: Settings) -> bool:
    """Tell whether a run's result is too large to hold, and can go into a store instead."""
    if type(settings) is Smoothing:
        values = image.size("C")
    else:
        values = 1 + method_for(settings).has_classes
    needed = 4 * values * math.prod(image.shape_of("TZYX")) + frame_bytes(image, settings)
    return not fits(needed / _RESULT_SHARE) and not obstacle_to_store(image, settings)


def check_frames_fit(needed: int, advice: str) -> None:
    """Refuse work on whole time points, if the bytes that one needs are not there."""
    if not fits(needed):
        raise ValueError(
            f"This format needs a whole time point at once, which takes about {needed / 1e9:.1f} "
            f"GB, and there are {memory_limit() / 1e9:.1f} GB. {advice}"
        )
