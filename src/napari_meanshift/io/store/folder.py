"""A store's folder from its beginning to its finish. docs/large-data.md is the specification.

All that a run writes lies in a draft folder until it ends, and only then does the store get the
metadata of an OME-Zarr. So no program can take an unfinished store for an image.
"""

import shutil
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import zarr

from napari_meanshift.io.atomic import replacing
from napari_meanshift.io.documents import from_json, to_json
from napari_meanshift.io.errors import blaming
from napari_meanshift.io.store.shelf import DiskShelf
from napari_meanshift.model.mosaic import Shelves

VERSION = 1
KEY = "meanshift"  # of the header among the attributes, and the folder of the records
_DRAFT = "unfinished-"


def read_header(path: Path) -> dict[str, Any] | None:
    """Return what a run noted in a store, or None if `path` is no such store."""
    if not (path / "zarr.json").is_file():
        return None
    with blaming(path):
        header = zarr.open(path, mode="r").attrs.get(KEY)
        return None if header is None else from_json(path, to_json(header), VERSION)


class Draft(NamedTuple):
    """The folder of an unfinished run.

    Each fresh start gets a new one, so a worker that is still busy with the last harms nothing.
    """

    folder: Path

    @classmethod
    def begin(cls, path: Path, header: Mapping[str, Any]) -> "Draft":
        """Replace whatever store is at `path` by an empty, unfinished one."""
        name = uuid4().hex[:12]
        # A new folder appears with its header, without which the next run would not dare use it.
        with nullcontext(path) if path.exists() else replacing(path) as folder:
            _write_attributes(folder, {KEY: {**header, "finished": False, "draft": name}})
        _delete(path, but={"zarr.json"})
        draft = cls(path / f"{_DRAFT}{name}")
        _write_attributes(draft.folder / KEY, {})
        return draft

    @classmethod
    def of(cls, path: Path, header: Mapping[str, Any]) -> "Draft":
        """Find the draft of an unfinished store."""
        return cls(path / f"{_DRAFT}{int(header['draft'], 16):012x}")

    def shelves(self, time: int) -> Shelves:
        """Return the room for one frame."""
        return Shelves(self.scratch(time), self.kept(time))

    def scratch(self, time: int) -> DiskShelf:
        """Return the shelf for a frame's tiles."""
        return DiskShelf(self.folder, f"tiles-{time}")

    def kept(self, time: int) -> DiskShelf:
        """Return the shelf for a frame's record."""
        return DiskShelf(self.folder / KEY, str(time))

    def states(self, time: int) -> DiskShelf:
        """Return the shelf for what the ordered stages remember before a frame."""
        return DiskShelf(self.folder, f"states-{time}")

    @property
    def done(self) -> int:
        """The number of frames that are finished."""
        notes = DiskShelf(self.folder, "notes")
        return int(notes.get("done", 0)) if notes.has("done", 0) else 0

    @property
    def begun(self) -> list[int]:
        """The unfinished frames that have tiles."""
        return self._times("tiles", self.done)

    @property
    def has_work(self) -> bool:
        """Whether starting afresh would lose anything."""
        return self.done > 0 or self.scratch(0).has("read done", 0)

    def rewind(self) -> None:
        """Forget the states beyond the finished frames, since nothing vouches for their input."""
        for time in self._times("states", self.done + 1):
            self.states(time).clear()

    def commit(self, times: range) -> None:
        """Note that the next frames are finished, and delete what only they needed."""
        DiskShelf(self.folder, "notes").put("done", 0, times.stop)
        self.states(times.start).clear()
        self.scratch(times.start - 1).clear()

    def publish(self, attributes: Mapping[str, Any]) -> None:
        """Move the levels and the records into place. If interrupted, it can be done again."""
        path = self.folder.parent
        for member in list(self.folder.iterdir()):
            if member.name.isdigit() or member.name == KEY:
                member.rename(path / member.name)
        _write_attributes(path, attributes)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _times(self, kind: str, first: int) -> list[int]:
        times = (int(path.name.removeprefix(f"{kind}-")) for path in self.folder.glob(f"{kind}-*"))
        return sorted(time for time in times if time >= first)


def _write_attributes(path: Path, attributes: Mapping[str, Any]) -> None:
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    with replacing(path / "zarr.json") as draft:
        draft.write_bytes(to_json(group, indent=2))


def _delete(path: Path, but: set[str]) -> None:
    for member in list(path.iterdir()):
        if member.is_dir() and not member.is_symlink():
            shutil.rmtree(member)
        elif member.name not in but:
            member.unlink()
