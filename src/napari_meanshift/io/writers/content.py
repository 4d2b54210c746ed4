"""What every writer is given."""

from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.io.errors import WriteError
from napari_meanshift.model.image import Image
from napari_meanshift.model.partition import Runs
from napari_meanshift.model.record import FrameRecord
from napari_meanshift.model.settings import Settings

LABEL_DTYPE = np.dtype(np.int32)


class Regions(NamedTuple):
    """What is known of one time point's labels.

    Attributes
    ----------
    runs, ids
        Where the regions are, and their labels, ascending from the background's 0.
    classes
        Each region's class, for methods that have classes.
    class_pixels
        Each pixel's class as ZYX, but only if editing has left a region with several.
    parents
        The mother of each daughter among `ids`.
    record
        What the run found, before any editing. It has a tree only if that still fits the labels.

    """

    runs: Runs
    ids: np.ndarray
    classes: np.ndarray | None
    class_pixels: np.ndarray | None
    parents: Mapping[int, int]
    record: FrameRecord | None


class Moment(NamedTuple):
    """One time point: ZYXC pixels, and their regions if they are labels."""

    time: int
    pixels: np.ndarray
    regions: Regions | None = None

    def labelled(self) -> Regions:
        """Return the regions, in a writer that only takes labels."""
        assert self.regions is not None
        return self.regions


@dataclass(frozen=True)
class Content:
    """Labels or a filtered image, which may not have been computed yet.

    Attributes
    ----------
    image
        The input, whose axes and calibration the output shares.
    settings
        As the user gave them.
    each
        Yields what a function gives for each Moment, in order. The function may run on any thread.
    is_labels, has_intensities
        Whether the pixels are labels, and whether `image` has anything to measure.
    first_frame
        The number that tables give to the first time point.
    longest_gap
        For how many frames an id can be missing and come back, if that is known.
    placement
        Where a napari layer lay: keywords of its transforms and units.
    tallies
        For large labels that exist already: yields each time point's Tally and its daughters'
        mothers, in bounded memory.

    """

    image: Image
    settings: Settings
    each: Callable[[Callable[[Moment], Any]], Generator[Any, None, None]]
    is_labels: bool = True
    has_intensities: bool = True
    first_frame: int = 0
    longest_gap: int | None = None
    placement: Mapping[str, Any] = field(default_factory=dict)
    tallies: Callable[[], Iterator[tuple[Any, Mapping[int, int]]]] | None = None

    @property
    def is_color(self) -> bool:
        """Whether the pixels are red, green, blue and perhaps alpha."""
        return not self.is_labels and self.image.is_color

    @property
    def dtype(self) -> np.dtype[Any]:
        """The pixels' type. Colour keeps its own, which is what tells a viewer where white is."""
        if self.is_labels:
            return LABEL_DTYPE
        own = np.dtype(self.image.data.dtype).newbyteorder("=")
        return own if self.is_color and own.kind in "iu" else np.dtype(np.float32)

    def axes_in(self, order: str) -> str:
        """Return the pixels' axes in a format's order."""
        own = self.image.label_axes if self.is_labels else self.image.axes
        return "".join(axis for axis in order if axis in own)


def laid_out(pixels: np.ndarray, axes: str) -> np.ndarray:
    """View a ZYXC time point with `axes`, less T."""
    kept = [axis for axis in "ZYXC" if axis in axes]
    view = pixels[tuple(slice(None) if axis in axes else 0 for axis in "ZYXC")]
    return view.transpose([kept.index(axis) for axis in axes if axis != "T"])


def check_ids(highest: int, dtype: Any, holder: str, advice: str) -> None:
    """Refuse an id that would wrap."""
    if highest > (limit := np.iinfo(dtype).max):
        raise WriteError(
            f"The id {highest:,} does not fit {holder}, which ends at {limit:,}. {advice}"
        )
