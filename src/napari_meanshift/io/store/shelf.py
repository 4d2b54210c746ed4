"""A Shelf of files, which all workers share and which outlasts an interrupted run."""

import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any
from urllib.parse import quote
from uuid import uuid4

import numpy as np

_OWN_PACKAGES = tuple(
    f"napari_meanshift.{name}." for name in ("model", "kernels", "execution", "tracking", "methods")
)
_PLAIN = {
    "builtins": {"set", "frozenset", "slice", "range"},
    "numpy": {"ndarray", "dtype"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
}


class DiskShelf:
    """The folder `place` within the folder `root`. A value is there whole, or not at all."""

    in_memory = False

    def __init__(self, root: Path, place: str) -> None:
        self.root, self.place, self._folder = root, place, root / quote(place, safe="")

    def put(self, name: str, tile: int, value: Any) -> None:
        """Store a value."""
        is_array = isinstance(value, np.ndarray)
        with self.writing(_stem(name, tile) + (".npy" if is_array else ".pickle")) as file:
            if is_array:
                # Given the file itself, NumPy loses its end on a full disk and says nothing.
                np.save(SimpleNamespace(write=file.write), value, allow_pickle=False)
            else:
                _Pickler(file, self.root).dump(value)

    def get(self, name: str, tile: int) -> Any:
        """Return a value. An array is mapped into memory."""
        if (path := self.path(f"{_stem(name, tile)}.npy")).exists():
            return np.asarray(np.load(path, mmap_mode="r"))
        with self.path(f"{_stem(name, tile)}.pickle").open("rb") as file:
            return _Unpickler(file, self.root).load()

    def has(self, name: str, tile: int) -> bool:
        """Tell whether a value is there."""
        return any(self.path(_stem(name, tile) + end).exists() for end in (".npy", ".pickle"))

    def drop(self, name: str) -> None:
        """Delete all values of a name."""
        for path in self._folder.glob(f"{quote(name, safe='')}+*"):
            with suppress(PermissionError):  # on Windows, while it is mapped; `clear` comes later
                path.unlink()

    def clear(self) -> None:
        """Delete everything."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def path(self, filename: str) -> Path:
        """Return where a file lies."""
        return self._folder / filename

    @contextmanager
    def writing(self, filename: str) -> Iterator[IO[bytes]]:
        """Lend a file that gets its name once it is complete."""
        self._folder.mkdir(exist_ok=True)
        draft = self.path(f".{uuid4().hex}")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(self.path(filename))
        finally:
            draft.unlink(missing_ok=True)


def _stem(name: str, tile: int) -> str:
    return f"{quote(name, safe='')}+{tile:d}"


class _Pickler(pickle.Pickler):
    def __init__(self, file: IO[bytes], root: Path) -> None:
        super().__init__(file, protocol=5)
        self._root = root

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, DiskShelf):
            return NotImplemented
        # Relative to the root, so that the folder may be moved.
        return DiskShelf, (value.root.relative_to(self._root).name, value.place)


class _Unpickler(pickle.Unpickler):
    """Builds data and nothing else, since a folder may come from anyone."""

    def __init__(self, file: IO[bytes], root: Path) -> None:
        super().__init__(file)
        self._root = root

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, DiskShelf.__name__):
            return lambda folder, place: DiskShelf(self._root / quote(folder, safe=""), place)
        if name in _PLAIN.get(module, ()):
            return super().find_class(module, name)
        if module.startswith(_OWN_PACKAGES):
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} has no place on a shelf")
