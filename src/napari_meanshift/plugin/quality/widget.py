"""Measures a Labels layer, and tunes settings to a painted example."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, PushButton, Widget
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QDockWidget, QFileDialog, QMainWindow

from napari_meanshift.api.evaluate import Evaluation, evaluate
from napari_meanshift.api.tuning.search import Tuning, tune
from napari_meanshift.io.atomic import replacing
from napari_meanshift.model.excerpts import select_frames
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects, Palette, Regions
from napari_meanshift.plugin.errors import explain
from napari_meanshift.plugin.layers import result_of, unwrapped
from napari_meanshift.plugin.placement import show_index
from napari_meanshift.plugin.polling import JobControls
from napari_meanshift.plugin.quality.choices import Choices
from napari_meanshift.plugin.quality.report import Report
from napari_meanshift.plugin.style import MIN_WIDTH
from napari_meanshift.plugin.workbench import Workbench, open_workbench

_METHODS = [("Cells and nuclei", Objects), ("Regions", Regions), ("Dominant colours", Palette)]

Task = tuple[Callable[..., Any], Callable[[Any], str]]


class QualityWidget(Container[Widget]):
    """Score labels over time, against a reference or by themselves, and tune a method to it."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        self._viewer = unwrapped(napari_viewer)
        self._timeline: tuple[Labels, int, int] | None = None  # a layer, its T axis and first frame
        self.choices = Choices(self._viewer)
        self.method = ComboBox(label="Method", choices=_METHODS, tooltip="The method to tune.")
        self.measure_button = PushButton(text="Measure")
        self.tune_button = PushButton(
            text="Tune", tooltip="Find the settings that best reproduce the reference."
        )
        self.save_button = PushButton(text="Save table\N{HORIZONTAL ELLIPSIS}", enabled=False)
        self.report = Report(self._go_to)
        form: Container[Widget] = Container()
        form.extend([*self.choices.controls, self.method])
        buttons: Container[Widget] = Container(
            widgets=[self.measure_button, self.tune_button, self.save_button], layout="horizontal"
        )
        form.margins = buttons.margins = (0, 0, 0, 0)
        super().__init__(widgets=[form, buttons], labels=False)
        self.job = JobControls(self.native, self._enable)
        buttons.insert(2, self.job.cancel_button)
        self.extend([self.job.bar, self.job.status])
        self.native.layout().addWidget(self.report, 1)
        self.min_width = MIN_WIDTH
        self.job.status.say("")

        self.measure_button.changed.connect(lambda: self._start(self._measuring))
        self.tune_button.changed.connect(lambda: self._start(self._tuning))
        self.save_button.changed.connect(self._save)
        self.native_parent_changed.connect(self.job.cancel)  # napari closes a dock by unparenting

    def reset_choices(self, *_: Any) -> None:
        """List the layers anew. napari calls this whenever they change."""
        self.choices.refresh()

    def _measuring(self) -> Task:
        choices = self.choices
        if (labels := choices.read_labels(choices.labels)) is None:
            raise ValueError("Choose the Labels to measure. Layers > Segment makes some.")
        reference, layer = choices.read_labels(choices.reference), choices.labels.value
        image, sparse = choices.read_image(), choices.sparse.value
        first = result.first_frame if (result := result_of(layer)) else 0
        if result:  # its run may have covered only some of the frames
            frames = range(first, first + labels.size("T"))
            image, reference = (_within(frames, each) for each in (image, reference))

        def present(evaluation: Evaluation) -> str:
            evaluation.table["frame"] += first
            self._timeline = (layer, labels.axes.index("T"), first) if "T" in labels.axes else None
            self.report.present(evaluation)
            return (
                f"Measured {len(evaluation.table)} of {labels.size('T')} frame(s) of {layer.name}."
            )

        return partial(evaluate, labels, reference, image=image, sparse=sparse), present

    def _tuning(self) -> Task:
        image, example = self.choices.read_image(), self.choices.read_labels(self.choices.reference)
        if image is None or example is None:
            raise ValueError(
                "Tuning needs an Image and a Reference. Paint a few objects in a new Labels layer."
            )
        shown, kind = self._workbench().settings, self.method.value

        def present(tuning: Tuning) -> str:
            workbench = self._workbench()
            workbench.settings = tuning.settings
            if image.layer in workbench.inputs.image.choices:
                workbench.inputs.image.value, workbench.inputs.axes.value = image.layer, image.axes
            return f"{tuning} The Workbench has these settings."

        start = shown if type(shown) is kind else kind()
        return partial(tune, image, example, start, sparse=self.choices.sparse.value), present

    def _workbench(self) -> Workbench:
        """Open the workbench in a tab behind this widget. One above the other, neither fits."""
        workbench = open_workbench(self._viewer)
        own, other = self.native.parentWidget(), workbench.parentWidget()
        if isinstance(own, QDockWidget) and isinstance(other, QDockWidget):
            window = own.parentWidget()
            if isinstance(window, QMainWindow) and not (own.isFloating() or other.isFloating()):
                window.tabifyDockWidget(own, other)
                own.raise_()
        return workbench

    def _start(self, prepare: Callable[[], Task]) -> None:
        try:
            self.job.start(*prepare())
        except (ValueError, TypeError) as error:
            self.job.status.say(explain(error), is_error=True)

    def _enable(self) -> None:
        self.measure_button.enabled = self.tune_button.enabled = not self.job.running
        self.save_button.enabled = self.report.evaluation is not None

    def _save(self) -> None:
        assert self.report.evaluation is not None
        if path := QFileDialog.getSaveFileName(self.native, "Save", "quality.csv", "*.csv")[0]:
            try:
                with replacing(Path(path)) as draft:
                    self.report.evaluation.table.to_csv(draft, index=False)
            except OSError as error:
                self.job.status.say(f"Cannot write {path}: {error.strerror}.", is_error=True)
            else:
                self.job.status.say(f"Saved {path}")

    def _go_to(self, frame: int) -> None:
        if self._timeline is not None and self._timeline[0] in self._viewer.layers:
            layer, axis, first = self._timeline
            show_index(self._viewer.dims, layer, axis, frame - first)


def _within(frames: range, image: Image | None) -> Image | None:
    if image is None or image.size("T") <= len(frames):
        return image
    return select_frames(image, None, frames)[0]
