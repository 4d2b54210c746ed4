"""Draws an evaluation's measures over time."""

import math

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_meanshift.metrics.titles import TITLES

_PANEL_INCHES = (3.2, 1.9)
_MOST_MARKERS = 60


def draw_measures(figure: Figure, table: pd.DataFrame, names: list[str], columns: int = 1) -> None:
    """Fill a figure with one plot for each of the table's columns in `names`."""
    figure.clear()
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(math.ceil(len(names) / columns), columns, number)
        known = table[["frame", name]].dropna()
        marker = "o" if len(known) <= _MOST_MARKERS else None
        axes.plot(known["frame"], known[name], marker=marker, markersize=3, linewidth=1.2)
        axes.set_title(TITLES[name], fontsize="medium")
        axes.set_xlabel("Frame")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def chart(table: pd.DataFrame) -> Figure:
    """Plot every measure of an evaluation's table."""
    names = list(table.columns.drop("frame"))
    columns = math.ceil(math.sqrt(len(names)))
    width, height = _PANEL_INCHES
    figure = Figure(
        (width * columns, height * math.ceil(len(names) / columns)), layout="constrained"
    )
    draw_measures(figure, table, names, columns)
    return figure
