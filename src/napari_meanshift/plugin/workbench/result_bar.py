"""A result's summary and plot, and the tools that correct it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from qtpy.QtWidgets import QCheckBox, QPushButton, QWidget

from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.control.correcting import Tool
from napari_meanshift.plugin.plot import TimePlot
from napari_meanshift.plugin.text import WrappedLabel
from napari_meanshift.plugin.workbench.rows import column, line

_TOOLTIPS: dict[Tool, str] = {
    "merge": "Make two objects one: click each.",
    "split": "Make one object two: click in each of its parts.",
    "delete": "Remove an object: click it.",
    "join": "Make two tracks one: click an object in one frame, and then in another.",
}
_CLICK_PIXELS = 4  # a mouse that moves farther is panning


class ResultBar(QWidget):
    """Hidden until there is a result."""

    def __init__(self, controller: Controller, viewer: ViewerModel) -> None:
        super().__init__()
        self._controller, self._viewer = controller, viewer
        self.summary, self.prompt = WrappedLabel(), WrappedLabel()
        font = self.summary.native.font()
        font.setBold(True)
        self.summary.native.setFont(font)
        self.plot = TimePlot()
        self.plot.frame_chosen.connect(controller.inspecting.go_to)
        self.tools = {tool: QPushButton(tool.capitalize()) for tool in _TOOLTIPS}
        for tool, button in self.tools.items():
            button.setCheckable(True)
            button.setToolTip(_TOOLTIPS[tool])
            button.clicked.connect(partial(self._choose, tool))
        self.undo_button = QPushButton("Undo")
        self.undo_button.setToolTip("Take back the last merge, split, deletion or join.")
        self.undo_button.clicked.connect(self._undo)
        self.onward_box = QCheckBox("Also in all later frames")
        self.onward_box.setToolTip("Merge, split or delete from here on, not only in this frame.")
        self.onward_box.toggled.connect(partial(setattr, controller.correcting, "onward"))
        buttons = line(*self.tools.values(), self.undo_button)
        parts = self.summary.native, self.plot, buttons, self.onward_box, self.prompt.native
        column(*parts, parent=self)

    def display(self) -> None:
        """Show the controller's state."""
        inspecting, correcting = self._controller.inspecting, self._controller.correcting
        overview, result = inspecting.overview, inspecting.result
        self.setVisible(result is not None)
        self.listen(correcting.tool is not None)
        if result is None or inspecting.layer is None:
            return
        if overview is not None:
            self.summary.say(overview.summary)
            self.summary.tooltip = f'Of the layer "{inspecting.layer.name}".'
            self.plot.display(overview.curves, inspecting.frame)
        for tool, button in self.tools.items():
            button.setChecked(tool == correcting.tool)
        for control in (*self.tools.values(), self.onward_box):
            control.setEnabled(not correcting.obstacle)
        for control in (self.tools["join"], self.onward_box):
            control.setVisible(result.image.size("T") > 1)
        self.undo_button.setEnabled(correcting.can_undo)
        self.prompt.say(correcting.prompt)

    def listen(self, wanted: bool) -> None:
        """Take clicks on the canvas, or leave them alone."""
        callbacks = self._viewer.mouse_drag_callbacks
        if wanted != (self._on_mouse in callbacks):
            (callbacks.append if wanted else callbacks.remove)(self._on_mouse)

    def _choose(self, tool: Tool, is_checked: bool = False) -> None:
        self._controller.choose_tool(tool if is_checked else None)
        self.display()

    def _undo(self) -> None:
        with self._controller.reporting():
            self._controller.correcting.undo()

    def _on_mouse(self, _: ViewerModel, event: Any) -> Iterator[None]:
        pressed, world = np.array(event.pos), event.position
        is_click = event.button == 1
        yield
        while event.type == "mouse_move":
            is_click &= np.hypot(*(event.pos - pressed)) <= _CLICK_PIXELS
            yield
        if is_click:
            self._controller.click(world)
