"""What Run would work on, and how."""

from collections.abc import Callable
from pathlib import Path

from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects, Settings, Tracking
from napari_meanshift.plugin.control.source import Choice, Source
from napari_meanshift.plugin.control.storing import default_folder, goes_to_store
from napari_meanshift.plugin.errors import explain

_NO_IMAGE = "There is no image. Open one, or try File > Open Sample > Mean shift."
_NO_LABELS = "There is no Labels layer. Open one, or make one with Layers > Segment."


class Request:
    """The layers, settings and folder that the user chose, or what is wrong with them.

    Attributes
    ----------
    is_stale
        Whether `source` has yet to be read from `choice`.
    store_folder
        Where Run would write a result that is too large for memory. None if it would fit.

    """

    def __init__(self) -> None:
        self.choice = Choice()
        self.source: Source | None = None
        self.settings: Settings = Objects()
        self.source_fault = self.settings_fault = ""
        self.is_stale = True
        self.chosen_folder: Path | None = None
        self.store_folder: Path | None = None

    @property
    def image(self) -> Image | None:
        """What the source shows."""
        return self.source.image if self.source else None

    def read_settings(self, read: Callable[[], Settings]) -> bool:
        """Take the settings that `read` gives, or raise its complaint. Tell if they are new."""
        try:
            settings = read()
        except ValueError as error:
            self.settings_fault = explain(error)
            raise
        is_new = settings != self.settings or bool(self.settings_fault)
        self.settings, self.settings_fault = settings, ""
        return is_new

    def read_source(self) -> bool:
        """Take a snapshot of the chosen layers, and tell whether they are others than before."""
        self.is_stale, self.source_fault = False, ""
        before, self.source = self.source, None
        try:
            self.source = Source(self.choice) if self.choice.layers else None
        except (ValueError, TypeError) as error:
            self.source_fault = explain(error)
        return self.source is not None and (not before or before.layers != self.source.layers)

    def place_store(self) -> None:
        """Work out `store_folder`."""
        self.store_folder = None
        if self.source is not None and goes_to_store(self.source, self.settings):
            self.store_folder = self.chosen_folder or default_folder(self.source)

    def checked_source(self) -> Source:
        """Return the source, or raise a ValueError that says why there is none."""
        if self.source is None:
            missing = _NO_LABELS if isinstance(self.settings, Tracking) else _NO_IMAGE
            raise ValueError(self.source_fault or missing)
        return self.source

    def checked_settings(self) -> Settings:
        """Return the settings, or raise a ValueError if the last ones were faulty."""
        if self.settings_fault:
            raise ValueError(self.settings_fault)
        return self.settings
