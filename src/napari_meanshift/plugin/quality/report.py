"""Shows an evaluation: its summary, its rows, and one measure over time."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QSplitter,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
)

from napari_meanshift.api.charts import draw_measures
from napari_meanshift.api.evaluate import Evaluation
from napari_meanshift.metrics.titles import TITLES

_PLOT_HEIGHT = 170


class Report(QSplitter):
    """Choosing a measure plots it. A click on the plot or on a frame's row calls `go_to`."""

    def __init__(self, go_to: Callable[[int], object]) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._go_to = go_to
        self.evaluation: Evaluation | None = None
        self.summary, self.frames = _table(), _table()
        self.canvas = FigureCanvasQTAgg(Figure(layout="constrained", facecolor="none"))
        self.canvas.setMinimumHeight(_PLOT_HEIGHT)
        self.canvas.setStyleSheet("background: transparent")
        tabs = QTabWidget()
        tabs.addTab(self.summary, "Summary")
        tabs.addTab(self.frames, "By frame")
        self.addWidget(tabs)
        self.addWidget(self.canvas)
        self.canvas.hide()
        self.summary.itemSelectionChanged.connect(self._plot)
        self.frames.cellClicked.connect(self._choose_row)
        self.canvas.mpl_connect("button_press_event", self._choose_point)

    def present(self, evaluation: Evaluation) -> None:
        """Replace what is shown."""
        self.evaluation, (table, summary) = evaluation, evaluation
        self.summary.clearSelection()
        titles = [TITLES[name] for name in summary]
        _fill(self.summary, pd.DataFrame({"Measure": titles, "Value": summary.values()}))
        _fill(self.frames, table)
        if (header := self.summary.horizontalHeader()) is not None:
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.canvas.setVisible(len(table) > 1)
        self.summary.selectRow(list(summary).index("seg") if "seg" in summary else 0)

    def _plot(self) -> None:
        if self.evaluation is None or not (chosen := self.summary.selectedItems()):
            return
        table, summary = self.evaluation
        ink = QColor(self.summary.palette().color(QPalette.ColorRole.Text)).name()
        parts = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
        with rc_context(dict.fromkeys(parts, ink) | {"axes.facecolor": "none", "font.size": 8}):
            draw_measures(self.canvas.figure, table, [list(summary)[chosen[0].row()]])
            self.canvas.draw()

    def _choose_row(self, row: int, _column: int) -> None:
        if self.evaluation is not None:
            self._go_to(int(self.evaluation.table["frame"].iloc[row]))

    def _choose_point(self, event: Any) -> None:
        if self.evaluation is not None and event.xdata is not None:
            self._choose_row((self.evaluation.table["frame"] - event.xdata).abs().argmin(), 0)


def _table() -> QTableWidget:
    table = QTableWidget()
    table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    if (header := table.verticalHeader()) is not None:
        header.hide()
    return table


def _fill(table: QTableWidget, rows: pd.DataFrame) -> None:
    table.setRowCount(len(rows))
    table.setColumnCount(len(rows.columns))
    table.setHorizontalHeaderLabels(list(rows.columns))
    for row, values in enumerate(rows.itertuples(index=False)):
        for column, value in enumerate(values):
            table.setItem(row, column, QTableWidgetItem(_text(value)))
    table.resizeColumnsToContents()


def _text(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return "" if pd.isna(value) else f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
