"""The dock widget. It passes what the user does to a controller, and shows that one's state."""

from contextlib import suppress
from typing import Any

from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import (  # type: ignore[attr-defined]
    QFrame,
    QOpenGLWidget,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from napari_meanshift.io.settings_file import SavedSettings
from napari_meanshift.model.settings import Objects, Palette, Regions, Settings, Smoothing, Tracking
from napari_meanshift.plugin.control.controller import Controller
from napari_meanshift.plugin.inputs import Inputs, suggest_axes
from napari_meanshift.plugin.layers import unwrapped
from napari_meanshift.plugin.polling import POLL_MILLISECONDS, Poller
from napari_meanshift.plugin.style import MIN_WIDTH
from napari_meanshift.plugin.workbench.pages import Page, page_for
from napari_meanshift.plugin.workbench.result_bar import ResultBar
from napari_meanshift.plugin.workbench.reuse_menu import ReuseButton
from napari_meanshift.plugin.workbench.rows import Fold, Rows, column
from napari_meanshift.plugin.workbench.run_bar import RunBar
from napari_meanshift.plugin.workbench.store_bar import StoreBar

# The name that the Plugins menu gives this dock, so that it finds it and opens no second one.
DOCK_NAME = "Workbench (Mean shift)"
METHODS: dict[str, type[Settings]] = {
    "Cells and nuclei": Objects,
    "Regions": Regions,
    "Dominant colours": Palette,
    "A smoother image": Smoothing,
    "Tracks of given labels": Tracking,
}
_PREVIEW_POLL = 4  # milliseconds


class Workbench(QScrollArea):
    """Preview, run and correct any method, and take its settings elsewhere."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        viewer = unwrapped(napari_viewer)
        self._poller = Poller(self, self._poll)
        self._pages: dict[type[Settings], Page] = {}
        self._described: tuple[object, ...] = ()
        self._is_closed = False
        self._canvas: QOpenGLWidget | None = None
        viewer.layers.events.removing.connect(self._make_canvas_current)
        self.controller = controller = Controller(viewer, self._wake)
        self.method = ComboBox(
            label="Find", choices=list(METHODS.items()), tooltip="What to get from the layer."
        )
        self.inputs = inputs = Inputs(viewer)
        self.reuse_button = ReuseButton(controller, self._apply)
        self.run_bar = RunBar(controller, self.reuse_button)
        self.store_bar = StoreBar(controller)
        self.result_bar = ResultBar(controller, viewer)
        self._main_rows = Rows([self.method, inputs.image, inputs.axes])
        self._more_rows = Rows([inputs.channels, inputs.mask, inputs.frames])
        self.more_inputs = Fold("", self._more_rows)
        self._page_holder = column()
        self._lay_out()

        self.method.changed.connect(self._on_method, max_args=0)
        inputs.on_change(self._on_inputs)
        self.destroyed.connect(lambda: controller.abandon())
        self._on_method()
        self._on_inputs()
        self._display()

    @property
    def page(self) -> Page:
        """The form of the chosen method. It keeps its values while another is on show."""
        if (model := self.method.value) not in self._pages:
            self._pages[model] = page_for(model, self._on_form)
            if (layout := self._page_holder.layout()) is not None:
                layout.addWidget(self._pages[model])
        return self._pages[model]

    @property
    def settings(self) -> Settings:
        """The settings on show. Setting them chooses their method too."""
        return self.page.form.read()

    @settings.setter
    def settings(self, settings: Settings) -> None:
        if type(settings) not in METHODS.values():
            raise TypeError(f"settings must be such as ms.Objects(), not {settings!r}.")
        self.method.value = type(settings)
        self.page.write(settings)

    @property
    def busy(self) -> bool:
        """Whether a preview, a run or anything else is under way."""
        return self.controller.busy

    def run(self) -> None:
        """Press Run."""
        self.controller.run()

    def reset_choices(self, *_: Any) -> None:
        """List the layers anew. napari calls this whenever they change."""
        if not self._is_closed:
            self.inputs.refresh()

    def sizeHint(self) -> QSize:  # noqa: N802
        """Ask for no more width than is needed."""
        return QSize(MIN_WIDTH, super().sizeHint().height())

    def event(self, event: QEvent | None) -> bool:
        """Notice the closing of the dock, which napari does by taking the widget out of it."""
        if event is not None and event.type() == QEvent.Type.ParentChange:
            self._set_closed(self.parentWidget() is None)
        return bool(super().event(event))

    def showEvent(self, event: QShowEvent | None) -> None:  # noqa: N802
        """Find the canvas, now that the dock is in a window."""
        if self._canvas is None and (window := self.window()) is not None:
            self._canvas = window.findChild(QOpenGLWidget)
        super().showEvent(event)

    def _make_canvas_current(self) -> None:
        # On removing a layer, napari sends pending OpenGL commands to whichever context is
        # current. If that is not the canvas's, they are lost, and the next draw can crash.
        if self._canvas is not None:
            with suppress(RuntimeError):  # Qt has deleted it
                self._canvas.makeCurrent()

    def _lay_out(self) -> None:
        layout = QVBoxLayout(content := QWidget())
        layout.setContentsMargins(6, 4, 6, 4)
        top = column(self._main_rows, self.inputs.hint.native, self.more_inputs)
        for part in (top, self._page_holder, self.store_bar, self.run_bar, self.result_bar):
            layout.addWidget(part)
        layout.addStretch(1)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(MIN_WIDTH)

    def _set_closed(self, is_closed: bool) -> None:
        if is_closed == self._is_closed:
            return
        self._is_closed = is_closed
        if is_closed:
            self.controller.close()
            self.result_bar.listen(False)
            self._poller.stop()
        else:
            self.controller.open()
            self.inputs.refresh()

    def _apply(self, saved: SavedSettings) -> None:
        self.settings = saved.settings
        if saved.axes and not saved.is_from_result:
            self.inputs.axes.value = saved.axes

    def _on_method(self) -> None:
        shown = self.page
        for page in self._pages.values():
            page.setVisible(page is shown)
        if (kind := Labels if self.method.value is Tracking else ImageLayer) != self.inputs.kind:
            self.inputs.take(kind)
        self._on_form()

    def _on_form(self) -> None:
        self.controller.configure(self.page.form.read)

    def _on_inputs(self) -> None:
        inputs, choice = self.inputs, self.inputs.choice()
        # A picture needs no axes, unless they have come to be wrong.
        is_plain = all(x.ndim == 2 and choice.axes == suggest_axes(x)[0] for x in choice.layers)
        self._main_rows.set_shown(inputs.axes, not is_plain)
        inputs.hint.say(inputs.hint.value)
        self._more_rows.set_shown(inputs.channels, bool(inputs.channels.choices))
        self._more_rows.set_shown(inputs.frames, inputs.has_frames)
        self.more_inputs.set_title(choice.summary or "Mask, frames and channels")
        self.controller.choose(choice)

    def _wake(self) -> None:
        if not self._is_closed:
            self._poller.wake()

    def _poll(self) -> int | None:
        controller = self.controller
        controller.poll()
        self._display()
        if not controller.busy:
            return None
        return _PREVIEW_POLL if controller.job is None else POLL_MILLISECONDS

    def _display(self) -> None:
        self.store_bar.display()
        self.run_bar.display()
        self.result_bar.display()
        controller, page = self.controller, self.page
        state = page, controller.request.settings, controller.request.source, controller.automatic
        if state != self._described:
            self._described = state
            page.describe(controller.automatic, controller.request.image)


def open_workbench(viewer: Any) -> Workbench:
    """Return a ``napari.Viewer``'s workbench, which is opened or brought to the front.

    Examples
    --------
    >>> open_workbench(viewer).settings = ms.Objects(diameter="12 um")  # doctest: +SKIP

    """
    window = unwrapped(viewer).window
    for widget in window.dock_widgets.values():
        if isinstance(widget, Workbench) and (dock := widget.parentWidget()) is not None:
            dock.show()
            dock.raise_()
            return widget
    widget = Workbench(viewer)
    window.add_dock_widget(widget, name=DOCK_NAME)
    return widget
