"""Runs that write into an OME-Zarr store as they go, in bounded memory, and can be resumed."""

import math
import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from json import loads
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.execution.checkpoints import finished_times
from napari_meanshift.execution.cluster import active_client
from napari_meanshift.execution.fingerprints import (
    digest_until,
    glance,
    ledger_stages,
    tiles_are_unchanged,
)
from napari_meanshift.execution.mosaics import read_mosaic
from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.relay import STATE
from napari_meanshift.execution.resources import Backend
from napari_meanshift.execution.team import Team
from napari_meanshift.io.documents import to_json
from napari_meanshift.io.errors import OccupiedError
from napari_meanshift.io.result_format import describe_run
from napari_meanshift.io.store.folder import KEY, VERSION, Draft, read_header
from napari_meanshift.io.store.guards import check_target, store_path
from napari_meanshift.io.store.pyramid import Pyramid
from napari_meanshift.io.store.result import StoredResult, stored_axes
from napari_meanshift.io.writers.ome_zarr import describe_pyramid
from napari_meanshift.model.frames import FrameSource
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings
from napari_meanshift.model.sources import files_of
from napari_meanshift.model.tiling import is_large
from napari_meanshift.model.views import Blank

_LEDGER = 0  # its place among the ordered stages
_AFRESH = "Choose another output, or start afresh with overwrite=True (--overwrite)."
# What must be the same for a store to be resumed or reused, and what to call it.
_IDENTITY = {
    "method": "another method",
    "settings": "other settings",
    "input": "other input, or other axes or spacing",
    "first_frame": "other frames",
    "glance": "other input or another mask",
    "backend": "another backend",
}


