from . import metrics
from .api.corrections import Corrections
from .api.evaluate import Evaluation, evaluate
from .api.masks import polygon_mask
from .api.segment import segment, segment_frames
from .api.segmentation import Segmentation
from .api.smooth import smooth
from .api.track import track
from .api.tuning.search import Tuning, tune
from .io.errors import ReadError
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
    "add_layers",
    "evaluate",
    "metrics",
    "polygon_mask",
    "read",
    "segment",
    "segment_frames",
    "smooth",
    "track",
    "tune",
]
