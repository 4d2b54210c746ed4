"""The one dock widget that serves all methods."""

from napari_meanshift.plugin.workbench.widget import Workbench, open_workbench

__all__ = ["Workbench", "open_workbench"]