@dataclass(frozen=True)
class StoredRun:
    """One run into a store.

    Attributes
    ----------
    out, overwrite
        As for `segment`.
    image, mask, first_frame
        The frames to work on, and the number of the first.
    settings
        As the user gave them.
    is_labels
        Whether it writes labels, or else a filtered image.
    obstacle
        Why large frames cannot be worked on in tiles, if so.

    """

    out: str | os.PathLike[str]
    overwrite: bool
    image: Image
    mask: Any
    first_frame: int
    settings: Settings
    is_labels: bool
    obstacle: str | None

    def run(
        self,
        stages_for: Callable[[Image, Team], list[Stage]],
        writer_for: Callable[[Pyramid, Draft, Team], Stage],
        workers: int | None,
        progress: Progress | None,
        backend: Backend,
    ) -> StoredResult:
        """Do whatever is left to do. The writer takes what the last of the stages gives."""
        image, tiled = self.image, is_large(self.image)
        if tiled and self.obstacle:
            raise ValueError(
                f"Frames of shape {image.shape_of('ZYX')} go into a store in tiles, but "
                f"{self.obstacle} Or leave out `out`, to work in memory."
            )
        source, done, total = FrameSource(image, self.mask), 0, image.size("T")

        def report() -> None:
            if progress:
                progress(done, total)

        client = active_client()
        with Team(
            workers, image, total, report, backend=backend, tiled=tiled, client=client
        ) as team:
            # Stages travel to workers, so they must not hold the pixels.
            described = replace(image, data=Blank(image.data), layer=None)
            stages = [*ledger_stages(), *stages_for(described, team)]
            header = self._header(source, team)
            draft = self._draft(header, source, team)
            done = total if draft is None else draft.done
            report()
            if draft is not None and done < total:
                stages.append(writer_for(self.pyramid(draft), draft, team))
                with closing(_fill(draft, source, stages, team)) as filling:
                    for done in filling:  # noqa: B007
                        report()
            if draft is not None:
                self.publish(draft, header, draft.states(total).get(STATE, _LEDGER).digest)
        return self.result

    @property
    def result(self) -> StoredResult:
        """The finished store."""
        image = self.image
        return StoredResult(self._path, image, image.label_axes if self.is_labels else image.axes)

    def begin(self, header: Mapping[str, Any]) -> Draft:
        """Start an empty store."""
        draft = Draft.begin(self._path, header)
        dtype = np.int32 if self.is_labels else np.float32
        Pyramid.create(draft.folder, self.image, self._axes, dtype)
        return draft

    def pyramid(self, draft: Draft) -> Pyramid:
        """Open the levels of an unfinished store."""
        return Pyramid.open(draft.folder, self.image, self._axes, writable=True)

    def publish(self, draft: Draft, header: Mapping[str, Any], digest: int | None) -> None:
        """Finish a store."""
        ome = describe_pyramid(self.image, self._axes, self.is_labels)
        draft.publish({"ome": ome, KEY: {**header, "finished": True, "digest": digest}})

    def described(self) -> dict[str, Any]:
        """Return the part of the header that says what the store holds."""
        about = describe_run(self.image, self.settings, VERSION) | {"first_frame": self.first_frame}
        return dict(loads(to_json(about)))

    def check_target(self) -> None:
        """Refuse a path at which starting afresh would destroy something."""
        sources = [*files_of(self.image), *files_of(self.mask)]
        check_target(self._path, sources, self.overwrite)

    @cached_property
    def _path(self) -> Path:
        return store_path(self.out)

    @property
    def _axes(self) -> str:
        return stored_axes(self.result.axes)

    def _header(self, source: FrameSource, team: Team) -> dict[str, Any]:
        return self.described() | {
            "glance": glance(source),
            "backend": team.backend,
            "code": _code(),
        }

    def _draft(self, header: dict[str, Any], source: FrameSource, team: Team) -> Draft | None:
        """Begin or resume. None means that this very run has been finished before."""
        path = self._path
        old = None if self.overwrite else read_header(path)
        if old is not None and not old["finished"] and not Draft.of(path, old).has_work:
            replace(self, overwrite=True).check_target()
            return self.begin(header)
        if old is None:
            self.check_target()
            return self.begin(header)

        def refuse(difference: str) -> OccupiedError:
            what = "a finished result" if old["finished"] else "an unfinished run"
            return OccupiedError(f"{path} holds {what} with {difference}. {_AFRESH}")

        header["input"]["name"] = old["input"]["name"]  # a file may be renamed
        for key, difference in _IDENTITY.items():
            if old.get(key) != header.get(key):
                raise refuse(difference + _changed(old.get(key), header.get(key)))
        if old.get("code") != header["code"]:
            raise refuse("another release of napari-meanshift")
        if old["finished"]:
            if digest_until(source, self.image.size("T"), team) != old["digest"]:
                raise refuse(_IDENTITY["glance"])
            return None
        draft = Draft.of(path, old)
        done = draft.done
        expected = draft.states(done).get(STATE, _LEDGER).digest
        is_same = all(tiles_are_unchanged(source, t, draft.scratch(t), team) for t in draft.begun)
        if not is_same or digest_until(source, done, team) != expected:
            raise refuse(_IDENTITY["glance"])
        return draft


def _fill(
    draft: Draft, source: FrameSource, stages: list[Stage], team: Team
) -> Generator[int, None, None]:
    """Work on the frames that are left, and yield how many are finished."""
    read: Callable[[range], Iterable[Any]] = source.frames
    if team.tiled:  # as a stage, so that a cluster may read several at once
        shelve = Stage(lambda time: read_mosaic(source, time, draft.shelves(time), team))
        read, stages = iter, [shelve, *stages]
    left = range(draft.done, source.image.size("T"))
    pixels = math.prod(source.image.shape_of("ZYX"))
    with closing(finished_times(read, left, pixels, stages, draft.states, team)) as finished:
        for times in finished:
            draft.commit(times)
            yield times.stop


def _changed(old: Any, new: Any) -> str:
    """Name the first entry in which two mappings differ."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return ""
    name = next(name for name in old | new if old.get(name) != new.get(name))
    return f" ({name} was {old.get(name)!r}, and is now {new.get(name)!r})"


@cache
def _code() -> str:
    """Hash the code that decides a result, and whose objects an unfinished store holds."""
    root = Path(str(files("napari_meanshift")))
    packages = ("model", "kernels", "execution", "tracking", "methods")
    paths = (
        p for name in packages for end in ("py", "json") for p in (root / name).rglob(f"*.{end}")
    )
    return xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sorted(paths)))
