"""Where a result goes that is too large for memory."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QLabel, QLineEdit, QPushButton, QWidget

from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.text import WrappedLabel
from napari_meanshift.plugin.workbench.rows import column, line


class StoreBar(QWidget):
    """Hidden while the result would fit."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._shown: Path | None = None
        note = WrappedLabel()
        note.say("The result would not fit in memory, so Run writes it to an OME-Zarr on disk.")
        self.folder = QLineEdit()
        self.browse_button = QPushButton("\N{HORIZONTAL ELLIPSIS}")
        self.browse_button.setToolTip("Choose the folder.")
        column(note.native, line(QLabel("Folder"), self.folder, self.browse_button), parent=self)
        self.folder.editingFinished.connect(lambda: self._choose(self.folder.text()))
        self.browse_button.clicked.connect(self._browse)

    def display(self) -> None:
        """Show the controller's state, unless that is as it was: the user may be typing."""
        folder = self._controller.request.store_folder
        self.setVisible(folder is not None)
        self.setEnabled(self._controller.job is None)
        if folder is not None and folder != self._shown:
            self._shown = folder
            self.folder.setText(str(folder))
            self.folder.setToolTip(f"{folder}\nEach run gets a store of its own here, which stays.")

    def _choose(self, text: str) -> None:
        if text != str(self._shown):
            self._controller.choose_folder(Path(text.strip()) if text.strip() else None)
            self._shown = None
            self.display()

    def _browse(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Folder for results", self.folder.text()):
            self._choose(path)
