"""A small plot of values over time. matplotlib would hold up the GUI while it loads."""

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

from napari_meanshift.plugin.control.overview import Curves

_HEIGHT = 104
_LINE = QColor("#3d9be9")  # legible in both themes
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight


class TimePlot(QWidget):
    """Draws curves and a cursor, and tells which frame is clicked or dragged over."""

    frame_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(_HEIGHT)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to go to a frame.")
        self.curves: Curves | None = None
        self._frame = 0

    def display(self, curves: Curves | None, frame: int) -> None:
        """Show curves with the cursor at a frame. With none over time, the plot is hidden."""
        curves = curves if curves is not None and curves.values.shape[1] > 1 else None
        self.setVisible(curves is not None)
        if curves is not self.curves or frame != self._frame:
            self.curves, self._frame = curves, frame
            self.update()

    def x_of(self, frame: int) -> float:
        """Return where a frame is drawn."""
        assert self.curves is not None
        area, last = self._area(), self.curves.values.shape[1] - 1
        return float(area.left() + area.width() * (frame - self.curves.first_frame) / last)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:  # noqa: N802
        """Choose the nearest frame."""
        if event is not None and self.curves is not None:
            area, last = self._area(), self.curves.values.shape[1] - 1
            share = min(max((event.pos().x() - area.left()) / area.width(), 0), 1)
            self.frame_chosen.emit(self.curves.first_frame + round(share * last))

    mouseMoveEvent = mousePressEvent  # noqa: N815

    def paintEvent(self, _: QPaintEvent | None) -> None:  # noqa: N802
        """Draw the plot in the theme's colours."""
        if self.curves is None:
            return
        title, first, values, colors = self.curves
        area, top = self._area(), max(float(np.ceil(values.max(initial=0))), 1.0)
        last, line = first + values.shape[1] - 1, self.fontMetrics().height()
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        # A middle grey, on which both black and white classes can be seen.
        painter.fillRect(area, QColor(128, 128, 128, 40 if colors is None else 130))
        painter.drawText(area.translated(0, -line), _LEFT, title)
        scale = QRectF(0, area.top(), area.left() - 4, area.height())
        painter.drawText(scale, _RIGHT, f"{top:.0f}")
        painter.drawText(scale, _RIGHT | Qt.AlignmentFlag.AlignBottom, "0")
        below = area.translated(0, area.height())
        painter.drawText(below, _LEFT, str(first))
        painter.drawText(below, Qt.AlignmentFlag.AlignHCenter, "frame")
        painter.drawText(below, _RIGHT, str(last))
        if first <= self._frame <= last:
            x = self.x_of(self._frame)
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        shown = np.unique(np.linspace(0, last - first, int(area.width())).round().astype(int))
        xs = area.left() + area.width() * shown / (last - first)
        for number, row in enumerate(values):
            ys = area.bottom() - 1 - (area.height() - 2) * row[shown] / top
            painter.setPen(QPen(_LINE if colors is None else QColor.fromRgbF(*colors[number]), 1.5))
            painter.drawLines(_segments(xs, ys))  # a wide polyline is far slower to stroke
        painter.end()

    def _area(self) -> QRectF:
        metrics = self.fontMetrics()
        left, line = metrics.horizontalAdvance("00000"), metrics.height()
        return QRectF(left, line, self.width() - left - 2, self.height() - 2 * line)


def _segments(xs: np.ndarray, ys: np.ndarray) -> list[QLineF]:
    return [QLineF(*ends) for ends in zip(xs, ys, xs[1:], ys[1:], strict=False)]
