"""The entries of the Layers menu. Each opens the workbench on its method."""

import napari

from napari_meanshift.model.settings import Objects, Palette, Regions, Settings, Smoothing, Tracking
from napari_meanshift.plugin.workbench.widget import open_workbench


def find_objects() -> None:
    """Open it on cells and nuclei."""
    _open_on(Objects)


def find_regions() -> None:
    """Open it on regions."""
    _open_on(Regions)


def find_colors() -> None:
    """Open it on dominant colours."""
    _open_on(Palette)


def smooth() -> None:
    """Open it on the filter."""
    _open_on(Smoothing)


def track() -> None:
    """Open it on linking."""
    _open_on(Tracking)


def _open_on(method: type[Settings]) -> None:
    workbench = open_workbench(napari.current_viewer())
    workbench.method.value = method
    workbench.inputs.take(workbench.inputs.kind)
