"""The settings of one method: a few in view, and the rest under Advanced."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from magicgui.widgets import Slider, Widget
from qtpy.QtWidgets import QWidget

from napari_meanshift.methods.regions.hierarchy import DEFAULT_THRESHOLD
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Regions, Settings
from napari_meanshift.plugin.form import SettingsForm
from napari_meanshift.plugin.workbench.rows import Fold, Rows, column

_DETAIL_STEPS = 100
_STEPS_PER_OCTAVE = 20  # of the merge cost


class Page(QWidget):
    """A form, laid out. `on_change` is called when the user changes it."""

    def __init__(self, model: type[Settings], on_change: Callable[[], object]) -> None:
        super().__init__()
        self._on_change = on_change
        self.form = SettingsForm(model)
        self.form.on_change(self._changed)
        controls = self.form.controls
        main = Rows([*self._own_controls(), *(controls[name] for name in model.main_fields)])
        rest = [control for name, control in controls.items() if name not in model.main_fields]
        self._rows = main, Rows(rest)
        self.advanced = Fold("Advanced", self._rows[1])
        column(main, self.advanced, parent=self)
        self.advanced.setVisible(bool(rest))

    def write(self, settings: Settings) -> None:
        """Show settings."""
        self.form.write(**dict(settings))
        self._changed()

    def describe(self, automatic: Mapping[str, Any], image: Image | None) -> None:
        """Show the units, and what the automatic settings came to, for an image."""
        self.form.show_automatic(automatic, image)
        for name, control in self.form.controls.items():
            for rows in self._rows:
                rows.set_unit(control, self.form.unit(name, image))

    def _own_controls(self) -> list[Widget]:
        return []

    def _changed(self) -> None:
        self._on_change()


class RegionsPage(Page):
    """Adds the Detail slider, which stands for the hierarchy's threshold."""

    def _own_controls(self) -> list[Widget]:
        self.detail = Slider(
            label="Detail",
            min=-_DETAIL_STEPS,
            max=_DETAIL_STEPS,
            value=0,
            readout=False,
            tooltip="Left for a few large regions, right for many small ones. After a run, it "
            "changes the result at once.",
        )
        self.detail.changed.connect(self._slide)
        return [self.detail]

    def _slide(self, position: int) -> None:
        threshold = DEFAULT_THRESHOLD * 2 ** (-position / _STEPS_PER_OCTAVE)
        self.form.write(threshold=float(f"{threshold:.3g}") if position else None, n_regions=None)
        self._on_change()

    def _changed(self) -> None:
        self._on_change()
        try:
            settings = self.form.read()
        except ValueError:
            return
        assert isinstance(settings, Regions)
        octaves = math.log2(DEFAULT_THRESHOLD / (settings.threshold or DEFAULT_THRESHOLD))
        position = round(octaves * _STEPS_PER_OCTAVE)
        self.detail.enabled = settings.grouping == "hierarchy"
        with self.detail.changed.blocked():
            self.detail.value = min(max(position, -_DETAIL_STEPS), _DETAIL_STEPS)


def page_for(model: type[Settings], on_change: Callable[[], object]) -> Page:
    """Make the page of a method."""
    return (RegionsPage if model is Regions else Page)(model, on_change)
