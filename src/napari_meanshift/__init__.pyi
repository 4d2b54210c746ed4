from .api.segment import segment, segment_frames
from .api.segmentation import Segmentation
from .model.image import Image
from .model.settings import Palette
from .plugin.layers import add_layers

__all__ = ["Image", "Palette", "Segmentation", "add_layers", "segment", "segment_frames"]
