"""Digests of what a run has read, by which a resumed run knows its input."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from xxhash import xxh3_64

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.model.frames import Frame, FrameSource, WhiteLevel
from napari_meanshift.model.image import Image
from napari_meanshift.model.mosaic import Mosaic
from napari_meanshift.model.shelf import Shelf
from napari_meanshift.model.tiling import Box, Tiling, triple

TILE_DIGEST = "digest"
_GLANCE = (2, 128, 128)  # pixels either side of the centre
_FRAMES_PER_TASK = 16
_VOUCHED_FOR: set[UUID] = set()


def digest_of(frame: Frame) -> int:
    """Hash a frame's pixels and mask."""
    digest = xxh3_64()
    for pixels in (frame.values, frame.valid, frame.alpha):
        if pixels is not None:
            digest.update(np.ascontiguousarray(pixels).data)
    return digest.intdigest()


def chained(digests: Iterable[int], before: int = 0) -> int:
    """Extend a digest by others, in order."""
    return reduce(lambda seed, own: xxh3_64(own.to_bytes(8), seed).intdigest(), digests, before)


class Ledger(WhiteLevel):
    """The state of a run's first ordered stage, with the `digest` of all frames so far."""

    digest = 0


def ledger_stages() -> list[Stage]:
    """Return the stages that enter each Frame or Mosaic in a Ledger, and pass it on."""

    def hashed(frame: Frame | Mosaic) -> tuple[Any, list[int]]:
        if isinstance(frame, Frame):
            return frame, [digest_of(frame)]
        return frame, [frame.shelves.scratch.get(TILE_DIGEST, tile) for tile in frame.tiling.tiles]

    def enter(ledger: Ledger, item: tuple[Any, list[int]]) -> Any:
        frame, digests = item
        ledger.digest = chained(digests, ledger.digest)
        return ledger.settle(frame)

    return [Stage(hashed), Stage(enter, Ledger())]


def glance(source: FrameSource) -> int:
    """Hash the centres of the first, the middle and the last frame."""
    shape, last = source.image.shape_of("ZYX"), source.image.size("T") - 1
    center = triple(np.array(shape) // 2)
    box = Box(center, center).grown(_GLANCE, shape)
    return chained(digest_of(source.read(time, box)) for time in sorted({0, last // 2, last}))


class VouchedSource(FrameSource):
    """A source that a worker uses only if it has the same `glance` there.

    Zarr reads an array that it cannot find as zeros, without an error.
    """

    def __init__(self, image: Image, mask: Any) -> None:
        super().__init__(image, mask)
        self.glance, self._name = glance(self), uuid4()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._name not in _VOUCHED_FOR and glance(self) != self.glance:
            raise ValueError(
                "A worker reads other pixels than this process does. Open the input by an absolute "
                "path that all workers can see."
            )
        _VOUCHED_FOR.add(self._name)


def digest_until(source: FrameSource, stop: int, team: Team) -> int:
    """Read the first frames again, and return what a Ledger would hold after them."""
    if team.tiled:
        tiling = Tiling.of(source.image)
        parts = ((time, tiling.box(tile)) for time in range(stop) for tile in tiling.tiles)
        return chained(team.spread(partial(_tile_digest, source), parts, share=0))
    batches = (range(stop)[at : at + _FRAMES_PER_TASK] for at in range(0, stop, _FRAMES_PER_TASK))
    return chained(own for some in team.spread(partial(_digests, source), batches) for own in some)


def tiles_are_unchanged(source: FrameSource, time: int, scratch: Shelf, team: Team) -> bool:
    """Compare the tiles that were shelved of an unfinished frame with the source."""
    tiling = Tiling.of(source.image)
    tiles = [tile for tile in tiling.tiles if scratch.has(TILE_DIGEST, tile)]
    parts = ((time, tiling.box(tile)) for tile in tiles)
    found = team.spread(partial(_tile_digest, source), parts, share=0)
    return list(found) == [scratch.get(TILE_DIGEST, tile) for tile in tiles]


def _tile_digest(source: FrameSource, part: tuple[int, Box], _: Team) -> int:
    return digest_of(source.read(*part))


def _digests(source: FrameSource, times: range, team: Team) -> list[int]:
    digests = []
    for frame in source.frames(times):
        team.check()
        digests.append(digest_of(frame))
    return digests
