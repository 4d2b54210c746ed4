"""The processor time of a new process, up to its first result."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile

from common import print_table
from survey_data import color
from survey_paths import METHODS

_CALLS = {name: f"segment(data, ms.{kind.__name__}()" for name, kind in METHODS.items()}
_CALLS["smooth"] = "smooth(data, ms.Smoothing()"
_SCRIPT = """
import sys, numpy, napari_meanshift as ms
data = numpy.load(sys.argv[1])
ms.{call}, axes="TYXC"[: data.ndim])
"""
_COMMAND = "from napari_meanshift.cli import app; app()"


def process_seconds(cache: Path, *words: object, repeats: int = 1) -> float:
    """Run Python with a Numba cache of its own, and with bytecode, as after pip."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": ""}
    command, spent = [sys.executable, "-c", *map(str, words)], []
    for _ in range(repeats):
        before = os.times()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        after = os.times()
        spent.append(sum(after[2:4]) - sum(before[2:4]))
    return min(spent)


def row(name: str, folder: Path) -> list[str]:
    """Start with nothing compiled, then again, then on other kinds of data."""
    cache, script = folder / name, _SCRIPT.format(call=_CALLS[name])
    cold, warm, grey, other = (
        process_seconds(cache, script, folder / f"{data}.npy", repeats=repeats)
        for data, repeats in (("color", 1), ("color", 2), ("uint16", 1), ("float32", 1))
    )
    words = name, folder / "color.tif", "-o", f"{folder}/out/", "--axes", "TYXC", "--overwrite"
    command = process_seconds(cache, _COMMAND, *words, repeats=3)
    return [f"`{name}`", *(f"{seconds:.1f}" for seconds in (cold, warm, command, grey, other))]


def print_start_up() -> None:
    """Print the table."""
    picture = color(128 * 128).data
    frames = np.stack((picture, np.roll(picture, 2, 1)))
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "color.npy"), frames)
        tifffile.imwrite(Path(folder, "color.tif"), frames)
        for dtype in ("uint16", "float32"):
            np.save(Path(folder, f"{dtype}.npy"), frames[..., 0].astype(dtype))
        print_table(
            ("Seconds", "Empty cache", "Warm", "Warm, command", "Then 16-bit grey", "Then float"),
            (row(name, Path(folder)) for name in _CALLS),
        )
