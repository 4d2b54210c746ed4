"""The menu that takes settings elsewhere."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QApplication, QFileDialog, QMenu, QPushButton

from napari_meanshift.io.settings_file import SavedSettings, load_settings, save_settings
from napari_meanshift.plugin.control.controller import Controller

_JSON = "Settings (*.json)"


class ReuseButton(QPushButton):
    """Copies, saves and loads settings, and runs them on a folder. `apply` shows loaded ones."""

    def __init__(self, controller: Controller, apply: Callable[[SavedSettings], object]) -> None:
        super().__init__("Reuse")
        self._controller, self._apply = controller, apply
        self.setToolTip("Take these settings to a script, a command, a file or a folder.")
        self.entries = QMenu(self)
        for title, action in {
            "Copy as Python": self._copy_script,
            "Copy as command": self._copy_command,
            "Save settings\N{HORIZONTAL ELLIPSIS}": self._save,
            "Load settings\N{HORIZONTAL ELLIPSIS}": self._load,
            "Run on every file in a folder\N{HORIZONTAL ELLIPSIS}": self._run_folder,
        }.items():
            self.entries.addAction(title, self._reporting(action))
        self.setMenu(self.entries)

    def _reporting(self, action: Callable[[], None]) -> Callable[[], None]:
        def report() -> None:
            with self._controller.reporting():
                action()

        return report

    def _copy_script(self) -> None:
        controller = self._controller
        source, settings = controller.checked_source(), controller.request.checked_settings()
        controller.reusing.copy_script(source, settings, _to_clipboard)

    def _copy_command(self) -> None:
        controller = self._controller
        source, settings = controller.checked_source(), controller.request.checked_settings()
        controller.reusing.copy_command(source, settings, _to_clipboard)

    def _save(self) -> None:
        settings = self._controller.request.checked_settings()
        if path := QFileDialog.getSaveFileName(self, "Save settings", "settings.json", _JSON)[0]:
            save_settings(path, settings)
            self._controller.say(f"Saved {path}.")

    def _load(self) -> None:
        kinds = "Settings or a result (*.json *.meanshift.tif)"
        if path := QFileDialog.getOpenFileName(self, "Load settings", "", kinds)[0]:
            self._apply(load_settings(path))
            self._controller.say(f"Loaded {Path(path).name}.")

    def _run_folder(self) -> None:
        controller = self._controller
        settings = controller.request.checked_settings()
        if controller.job is not None:
            raise ValueError("Something is running. Wait for it, or cancel it.")
        if folder := QFileDialog.getExistingDirectory(self, "Run on every file in a folder"):
            controller.reusing.run_folder(Path(folder), controller.request.source, settings)
            controller.say("")


def _to_clipboard(text: str) -> None:
    if clipboard := QApplication.clipboard():
        clipboard.setText(text)
