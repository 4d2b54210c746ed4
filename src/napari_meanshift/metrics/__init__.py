"""How good a segmentation is: against references, and by itself.

Each function takes one 2-D or 3-D label image. `napari_meanshift.evaluate` applies them over time.
"""

from napari_meanshift.metrics.objects import compare_objects
from napari_meanshift.metrics.overlap import Overlap
from napari_meanshift.metrics.references import MEASURES, References, compare
from napari_meanshift.metrics.standalone import describe, describe_frames

__all__ = [
    "MEASURES",
    "Overlap",
    "References",
    "compare",
    "compare_objects",
    "describe",
    "describe_frames",
]
