"""Runs that write into an OME-Zarr store as they go, in bounded memory, and can be resumed."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from json import loads
from pathlib import Path
from typing import Any

import numpy as np

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.resuming import check_same_run, digest_before, marks_of
from napari_meanshift.execution.checkpoints import finished_times
from napari_meanshift.execution.cluster import active_client
from napari_meanshift.execution.fingerprints import VouchedSource, ledger_stages
from napari_meanshift.execution.mosaics import read_mosaic
from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.resources import Backend
from napari_meanshift.execution.team import Team
from napari_meanshift.io.documents import to_json
from napari_meanshift.io.result_format import describe_run
from napari_meanshift.io.store.folder import KEY, VERSION, Draft, read_header
from napari_meanshift.io.store.guards import check_target, store_path, writing_alone
from napari_meanshift.io.store.pyramid import Pyramid
from napari_meanshift.io.store.result import StoredResult, stored_axes
from napari_meanshift.io.writers.ome_zarr import describe_pyramid
from napari_meanshift.model.frames import FrameSource
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Settings
from napari_meanshift.model.sources import files_of
from napari_meanshift.model.tiling import is_large
from napari_meanshift.model.views import Blank

_NEARLY = 0.99  # a whole number of frames means that they are written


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
        done, total = 0, image.size("T")

        def report() -> None:
            if progress:
                begun = round(min(1 - team.frame_left, _NEARLY), 4)
                progress(done + begun if begun else done, total)

        client = active_client()
        team = Team(workers, image, total, report, backend=backend, tiled=tiled, client=client)
        with self._claimed() as old, team:
            # Stages travel to workers, so they must not hold the pixels.
            described = replace(image, data=Blank(image.data), layer=None)
            stages = [*ledger_stages(), *stages_for(described, team)]
            if team.cluster is not None:  # reading a Dask array would wait with no way to stop
                team.cluster.await_worker()
            source = VouchedSource(image, self.mask)
            header = self.described() | marks_of(source, team)
            draft = self._draft(old, header, source, team)
            done = total if draft is None else draft.done
            report()
            if draft is not None and done < total:
                stages.append(writer_for(self.pyramid(draft), draft, team))
                with closing(_fill(draft, source, stages, team)) as filling:
                    for done in filling:  # noqa: B007
                        team.frame_left = 1
                        report()
            if draft is not None:
                self.publish(draft, header, digest_before(draft, total))
        return self.result

    @property
    def result(self) -> StoredResult:
        """The finished store."""
        image = self.image
        return StoredResult(self.path, image, image.label_axes if self.is_labels else image.axes)

    def begin(self, header: Mapping[str, Any]) -> Draft:
        """Start an empty store, unless that would destroy something."""
        check_target(self.path, [*files_of(self.image), *files_of(self.mask)], self.overwrite)
        draft = Draft.begin(self.path, header)
        dtype = np.int32 if self.is_labels else np.float32
        Pyramid.create(draft.folder, self.image, self._axes, dtype)
        return draft

    def pyramid(self, draft: Draft) -> Pyramid:
        """Open the levels of an unfinished store."""
        return Pyramid.open(draft.folder, self.image, self._axes)

    def publish(self, draft: Draft, header: Mapping[str, Any], digest: int | None) -> None:
        """Finish a store."""
        ome = describe_pyramid(self.image, self._axes, self.is_labels)
        draft.publish({"ome": ome, KEY: {**header, "finished": True, "digest": digest}})

    def described(self) -> dict[str, Any]:
        """Return the part of the header that says what the store holds."""
        about = describe_run(self.image, self.settings, VERSION) | {"first_frame": self.first_frame}
        return dict(loads(to_json(about)))

    @cached_property
    def path(self) -> Path:
        """Where the store is."""
        return store_path(self.out)

    @property
    def _axes(self) -> str:
        return stored_axes(self.result.axes)

    def _draft(
        self, old: dict[str, Any] | None, header: dict[str, Any], source: FrameSource, team: Team
    ) -> Draft | None:
        """Begin or resume. None means that this very run has been finished before."""
        if old is None:
            return self.begin(header)
        draft = None if old["finished"] else Draft.of(self.path, old)
        if draft is not None and not draft.has_work:
            return replace(self, overwrite=True).begin(header)
        header["input"]["name"] = old["input"]["name"]  # a file may be renamed
        check_same_run(self.path, old, header, source, team)
        if draft is not None:
            draft.rewind()
        return draft

    @contextmanager
    def _claimed(self) -> Iterator[dict[str, Any] | None]:
        """Lend the header of the run to go on with. A finished store is only read, so is shared."""
        old = None if self.overwrite else read_header(self.path)
        if old is not None and old["finished"]:
            yield old
            return
        with writing_alone(self.path):
            yield None if self.overwrite else read_header(self.path)


def _fill(
    draft: Draft, source: FrameSource, stages: list[Stage], team: Team
) -> Generator[int, None, None]:
    """Work on the frames that are left, and yield how many are finished."""
    read: Callable[[range], Iterable[Any]] = source.frames
    if team.tiled:  # as a stage, so that a cluster may read several at once
        shelve = Stage(lambda time: read_mosaic(source, time, draft.shelves(time), team))
        read, stages = iter, [shelve, *stages]
    left = range(draft.done, source.image.size("T"))
    with closing(finished_times(read, left, source.image, stages, draft.states, team)) as finished:
        for times in finished:
            draft.commit(times)
            yield times.stop
