"""PNG, JPEG, GIF and BMP, through Pillow."""

import os
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from napari_meanshift.io.errors import ReadError, damaged
from napari_meanshift.io.lazy import Shared, from_blocks
from napari_meanshift.io.pieces import version_of
from napari_meanshift.io.readers.pixels import gray_alpha_as_rgba, upright
from napari_meanshift.io.series import Level, Series
from napari_meanshift.model.calibration import steps_from

# For each EXIF orientation: transpose, then flip the rows, then flip the columns.
_ORIENTATIONS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
_CHANNELS = {"L": (), "RGB": (3,), "RGBA": (4,)}
_GIF_END = b"\0;"


def open_series(path: Path) -> list[Series]:
    """Describe a picture or an animation."""
    shared = Shared(_Frames(path))
    with shared as frames:
        picture = frames.at(0)
        # The further pictures in a phone's JPEG are previews and depth maps.
        count = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        if picture.format == "GIF":
            _check_gif_end(path)
        is_deep = picture.format == "PNG" and ";16" in str(picture.tile[0].args)
        mode = _mode(picture, is_animated=count > 1)
        turn = _ORIENTATIONS.get(_orientation(picture), (False, False, False))
        plane = picture.size if turn[0] else picture.size[::-1]
        steps = steps_from({"T": (picture.info.get("duration", 0) / 1000, "s")})

    def frame(index: int) -> np.ndarray:
        with shared as frames:
            if is_deep and count == 1 and mode != "L":
                # Pillow would keep only 8 of the 16 bits.
                pixels = imagecodecs.png_decode(path.read_bytes())
                pixels = gray_alpha_as_rgba(pixels) if pixels.shape[-1] == 2 else pixels
            else:
                picture = frames.at(index)
                is_ready = picture.mode in (mode, "I;16")
                pixels = np.array(picture if is_ready else picture.convert(mode))
                if count == 1:
                    frames.restart()  # or Pillow would keep its copy of the pixels
        return np.ascontiguousarray(upright(pixels, *turn))

    grid = (count,) if count > 1 else ()
    dtype = np.uint16 if is_deep and (count == 1 or mode == "L") else np.uint8
    data = from_blocks(path, grid, plane + _CHANNELS[mode], dtype, frame, version_of(path))
    axes = "T" * len(grid) + "YX" + "C" * len(_CHANNELS[mode])
    return [Series([Level(data, steps if grid else {})], axes, rgb=mode != "L")]


class _Frames:
    """An open picture that goes back by starting afresh, since Pillow cannot rewind a PNG."""

    def __init__(self, path: Path) -> None:
        self._path, self._picture = path, _open(path)

    def at(self, index: int) -> ImageFile.ImageFile:
        if index < self._picture.tell():
            self.restart()
        self._picture.seek(index)
        return self._picture

    def restart(self) -> None:
        self._picture.close()
        self._picture = _open(self._path)

    def close(self) -> None:
        self._picture.close()


def _open(path: Path) -> ImageFile.ImageFile:
    try:
        return Image.open(path, formats=("PNG", "JPEG", "GIF", "BMP"))
    except UnidentifiedImageError as error:
        raise damaged(path, "its header cannot be read") from error
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise ReadError(
            path, f"claims more than the limit of {limit:,} pixels for its format. Use TIFF."
        ) from error


def _check_gif_end(path: Path) -> None:
    """Pillow takes the end of the file for the end of the animation."""
    with path.open("rb") as file:
        file.seek(-min(path.stat().st_size, 64), os.SEEK_END)
        if _GIF_END not in file.read():
            raise damaged(path, "its end is missing")


def _orientation(picture: ImageFile.ImageFile) -> int:
    # Asking a PNG that has shown no EXIF so far would decode all its pixels.
    has_exif = picture.format != "PNG" or "exif" in picture.info
    return int(picture.getexif().get(ExifTags.Base.Orientation, 1)) if has_exif else 1


def _mode(picture: ImageFile.ImageFile, is_animated: bool) -> str:
    """Choose between grey, colour, and colour with alpha."""
    is_gif = picture.format == "GIF"
    if is_gif and picture.has_transparency_data:
        # Most animations use transparency only to keep pixels of the frame before.
        return "RGBA" if np.asarray(picture.convert("RGBA"))[..., 3].min() == 0 else "RGB"
    if picture.mode == "I;16":
        return "L"
    if picture.has_transparency_data:
        return "RGBA"
    is_gray = picture.mode in ("1", "L") and not (is_gif and is_animated)
    return "L" if is_gray else "RGB"
