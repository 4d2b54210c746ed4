"""A label for whole sentences."""

from typing import Any

from magicgui.widgets import Label
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy


class WrappedLabel(Label):
    """Selectable plain text that wraps, where magicgui's own label would widen the dock."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Minimum)
        self.native.setWordWrap(True)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
