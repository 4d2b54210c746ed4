"""One image in a file, as far as the file describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_meanshift.io.errors import ReadError
from napari_meanshift.io.lazy import LazyArray, from_boxes
from napari_meanshift.io.limits import check_series, check_shape
from napari_meanshift.model.axes import resolve_axes
from napari_meanshift.model.calibration import Step
from napari_meanshift.model.image import Image

UNKNOWN = "?"  # the file does not say what the axis is
SEPARATE = "*"  # stage positions and the like, which are images of their own


@dataclass(frozen=True, eq=False)
class Level:
    """One resolution. `steps` is keyed by axis letter, and may name axes that the data lacks."""

    data: LazyArray
    steps: dict[str, Step] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Series:
    """What every reader returns.

    Attributes
    ----------
    levels
        The pyramid, finest first. Most files have one level.
    axes
        A letter of ``TZCYX``, or `UNKNOWN`, for each dimension.
    name
        Its name within the file, if it has one.
    channel_names, rgb
        As for `Image`.
    origin
        Where the first pixel lies along each axis, in the units of the steps.
    labels
        Label images that belong to this one.
    is_labels
        Whether this is itself a label image.
    spans_files
        Whether it draws on neighbouring files too.
    files
        The files that it is made of, if there are several.

    """

    levels: Sequence[Level]
    axes: str
    name: str = ""
    channel_names: Sequence[str] | None = None
    rgb: bool = False
    origin: dict[str, float] = field(default_factory=dict)
    labels: Sequence["Series"] = ()
    is_labels: bool = False
    spans_files: bool = False
    files: Sequence[Path] = ()

    @property
    def data(self) -> LazyArray:
        """The finest level's pixels."""
        return self.levels[0].data

    @property
    def summary(self) -> str:
        """Its name, axes and shape, for a person who has to choose."""
        shape = "x".join(map(str, self.data.shape))
        return f"{self.name} ({self.axes} {shape})".strip()

    @property
    def calibration(self) -> str:
        """The step along each axis, for a person."""
        steps = self.levels[0].steps
        shown = [axis for axis in "TZYX" if axis in steps and {axis, UNKNOWN} & set(self.axes)]
        return ", ".join(f"{a} {steps[a].size:.4g} {steps[a].unit}".strip() for a in shown)

    @property
    def axes_choices(self) -> str:
        """What the axes could be, for a person."""
        free = [letter for letter in "TZC" if letter not in self.axes]
        is_listable = free and self.axes.count(UNKNOWN) == 1
        choices = [self.axes.replace(UNKNOWN, letter) for letter in free if is_listable]
        return " or ".join(f'"{choice}"' for choice in choices or [self.guessed_axes()])

    def guessed_axes(self) -> str:
        """Return the axes, with the likeliest free letter for each unknown one."""
        free = iter([letter for letter in "TZC" if letter not in self.axes])
        return "".join(next(free, axis) if axis == UNKNOWN else axis for axis in self.axes)

    def image(self, axes: str | None = None, level: int = 0, rgb: bool | None = None) -> Image:
        """Describe one level as an Image. `axes` and `rgb` overrule the file."""
        data, path = self.levels[level].data, self.data.path
        check_shape(path, self.axes.replace("Z", UNKNOWN), data.shape)
        if axes is None and UNKNOWN in self.axes:
            raise ReadError(
                path,
                f"does not say which axes of its shape {data.shape} are time, depth or channels. "
                f"Set axes, such as {self.axes_choices} (T time, Z depth, C channels).",
            )
        try:
            axes = resolve_axes(axes or self.axes, data.shape, data.dtype, self.rgb)
            check_shape(path, axes, data.shape)
            has_same_channels = "C" in axes and axes.find("C") == self.axes.find("C")
            channels = data.shape[axes.index("C")] if "C" in axes else 1
            names = self.channel_names if axes.find("C") == self.axes.find("C") else None
            steps = {axis: step for axis, step in self.levels[level].steps.items() if axis in axes}
            return Image(
                data,
                axes,
                spacing={axis: step.size for axis, step in steps.items()},
                units={axis: step.unit for axis, step in steps.items() if step.unit},
                channel_names=names if names and len(set(names) - {""}) == channels else None,
                rgb=self.rgb and has_same_channels if rgb is None else rgb,
                name=self.name,
                files=self.files or [path],
            )
        except ReadError:
            raise
        except ValueError as error:
            raise ReadError(path, f"cannot be used: {error}") from error


def separated(series: Series) -> list[Series]:
    """Make a series of each index along the axes that are marked `SEPARATE`."""
    if (axis := series.axes.find(SEPARATE)) < 0:
        return [series]
    sizes = zip(series.axes, series.data.shape, strict=True)
    check_series(series.data.path, [size for letter, size in sizes if letter == SEPARATE])
    count = series.data.shape[axis]
    parts = (
        replace(
            series,
            levels=[replace(level, data=level.data.pick(axis, index)) for level in series.levels],
            axes=series.axes.replace(SEPARATE, "", 1),
            name=f"{series.name} #{index}".strip() if count > 1 else series.name,
        )
        for index in range(count)
    )
    return [image for part in parts for image in separated(part)]


def letters_of(dimensions: Sequence[str], unknown: str = "") -> str:
    """Translate a library's dimension codes, in which S is a pixel's red, green and blue."""
    channel = next((code for code in ("S", "C", "E", "\u03bb") if code in dimensions), None)
    meanings = dict.fromkeys(unknown, UNKNOWN) | {letter: letter for letter in "TZYX"}
    return "".join("C" if code == channel else meanings.get(code, SEPARATE) for code in dimensions)


def stacked(path: Path, parts: Sequence[Series], name: str) -> Series:
    """Join series of one shape along a new first axis of unknown meaning."""
    first = parts[0]
    data = from_boxes(
        path, (len(parts),), first.data.shape, first.data.dtype, lambda i, key: parts[i].data[key]
    )
    levels = [Level(data, first.levels[0].steps)]
    return replace(first, levels=levels, axes=UNKNOWN + first.axes, name=name)
