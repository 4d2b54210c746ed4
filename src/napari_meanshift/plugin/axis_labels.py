"""What a layer's axis labels say about its axes, and what is assumed where they say nothing."""

from collections.abc import Sequence

from napari_meanshift.model.axes import axes_from_names

GUESSES = {2: "YX", 3: "TYX", 4: "TZYX", 5: "TZCYX"}
LEGEND = "T is time, Z depth, C channels."


def labelled_axes(labels: Sequence[str]) -> str | None:
    """Return the axes that labels name. The last two need no name."""
    return axes_from_names(labels) or axes_from_names([*labels[:-2], "y", "x"])
