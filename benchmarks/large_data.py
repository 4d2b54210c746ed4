"""Makes the large inputs of large.py from real images, and keeps them for the next run."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
import zarr

from common import data_files, read_stack

FRAME_SIDE = 2048
_BLOCK = 1000  # the slide's chunks, which on purpose do not line up with any tile


def time_lapse(folder: Path, frames: int) -> Path:
    """Mirror HeLa nuclei out to 16-bit frames of FRAME_SIDE, and play them back and forth."""
    if not (path := folder / f"lapse-{frames}.zarr").exists():
        stack = read_stack("ctc/Fluo-N2DL-HeLa/01")
        order = np.pad(np.arange(len(stack)), (0, frames), "reflect")[:frames]
        shape, chunks = (frames, FRAME_SIDE, FRAME_SIDE), (1, FRAME_SIDE // 2, FRAME_SIDE // 2)
        array = zarr.create_array(_draft(path), shape=shape, chunks=chunks, dtype=stack.dtype)
        for time, source in enumerate(order):
            array[time] = _mirrored(stack[source], FRAME_SIDE)
        _draft(path).rename(path)
    return path


def slide(folder: Path, side: int) -> Path:
    """Lay stained tissue from MoNuSeg, turned at random, into an 8-bit colour image."""
    if not (path := folder / f"slide-{side}.zarr").exists():
        fields = [_mirrored(iio.imread(f)[..., :3], _BLOCK) for f in data_files("monuseg/*1.png")]
        array = zarr.create_array(
            _draft(path), shape=(side, side, 3), chunks=(_BLOCK, _BLOCK, 3), dtype=np.uint8
        )
        rng = np.random.default_rng(0)
        for row, column in np.ndindex(*[-(-side // _BLOCK)] * 2):
            y, x = row * _BLOCK, column * _BLOCK
            field = np.rot90(fields[(row + column) % len(fields)], rng.integers(4))
            array[y : y + _BLOCK, x : x + _BLOCK] = field[: side - y, : side - x]
        _draft(path).rename(path)
    return path


def _mirrored(picture: np.ndarray, side: int) -> np.ndarray:
    widths = [(0, side), (0, side), (0, 0)][: picture.ndim]
    return np.pad(picture, widths, "symmetric")[:side, :side]


def _draft(path: Path) -> Path:
    return path.with_suffix(".draft")
