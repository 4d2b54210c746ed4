from . import metrics
from .api.batch import run_batch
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
from .io.settings_file import load_settings, save_settings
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
    "load_settings",
    "metrics",
    "polygon_mask",
    "read",
    "run_batch",
    "save_settings",
    "segment",
    "segment_frames",
    "smooth",
    "track",
    "tune",
]
