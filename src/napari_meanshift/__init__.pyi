from . import metrics
from .api.segment import segment, segment_frames
from .api.segmentation import Segmentation
from .api.smooth import smooth
from .api.track import track
from .io.errors import ReadError
from .io.read import read
from .model.image import Image
from .model.settings import Objects, Palette, Regions, Smoothing, Tracking
from .plugin.layers import add_layers

__all__ = [
    "Image",
    "Objects",
    "Palette",
    "ReadError",
    "Regions",
    "Segmentation",
    "Smoothing",
    "Tracking",
    "add_layers",
    "metrics",
    "read",
    "segment",
    "segment_frames",
    "smooth",
    "track",
]
