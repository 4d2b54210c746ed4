"""Each way through the package. A path prepares its input, and returns the work to be timed."""

import io
from collections import deque
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from skimage.measure import label

import napari_meanshift as ms
from napari_meanshift.cli import app
from napari_meanshift.io.writers.formats import OUTPUT_FORMATS

Work = Callable[[], object]

OVERLAP = ("pri", "vi", "gce", "covering")
METHODS = {"palette": ms.Palette, "regions": ms.Regions, "objects": ms.Objects}


class Subject:
    """An image, what is made from it, and a folder for its files."""

    def __init__(self, image: ms.Image, folder: Path) -> None:
        self.image, self.folder = image, folder

    @cached_property
    def result(self) -> ms.Segmentation:
        """What the writers write."""
        return _segment_finely(self)()

    @cached_property
    def labels(self) -> np.ndarray:
        """The pieces of the first channel's four levels, which keep a pattern's awkwardness."""
        values = self.image.data[..., 0] if "C" in self.image.axes else self.image.data
        levels = 1 + values // (values.max() // 4 + 1)
        if "T" in self.image.axes:
            return np.stack([label(frame, connectivity=1) for frame in levels]).astype(np.int32)
        return label(levels, connectivity=1).astype(np.int32)

    def file(self, kind: str) -> Path:
        """Name its result in one format."""
        return self.folder / f"result-{kind}{OUTPUT_FORMATS[kind].suffixes[0]}"


def _segment(method: type, subject: Subject) -> Work:
    return partial(ms.segment, subject.image, method(), workers=1)


def _segment_finely(subject: Subject) -> Work:
    """Give Palette a radius within the noise, which it would not choose."""
    radius = 15 if subject.image.is_color else float(subject.image.data.std()) / 4 + 1
    return partial(ms.segment, subject.image, ms.Palette(radius=radius), workers=1)


def _smooth(subject: Subject) -> Work:
    return partial(ms.smooth, subject.image, ms.Smoothing(), workers=1)


def _track(subject: Subject) -> Work:
    labels, axes = subject.labels, subject.image.label_axes
    if "T" not in axes:
        labels, axes = np.stack((labels, np.roll(labels, 1, -1))), f"T{axes}"
    return partial(ms.track, labels, axes=axes, workers=1)


def _command(name: str, subject: Subject) -> Work:
    source, image = subject.folder / "input.tif", subject.image
    tifffile.imwrite(source, image.data, photometric="rgb" if image.is_color else "minisblack")
    words = [name, str(source), "-o", f"{subject.folder}/out/", "--axes", image.axes]

    def run() -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
            if app([*words, "--workers", "1", "--overwrite"], standalone_mode=False):
                raise RuntimeError(said.getvalue())

    return run


def _measure(measure: Callable[..., object], subject: Subject) -> Work:
    labels, other = subject.labels, np.roll(subject.labels, 3, -1)
    pairs = (labels, other) if "T" in subject.image.axes else ([labels], [other])
    return lambda: deque(map(measure, *pairs), maxlen=0)


def _describe(subject: Subject) -> Work:
    pair = subject.labels, subject.image.data
    frames = list(zip(*pair, strict=True)) if "T" in subject.image.axes else [pair]
    return lambda: deque(ms.metrics.describe_frames(frames), maxlen=0)


def _write(kind: str, subject: Subject) -> Work:
    return partial(subject.result.save, subject.file(kind), format=kind)


def _read_all(path: Path) -> None:
    np.array(ms.read(path).data)


def _read(kind: str, subject: Subject) -> Work:
    if not (path := subject.file(kind)).exists():
        _write(kind, subject)()
    if kind == "meanshift":
        return lambda: np.array(ms.load(path).labels)
    return partial(_read_all, path / "*.tif" if kind == "ctc" else path)


def _read_picture(suffix: str, subject: Subject) -> Work:
    if not (png := subject.file("png")).exists():
        _write("png", subject)()
    PIL.Image.open(png).convert("RGB").save(path := png.with_suffix(suffix))
    return partial(_read_all, path)


PARTS: dict[str, dict[str, Callable[[Subject], Work]]] = {
    "methods": {f"`{kind.__name__}`": partial(_segment, kind) for kind in METHODS.values()}
    | {"`Palette`, small radius": _segment_finely, "`smooth`": _smooth, "`track`": _track},
    "commands": {f"`{name}`": partial(_command, name) for name in (*METHODS, "smooth")},
    "measures": {
        "PRI, VI, GCE, covering": partial(_measure, partial(ms.metrics.compare, measures=OVERLAP)),
        "BDE": partial(_measure, partial(ms.metrics.compare, measures="bde")),
        "`compare_objects`": partial(_measure, ms.metrics.compare_objects),
        "`describe`": _describe,
    },
    "writers": {f"`{kind}`": partial(_write, kind) for kind in OUTPUT_FORMATS},
    "readers": {
        f"`{kind}`": partial(_read, kind)
        for kind in OUTPUT_FORMATS
        if kind not in ("csv", "tracks")
    }
    | {f"`{end[1:]}`": partial(_read_picture, end) for end in (".jpg", ".gif", ".bmp")},
}
