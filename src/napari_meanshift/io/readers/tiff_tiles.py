"""Parts of a tiled TIFF, since one plane of a slide may not fit in memory."""

from pathlib import Path
from typing import Any

import zarr
from tifffile import TiffFile
from zarr.storage import WrapperStore

from napari_meanshift.io.lazy import Key, LazyArray, Shared


def tiled_pixels(path: Path, shared: Shared[TiffFile], stored: Any) -> LazyArray:
    """Make an array of one level that reads only the tiles that an index touches."""
    array = zarr.open_array(_WholeTiles(stored.aszarr(level=0)), mode="r")

    def read(key: Key) -> Any:
        with shared:
            return array[key]

    return LazyArray(path, stored.shape, stored.dtype, read)


class _WholeTiles(WrapperStore[Any]):
    """Zarr asks for a range of a tile's bytes, and tifffile serves only whole tiles."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        tile = await self._store.get(key, prototype)
        if tile is None or byte_range is None:
            return tile
        return tile[byte_range.start : byte_range.end]
