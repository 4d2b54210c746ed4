from .api.segment import segment, segment_frames
from .api.segmentation import Segmentation
from .api.smooth import smooth
from .io.errors import ReadError
from .io.read import read
from .model.image import Image
from .model.settings import Palette, Smoothing
from .plugin.layers import add_layers

__all__ = [
    "Image",
    "Palette",
    "ReadError",
    "Segmentation",
    "Smoothing",
    "add_layers",
    "read",
    "segment",
    "segment_frames",
    "smooth",
]
