"""Remake the screenshots in docs/images from the samples. It needs a display, or xvfb-run."""

import time
from pathlib import Path

import napari
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

import napari_meanshift as ms
from napari_meanshift.cli import showcase
from napari_meanshift.plugin.workbench import open_workbench

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "images"


def settle(viewer: napari.Viewer) -> None:
    """Wait for the workbench, and for the window to be laid out."""
    end = time.monotonic() + 0.5
    while time.monotonic() < end or open_workbench(viewer).busy:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.01)


def shoot(viewer: napari.Viewer, name: str) -> None:
    """Save a picture of the whole window."""
    settle(viewer)
    viewer.reset_view()
    settle(viewer)
    viewer.screenshot(str(FOLDER / name), canvas_only=False, flash=False)
    print(f"Wrote {FOLDER / name}")


if __name__ == "__main__":
    viewer = showcase.open_viewer(showcase.segment_sample())
    viewer.window.resize(1280, 760)
    viewer.dims.set_current_step(0, 36)
    shoot(viewer, "screenshot.png")
    del viewer.layers[1:]
    bench = open_workbench(viewer)
    bench.controller.set_preview(True)
    shoot(viewer, "preview.png")
    viewer.layers.clear()
    viewer.open_sample("napari-meanshift", "astronaut_pan")
    bench.settings = ms.Regions()
    bench.run()
    shoot(viewer, "regions.png")
    viewer.close()
