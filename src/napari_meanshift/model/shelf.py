"""Where the tiles of a large frame wait between the steps of the work."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from napari_meanshift.model.tiling import Box, Tiling


class Shelf(Protocol):
    """Holds values by the name of a step and the number of a tile. They must not be modified.

    A value is an array, or is made of arrays, Python's plain types and this package's classes.
    """

    in_memory: bool

    def put(self, name: str, tile: int, value: Any) -> None:
        """Store a value."""

    def get(self, name: str, tile: int) -> Any:
        """Return a value. Of an array on disk, only what is indexed is read."""

    def has(self, name: str, tile: int) -> bool:
        """Tell whether a value is there."""

    def drop(self, name: str) -> None:
        """Forget all values of a name."""


class MemoryShelf:
    """A Shelf for a run in one process."""

    in_memory = True

    def __init__(self) -> None:
        self._values: dict[str, dict[int, Any]] = {}

    def put(self, name: str, tile: int, value: Any) -> None:
        """Store a value."""
        self._values.setdefault(name, {})[tile] = value

    def get(self, name: str, tile: int) -> Any:
        """Return a value."""
        return self._values[name][tile]

    def has(self, name: str, tile: int) -> bool:
        """Tell whether a value is there."""
        return tile in self._values.get(name, ())

    def drop(self, name: str) -> None:
        """Forget all values of a name."""
        self._values.pop(name, None)


class TiledArray(NamedTuple):
    """An array whose first axes are Z, Y and X, kept on a shelf tile by tile."""

    shelf: Shelf
    name: str
    tiling: Tiling

    def put(self, tile: int, pixels: np.ndarray) -> None:
        """Store one tile."""
        self.shelf.put(self.name, tile, np.ascontiguousarray(pixels))

    def tile(self, tile: int) -> np.ndarray:
        """Return one tile, read-only."""
        pixels = np.asarray(self.shelf.get(self.name, tile)).view()
        pixels.flags.writeable = False
        return pixels

    def read(self, box: Box) -> np.ndarray:
        """Copy any box into a new array."""
        tiles = self.tiling.touching(box)
        example = self.tile(tiles[0])
        pixels = np.empty((*box.shape, *example.shape[3:]), example.dtype)
        for tile in tiles:
            held = self.tiling.box(tile)
            shared = held.overlap(box)
            pixels[shared.inside(box)] = self.tile(tile)[shared.inside(held)]
        return pixels

    def take(self, positions: np.ndarray) -> np.ndarray:
        """Look up flat ZYX positions."""
        tiles, within = self.tiling.locate(positions)
        example = self.tile(0)
        found = np.empty((len(positions), *example.shape[3:]), example.dtype)
        for tile, rows in by_tile(tiles):
            found[rows] = self.tile(tile).reshape(-1, *example.shape[3:])[within[rows]]
        return found

    def drop(self) -> None:
        """Free its room."""
        self.shelf.drop(self.name)


def by_tile(tiles: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Pair each tile that occurs with the places where it does."""
    order = np.argsort(tiles, kind="stable")
    present, starts = np.unique(tiles[order], return_index=True)
    return list(zip(present.tolist(), np.split(order, starts[1:]), strict=False))
