"""An MP4 or a PNG for showing: labels over their image, or a filtered image."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
import PIL.Image
import PIL.ImageColor

from napari_meanshift.io.writers.content import Content, Moment
from napari_meanshift.io.writers.units import standard_steps
from napari_meanshift.model.axes import arranged, at_time
from napari_meanshift.model.image import Image
from napari_meanshift.model.units import convert

_MOST_PANELS = 6
_PANEL_GAP = 4
_RATE = 10  # frames a second, unless the input is real-time video
_REAL_TIME_RATES = (5, 120)
_CLIPPED_PERCENT = 0.1
_CONTRAST_SAMPLE = 1 << 16  # pixels
_CHANNEL_COLORS = np.array([(0, 1, 0), (1, 0, 1), (0, 1, 1), (1, 1, 0), (1, 0, 0), (0, 0, 1)])
# Hues a golden angle apart, so that close ids look unlike.
_ID_COLORS = np.array(
    [PIL.ImageColor.getrgb(f"hsv({n * 137.508 % 360:.1f},80%,100%)") for n in range(256)], np.uint8
)


def write_mp4(path: Path, content: Content) -> None:
    """Write H.264 in the form that slide programs and browsers play."""
    height, width = (side + side % 2 for side in content.image.shape_of("YX"))
    with (
        av.open(str(path), "w", format="mp4") as video,
        closing(content.each(_painter(content, lambda _: True))) as frames,
    ):
        options = {"crf": "18", "preset": "veryfast"}
        stream = video.add_stream("libx264", _rate(content.image), options)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        codec.colorspace = 6  # BT.601, which the conversion from RGB uses
        for picture in chain.from_iterable(frames):
            margins = (0, height - picture.shape[0]), (0, width - picture.shape[1]), (0, 0)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.pad(picture, margins, "edge"))))
        video.mux(stream.encode())


def write_png(path: Path, content: Content) -> None:
    """Write the picture, or a sheet of evenly spaced ones."""
    count = content.image.size("T" if content.image.size("T") > 1 else "Z")
    wanted = set(np.linspace(0, count - 1, _MOST_PANELS).round().tolist())
    panels = list(chain.from_iterable(content.each(_painter(content, wanted.__contains__))))
    columns = math.ceil(math.sqrt(len(panels))) if len(panels) > 3 else len(panels)
    height, width = (side + _PANEL_GAP for side in content.image.shape_of("YX"))
    size = columns * width - _PANEL_GAP, math.ceil(len(panels) / columns) * height - _PANEL_GAP
    sheet = PIL.Image.new("RGB", size, "white")
    for number, panel in enumerate(panels):
        row, column = divmod(number, columns)
        sheet.paste(PIL.Image.fromarray(panel), (column * width, row * height))
    sheet.save(path, "PNG", compress_level=3)


def _painter(
    content: Content, is_wanted: Callable[[int], bool]
) -> Callable[[Moment], list[np.ndarray]]:
    """Return what draws a time point: its middle plane, or without time, all of its planes."""
    image = content.image
    depth, is_sequence = image.size("Z"), image.size("T") > 1
    display = _display(image)

    def pictures(moment: Moment) -> Iterator[np.ndarray]:
        shown = _values(image, moment.time) if content.is_labels else moment.pixels
        for z in [depth // 2] if is_sequence else filter(is_wanted, range(depth)):
            if not content.is_labels:
                yield display(shown[z])
            else:
                picture = display(shown[z]) * content.has_intensities
                yield _overlaid(picture, moment.pixels[z, ..., 0])

    return lambda moment: [] if is_sequence and not is_wanted(moment.time) else [*pictures(moment)]


def _values(image: Image, time: int) -> np.ndarray:
    return arranged(*at_time(image.data, image.axes, time), "ZYXC")


def _display(image: Image) -> Callable[[np.ndarray], np.ndarray]:
    """Return what turns YXC values into 8-bit RGB, with the contrast of the middle plane."""
    channels, dtype = len(image.value_names), np.dtype(image.data.dtype)
    if image.is_color and dtype == np.uint8:
        return lambda values: values[..., :3]
    plane = _values(image, image.size("T") // 2)[image.size("Z") // 2, ..., :channels]
    values = plane.reshape(-1, channels)
    if dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        values = values[finite.all(axis=-1)]
    low, high = np.zeros(channels), np.ones(channels)
    if image.is_color:
        mixing = np.eye(3)
        high *= 1 if dtype.kind == "f" else 2 ** max(int(values.max()).bit_length(), 8) - 1
    else:
        mixing = np.resize(_CHANNEL_COLORS, (channels, 3)) if channels > 1 else np.ones((1, 3))
        if len(values):
            sample = values[:: len(values) // _CONTRAST_SAMPLE | 1].astype(np.float64)
            low, high = np.percentile(sample, (_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT), axis=0)
            for channel in np.flatnonzero(high <= low):
                high[channel] = values[:, channel].max()
    gain = 255 / np.where(high > low, high - low, 1)

    def display(values: np.ndarray) -> np.ndarray:
        levels = np.nan_to_num(((values[..., :channels] - low) * gain).clip(0, 255), copy=False)
        return np.asarray((levels @ mixing).clip(0, 255).round(), np.uint8)

    return display


def _overlaid(picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Tint each region by a quarter, and outline it, in the colour of its id."""
    is_edge = np.zeros(labels.shape, bool)
    for edges, ids in ((is_edge, labels), (is_edge.T, labels.T)):
        differs = ids[1:] != ids[:-1]
        edges[1:] |= differs & (ids[:-1] == 0)
        edges[:-1] |= differs
    colors = _ID_COLORS.take(labels % len(_ID_COLORS), axis=0)
    tinted = picture - (picture >> 2) + (colors >> 2)
    marked = np.where(is_edge[..., np.newaxis], colors, tinted)
    return np.where((labels > 0)[..., np.newaxis], marked, picture)


def _rate(image: Image) -> Fraction:
    step = standard_steps(image).get("T")
    rate = 1 / convert(*step, "s") if step and image.size("T") > 1 else _RATE
    is_real_time = _REAL_TIME_RATES[0] <= rate <= _REAL_TIME_RATES[1]
    return Fraction(rate if is_real_time else _RATE).limit_denominator(1001)
