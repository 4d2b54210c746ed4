from . import metrics
from .api.corrections import Corrections
from .api.evaluate import Evaluation, evaluate
from .api.load import load
from .api.masks import polygon_mask
from .api.segment import segment, segment_frames
from .api.segmentation import Segmentation
from .api.smooth import smooth
from .api.track import track
from .api.tuning.search import Tuning, tune
from .io.errors import ReadError, WriteError
from .io.read import read
from .model.image import Image
from .model.settings import Objects, Palette, Regions, Smoothing, Tracking
from .plugin.layers import add_layers

__all__ = [
    "Corrections",
    "Evaluation",
    "Image",
    "Objects",
    "Palette",
    "ReadError",
    "Regions",
    "Segmentation",
    "Smoothing",
    "Tracking",
    "Tuning",
    "WriteError",
    "add_layers",
    "evaluate",
    "load",
    "metrics",
    "polygon_mask",
    "read",
    "segment",
    "segment_frames",
    "smooth",
    "track",
    "tune",
]
