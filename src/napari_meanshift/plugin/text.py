"""A label for whole sentences."""

from typing import Any

from magicgui.widgets import Label
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy

from napari_meanshift.plugin.style import ERROR_STYLE


class WrappedLabel(Label):
    """Selectable plain text that wraps, where magicgui's own label would widen the dock."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Minimum)
        self.native.setWordWrap(True)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def say(self, sentence: str, *, is_error: bool = False) -> None:
        """Show a sentence, in red if it is an error. An empty label takes no room."""
        if sentence != self.value:
            self.value = sentence
        if (style := ERROR_STYLE if is_error else "") != self.native.styleSheet():
            self.native.setStyleSheet(style)
        self.native.setVisible(bool(sentence))
