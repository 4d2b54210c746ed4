"""Video, through PyAV: frames in order cost one decode each, and any frame can be had."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from napari_meanshift.io.errors import damaged
from napari_meanshift.io.lazy import Shared, from_blocks
from napari_meanshift.io.readers.pixels import upright
from napari_meanshift.io.readers.video_index import VideoIndex, open_video, scan
from napari_meanshift.io.series import Level, Series
from napari_meanshift.model.calibration import steps_from

# With several, a run and napari's slider do not drag each other's position around.
_MAX_DECODERS = 3


def open_series(path: Path) -> list[Series]:
    """Describe the main video stream, upright and in full-range RGB or grey."""
    index = scan(path)
    shared = Shared(_Decoders(path, index))
    with shared as decoders:
        first = decoders.frame(0)
    layout, turn = _pixel_format(first.format), _orientation(first)
    width, height = first.width, first.height
    converter = VideoReformatter()  # kept, because setting one up costs more than using it

    def pixels(number: int) -> np.ndarray:
        with shared as decoders:
            frame = decoders.frame(number)
            converted = converter.reformat(frame, width, height, layout, threads=1)
            values = converted.to_ndarray()
            # The decoder may still predict from the frame's own buffer.
            return upright(values.copy() if converted is frame else values, *turn)

    sample = pixels(0)
    data = from_blocks(path, (index.count,), sample.shape, sample.dtype, pixels)
    level = Level(data, steps_from({"T": (index.interval, "s")}))
    return [Series([level], "TYXC"[: data.ndim], rgb=data.ndim == 4)]


def _pixel_format(stored: av.VideoFormat) -> str:
    is_deep = stored.components[0].bits > 8
    if stored.name.startswith("gray"):
        return stored.name.replace("be", "le")
    return "rgb48le" if is_deep and stored.is_rgb else "rgb24"


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Read the display matrix, which can mirror as well as turn."""
    if (stated := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False, False, False
    (xx, xy, _), (yx, yy, _), _ = np.frombuffer(bytes(stated), np.int32).reshape(3, 3).tolist()
    return (True, xy < 0, yx < 0) if abs(xy) > abs(xx) else (False, yy < 0, xx < 0)


class _Decoder:
    """A position in the video, from which it decodes forwards."""

    def __init__(self, path: Path, index: VideoIndex, start: int) -> None:
        self._path, self._index = path, index
        self._container, stream = open_video(path)
        self._frames: Iterator[Any] = self._container.decode(stream)
        self.frame: Any = None
        self.number = -1
        if start:
            with suppress(av.FFmpegError):
                self._jump(stream, start)

    def _jump(self, stream: Any, start: int) -> None:
        """Go to a key frame. `number` stays -1 if the container cannot find it."""
        stamp = self._index.key_frames[start]
        self._container.seek(stamp, stream=stream)
        for frame in self._frames:
            if frame.key_frame and frame.pts is not None and frame.pts >= stamp:
                if frame.pts == stamp:
                    self.frame, self.number = frame, start
                return

    def advance(self, number: int) -> None:
        while self.number < number:
            frame = next(self._frames, None)
            if frame is None or frame.is_corrupt or not self._index.confirm(self.number + 1, frame):
                raise damaged(self._path, f"frame {self.number + 1} cannot be decoded")
            self.frame, self.number = frame, self.number + 1

    def close(self) -> None:
        self._container.close()


class _Decoders:
    """Serves each frame from the decoder that has the least way to go."""

    def __init__(self, path: Path, index: VideoIndex) -> None:
        self._path, self._index = path, index
        self._open: list[_Decoder] = []  # the one that was used last comes last

    def frame(self, number: int) -> Any:
        decoder = self._take(number)
        try:
            decoder.advance(number)
        except BaseException as error:
            decoder.close()
            if isinstance(error, av.FFmpegError):
                raise damaged(self._path, f"decoding fails near frame {number}") from error
            raise
        self._open.append(decoder)
        return decoder.frame

    def _take(self, number: int) -> _Decoder:
        starts = self._index.starts
        passed = bisect_right(starts, number)
        start = starts[passed - 1]
        if near := [decoder for decoder in self._open if start - 1 <= decoder.number <= number]:
            self._open.remove(nearest := max(near, key=lambda decoder: decoder.number))
            return nearest
        if len(self._open) == _MAX_DECODERS:
            self._open.pop(0).close()
        # Some containers land after the key frame asked for, so try the one before it too.
        for begin in reversed(starts[max(1, passed - 2) : passed]):
            decoder = _Decoder(self._path, self._index, begin)
            if decoder.number == begin:
                return decoder
            decoder.close()
        return _Decoder(self._path, self._index, 0)

    def close(self) -> None:
        while self._open:
            self._open.pop().close()
