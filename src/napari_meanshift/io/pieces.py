"""Keeps what can only be decoded whole, such as a strip or a picture, between boxes of it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numpy as np

MAX_KEPT_BYTES = 256_000_000  # the strips behind a row of tiles of a large slide


class _Piece:
    def __init__(self) -> None:
        self.decoding = threading.Lock()
        self.pixels: np.ndarray | None = None
        self.unread = self.kept_bytes = 0


class _Pieces:
    """A piece is let go once as much as it holds has been read, or to make room for a later one."""

    def __init__(self) -> None:
        self._pieces: OrderedDict[Hashable, _Piece] = OrderedDict()
        self._lock, self._kept_bytes = threading.Lock(), 0

    def part(self, name: Hashable, decode: Callable[[], Any], key: Any) -> np.ndarray:
        """Return ``decode()[key]``. A `name` always stands for the same pixels."""
        with self._lock:
            piece = self._pieces.setdefault(name, _Piece())
            self._pieces.move_to_end(name)
        with piece.decoding:
            if is_fresh := piece.pixels is None:
                piece.pixels = np.asarray(decode())
                piece.unread = piece.pixels.size
            assert piece.pixels is not None
            part = np.asarray(piece.pixels[key])
            piece.unread -= part.size
            if is_fresh and piece.unread <= 0:
                piece.pixels = None  # the caller may have it, since nobody else will
            else:
                part = part.copy()
            self._settle(name, piece)
        return part

    def _settle(self, name: Hashable, piece: _Piece) -> None:
        with self._lock:
            if self._pieces.get(name) is not piece:
                return
            if piece.pixels is None or piece.unread <= 0:
                self._kept_bytes -= self._pieces.pop(name).kept_bytes
            elif not piece.kept_bytes:
                piece.kept_bytes = piece.pixels.nbytes
                self._kept_bytes += piece.kept_bytes
            while self._kept_bytes > MAX_KEPT_BYTES and len(self._pieces) > 1:
                self._kept_bytes -= self._pieces.popitem(last=False)[1].kept_bytes


part_of_piece = _Pieces().part


def version_of(path: Path) -> Hashable:
    """Name a file's present content, so that its pieces are found again when it is reopened."""
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
