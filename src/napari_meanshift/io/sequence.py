"""Many files as one image: which are frames, in what order, and along which axes."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from napari_meanshift.io.errors import ReadError, listed
from napari_meanshift.io.formats import format_of, open_file
from napari_meanshift.io.lazy import Key, LazyArray, from_boxes
from napari_meanshift.io.series import UNKNOWN, Level, Series

_NUMBER = re.compile(r"(\d+)")
_LAST_WORD = re.compile(r"[a-z]*(?=[-_ ]?$)")
_AXIS_OF_WORD = {"t": "T", "time": "T", "frame": "T", "z": "Z", "ch": "C", "channel": "C", "c": "C"}
_DOUBTFUL_ALONE = ("c", "slice", "plane")


def frames_among(source: Path, paths: Sequence[Path]) -> list[Path]:
    """Return the frames in natural order, and warn of every other file."""
    paths = sorted(paths, key=lambda path: (_parts(path), path))
    images = [path for path in paths if _could_be_frame(path)]
    if not images:
        others = f", only {listed([path.name for path in paths])}" if paths else ""
        raise ReadError(source, f"holds no image files to use as frames{others}.")
    frames = _main_family(source, images)
    kept = set(frames)
    if strays := [path.name for path in paths if path not in kept]:
        warnings.warn(f"{source}: skipped {listed(strays)}, unlike the frames.", stacklevel=4)
    return frames


def open_sequence(source: Path, files: Sequence[Path]) -> Series:
    """Stack files along time, or along the axes that their names count."""
    first = _only_series(files[0])
    if first.spans_files:
        return first
    grid, outer = _grid(source, files)
    # A letter that is claimed twice is in doubt.
    outer = "".join(UNKNOWN if (outer + first.axes).count(axis) > 1 else axis for axis in outer)
    expected = _kind(first.data)

    def frame(index: int, key: Key) -> Any:
        data = _only_series(files[index]).data
        if _kind(data) != expected:
            raise ReadError(
                files[index],
                f"is {_kind(data)}, but {files[0].name} is {expected}. Move it out of the "
                "folder, or select the frames with a glob.",
            )
        return data[key]

    data = from_boxes(source, grid, first.data.shape, first.data.dtype, frame)
    levels = [Level(data, first.levels[0].steps)]
    return replace(first, levels=levels, axes=outer + first.axes, name="", files=files)


def _could_be_frame(path: Path) -> bool:
    kind = format_of(path)
    is_image = kind is not None and kind.reader != "video"
    return is_image and not path.name.startswith(".") and not path.is_dir()


def _parts(path: Path) -> list[str | int]:
    """Split a path into text and numbers, which alternate, so that t2 sorts before t10."""
    pieces = _NUMBER.split(str(path).lower())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _main_family(source: Path, images: Sequence[Path]) -> list[Path]:
    """Pick the files whose names differ only in their numbers, or else those of one format."""
    families, kinds = defaultdict(list), defaultdict(list)
    for path in images:
        kinds[format_of(path)].append(path)
        families[_NUMBER.sub("*", path.stem.lower()), format_of(path)].append(path)
    numbered = sorted((f for f in families.values() if len(f) > 1), key=len, reverse=True)
    if numbered and 2 * len(numbered[0]) > len(images):
        return numbered[0]
    if 2 * sum(map(len, numbered)) <= len(images):
        return max(kinds.values(), key=len)
    if len(numbered) == 1:
        return numbered[0]
    globs = [f"{_NUMBER.sub('*', f[0].stem)}{f[0].suffix} ({len(f)} files)" for f in numbered]
    raise ReadError(source, f"holds several sequences. Select one with a glob: {listed(globs)}.")


def _grid(source: Path, files: Sequence[Path]) -> tuple[tuple[int, ...], str]:
    """Find the axes that the names count, as in t01_z03.tif."""
    names = [_parts(file) for file in files]
    if any(name[::2] != names[0][::2] for name in names):
        return (len(files),), "T"
    counters = [
        (_LAST_WORD.findall(str(names[0][place - 1]))[0], values)
        for place in range(1, len(names[0]), 2)
        if len(values := sorted({int(name[place]) for name in names})) > 1
    ]
    words = [word for word, _ in counters]
    axes = "".join(_AXIS_OF_WORD.get(word, UNKNOWN) for word in words)
    if len(counters) == 1:
        _warn_of_gaps(source, counters[0][1])
        return (len(files),), UNKNOWN if words[0] in _DOUBTFUL_ALONE else axes.replace(UNKNOWN, "T")
    grid = tuple(len(values) for _, values in counters)
    if counters and math.prod(grid) == len(files) and names == sorted(names):
        return (grid, axes) if any(words[1:]) else ((len(files),), UNKNOWN)
    if set(axes) & set("ZC"):
        raise ReadError(
            source,
            f"has {len(files)} files, but their numbers call for {'x'.join(map(str, grid))}, in "
            "order. Add the missing ones, or select a complete set with a glob.",
        )
    return (len(files),), "T"  # dates and clock times also have several numbers


def _warn_of_gaps(source: Path, numbers: Sequence[int]) -> None:
    step = min(after - before for before, after in pairwise(numbers))
    gaps = [f"{before} to {after}" for before, after in pairwise(numbers) if after - before > step]
    if gaps and 2 * len(gaps) < len(numbers):  # time stamps are uneven throughout
        warnings.warn(f"{source}: the file numbers jump from {listed(gaps)}.", stacklevel=8)


def _only_series(file: Path) -> Series:
    found = open_file(file)
    if len(found) > 1:
        raise ReadError(file, f"holds {len(found)} series, so it is no frame. Read it by itself.")
    return found[0]


def _kind(data: LazyArray) -> str:
    return f"{data.dtype} of shape {data.shape}"
