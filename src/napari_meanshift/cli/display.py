"""Whether a window can be opened. Qt cannot be asked: without a display it aborts the process."""

import os
import sys


def has_display() -> bool:
    """Return whether there is a screen with OpenGL for napari."""
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return False
    has_server = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return has_server or sys.platform in ("darwin", "win32")
