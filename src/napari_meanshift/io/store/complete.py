"""Reads a store in which every chunk was written, so that one that is missing was lost."""

from pathlib import Path
from typing import Any

import zarr
from zarr.storage import LocalStore

from napari_meanshift.io.errors import damaged


def open_complete(path: Path, member: str = "") -> Any:
    """Open a store or an array of it, read-only. Zarr itself reads a missing chunk as zeros."""
    return zarr.open(_Complete(path, read_only=True), path=member, mode="r")


class _Complete(LocalStore):
    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        return self._checked(key, await super().get(key, *arguments, **options))

    def get_sync(self, key: str, **options: Any) -> Any:
        return self._checked(key, super().get_sync(key, **options))

    def _checked(self, key: str, content: Any) -> Any:
        if content is None and key.split("/")[1:2] == ["c"]:
            raise damaged(self.root, f'its chunk "{key}" is missing')
        return content
