"""Layouts that the parts of the workbench share."""

from collections.abc import Iterable

from magicgui.widgets import CheckBox, ComboBox, Widget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

_TITLE_WIDTH = 128
_SPACING = 4


class Rows(QWidget):
    """Controls, each between its title and its unit. Titles line up across all Rows."""

    def __init__(self, controls: Iterable[Widget]) -> None:
        super().__init__()
        self._rows: dict[Widget, tuple[QLabel, QLabel]] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(_SPACING)
        grid.setColumnStretch(1, 1)
        grid.setColumnMinimumWidth(0, _TITLE_WIDTH)
        for row, control in enumerate(controls):
            title, unit = self._rows[control] = QLabel(control.label), QLabel()
            title.setToolTip(control.tooltip)
            if isinstance(control, CheckBox):
                control.text = ""
            elif isinstance(control, ComboBox):  # so that a long name does not widen the dock
                policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
                control.native.setSizeAdjustPolicy(policy)
            grid.addWidget(title, row, 0)
            grid.addWidget(line(control.native, unit), row, 1)
            unit.hide()

    def set_unit(self, control: Widget, unit: str) -> None:
        """Show a unit after a control, if that is in these rows."""
        if control in self._rows:
            self._rows[control][1].setText(unit)
            self._rows[control][1].setVisible(bool(unit))

    def set_shown(self, control: Widget, is_shown: bool) -> None:
        """Show or hide a whole row."""
        self._rows[control][0].setVisible(is_shown)
        control.native.parentWidget().setVisible(is_shown)


class Fold(QWidget):
    """A heading that shows or hides its content."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self._title, self._content = title, content
        self.button = QToolButton()
        self.button.setCheckable(True)
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        self.button.setStyleSheet("background: transparent; border: none; font-weight: bold")
        self.button.toggled.connect(self._show)
        column(self.button, content, parent=self)
        self._show()

    def set_title(self, title: str) -> None:
        """Change the heading."""
        self._title = title
        self._show()

    def _show(self) -> None:
        is_open = self.button.isChecked()
        self.button.setText(f"{'▾' if is_open else '▸'} {self._title}")
        self._content.setVisible(is_open)


def line(*widgets: QWidget) -> QWidget:
    """Put widgets side by side."""
    return _filled(QHBoxLayout(holder := QWidget()), holder, widgets)


def column(*widgets: QWidget, parent: QWidget | None = None) -> QWidget:
    """Put widgets one below the other."""
    holder = QWidget() if parent is None else parent
    holder.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
    return _filled(QVBoxLayout(holder), holder, widgets)


def _filled(
    layout: QHBoxLayout | QVBoxLayout, holder: QWidget, widgets: Iterable[QWidget]
) -> QWidget:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(_SPACING)
    for widget in widgets:
        layout.addWidget(widget)
    return holder
