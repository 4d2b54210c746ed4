"""CSV, a batch of rows at a time."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, batches: Iterable[Mapping[str, np.ndarray]]) -> None:
    """Write batches that have the same columns. NaN is left empty."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for number, columns in enumerate(batches):
            if number == 0:
                writer.writerow(map(_inert, columns))
            writer.writerows(zip(*map(_cells, columns.values()), strict=True))


def _cells(column: np.ndarray) -> Any:
    if column.dtype.kind not in "biuf":
        return map(_inert, column.tolist())
    missing = np.isnan(column)
    return (np.where(missing, "", column.astype(object)) if missing.any() else column).tolist()


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
