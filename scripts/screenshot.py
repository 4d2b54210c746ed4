"""Remake docs/images/screenshot.png from the demo. It needs a display, or xvfb-run."""

from pathlib import Path

from qtpy.QtTest import QTest

from napari_meanshift.cli import showcase

TARGET = Path(__file__).resolve().parent.parent / "docs" / "images" / "screenshot.png"

if __name__ == "__main__":
    viewer = showcase.open_viewer(showcase.segment_sample())
    viewer.window.resize(1280, 760)
    QTest.qWait(500)  # the canvas must have its new size before the view is fitted to it
    viewer.reset_view()
    viewer.screenshot(str(TARGET), canvas_only=False, flash=False)
    viewer.close()
    print(f"Wrote {TARGET}")
