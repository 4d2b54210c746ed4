"""The labelled frames that settings are tried on, and how a trial is scored."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from skimage.measure import label

from napari_meanshift.api.annotations import Annotation, mask_at, volume_at
from napari_meanshift.api.automatic import values_used
from napari_meanshift.api.measurements import measure_geometry
from napari_meanshift.api.segment import segment
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.api.tallies import LabelFrame
from napari_meanshift.metrics import Overlap
from napari_meanshift.metrics.inputs import renumber
from napari_meanshift.model.axes import SPATIAL
from napari_meanshift.model.excerpts import select_frames
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.settings import Objects, Settings


class Clip(NamedTuple):
    """A few frames in memory, with their mask."""

    image: Image
    mask: Any

    @classmethod
    def up_to(cls, time: int, lead_in: int, image: Image, mask: Any) -> "Clip":
        """Load a frame, and `lead_in` frames before it."""
        frames = range(max(time - lead_in, 0), time + 1)
        part, mask = select_frames(image, mask, frames)
        return cls(replace(part, data=np.asanyarray(part.data)), mask)

    def run(
        self, settings: Settings, workers: int | None, tick: Callable[[], object]
    ) -> Segmentation:
        """Segment the frames."""
        return segment(
            self.image, settings, mask=self.mask, workers=workers, progress=lambda *_: tick()
        )


class Outcome(NamedTuple):
    """A trial's score, the regions that it found in each frame, and its automatic settings."""

    score: float
    regions: float
    resolved: dict[str, Any]


class Example:
    """Up to `max_frames` labelled frames, evenly chosen. Each connected piece is one object."""

    def __init__(
        self, source: Any, image: Image, mask: Any, *, sparse: bool, max_frames: int, lead_in: int
    ) -> None:
        annotation = Annotation(source, image, "example")
        self._image, self._mask, self._sparse = image, mask, sparse

        def painted(time: int) -> np.ndarray | None:
            if (volume := annotation.at(time)) is None:
                return None
            volume = volume if mask is None else volume * mask_at(mask, image, time)
            return volume if volume.any() else None

        times = [time for time in range(image.size("T")) if painted(time) is not None]
        if not times:
            raise ValueError("The example is blank wherever it counts. Paint a few objects in it.")
        picks = np.linspace(0, len(times) - 1, min(max_frames, len(times))).round().astype(int)
        self.frames = tuple(times[pick] for pick in picks)
        self._pieces = [_pieces(np.asarray(painted(time)), sparse) for time in self.frames]
        self._clips = [Clip.up_to(time, lead_in, image, mask) for time in self.frames]

    def diameter(self) -> float:
        """Give the median width of the painted objects, in pixels along X."""
        sides = dict(zip(SPATIAL, self._image.voxel_shape, strict=True))
        grid = Image(self._pieces[0][0], SPATIAL, sides)
        frames = (LabelFrame(0, *Runs.of(objects)) for objects, _ in self._pieces)
        widths = [measure_geometry(frame, grid)["diameter"] for frame in frames]
        return float(np.median(np.concatenate(widths)))

    def attempt(
        self, settings: Settings, workers: int | None, tick: Callable[[], object]
    ) -> Outcome:
        """Segment each labelled frame after its lead-in, and score them together."""
        earned = possible = regions = 0.0
        for clip, (objects, partition) in zip(self._clips, self._pieces, strict=True):
            result = clip.run(settings, workers, tick)
            found = volume_at(result.labels, result.axes, -1)
            valid = mask_at(clip.mask, clip.image, -1)
            of_objects = isinstance(settings, Objects)
            overlap = Overlap.of(found, objects if of_objects else partition, valid)
            ious, spurious = _best_ious(overlap)
            weights = np.sign(overlap.segment_sizes) if of_objects else overlap.segment_sizes
            earned += ious[1:] @ weights[1:]
            possible += weights[1:].sum() + (spurious if of_objects and not self._sparse else 0)
            regions += np.count_nonzero(overlap.region_sizes[1:])
        return Outcome(float(earned / possible), regions / len(self._clips), values_used(result))


def _pieces(volume: np.ndarray, sparse: bool) -> tuple[np.ndarray, np.ndarray]:
    """Label the painted pieces, and again with those of the background unless it is sparse."""
    numbers = renumber(volume).numbers.reshape(volume.shape)
    objects = label(numbers)
    return objects, objects if sparse else label(numbers + 1)


def _best_ious(overlap: Overlap) -> tuple[np.ndarray, int]:
    """Give each piece's best IoU with a region other than 0, and count those best for none."""
    real = (overlap.regions != 0) & (overlap.segments != 0)
    regions, segments, ious = overlap.regions[real], overlap.segments[real], overlap.ious()[real]
    best = np.zeros(len(overlap.segment_sizes))
    np.maximum.at(best, segments, ious)
    used = np.unique(regions[ious == best[segments]])
    return best, int(np.count_nonzero(overlap.region_sizes[1:])) - len(used)
