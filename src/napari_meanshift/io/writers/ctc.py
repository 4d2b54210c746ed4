"""The Cell Tracking Challenge's result folder: a mask for each frame, and res_track.txt."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

from napari_meanshift.io.writers.content import Content, Regions, check_ids, laid_out
from napari_meanshift.kernels.runs import paint_runs


@dataclass
class _Track:
    number: int
    first: int
    last: int
    parent: int


class _Tracks:
    """Numbers tracks by the challenge's rules: none has a gap, and none outlives its division."""

    def __init__(self) -> None:
        self.all: list[_Track] = []
        self._current: dict[int, _Track] = {}

    def numbers(self, time: int, regions: Regions) -> np.ndarray:
        """Take the next frame, and return the track of each region from region 0."""
        ids = regions.ids[1:].tolist()
        mothers = {
            child: self._current[mother].number
            for child, mother in regions.parents.items()
            if child not in self._current and mother in self._current
        }
        divided = set(mothers.values())
        for id_ in ids:
            track = self._current.get(id_)
            if track is not None and track.last == time - 1 and track.number not in divided:
                track.last = time
                continue
            parent = mothers.get(id_, 0) if track is None else track.number
            self._current[id_] = _Track(len(self.all) + 1, time, time, parent)
            self.all.append(self._current[id_])
        check_ids(len(self.all), np.uint16, "the challenge's masks", "Write a .meanshift.tif.")
        return np.array([0, *(self._current[id_].number for id_ in ids)], np.int32)


def write_ctc(path: Path, content: Content) -> None:
    """Write the folder. A track that resumes after a gap is a new one, whose parent is the old."""
    path.mkdir()
    digits = max(3, len(str(content.image.size("T") - 1)))
    axes, tracks = "ZYX" if content.image.size("Z") > 1 else "YX", _Tracks()
    with closing(content.each(lambda moment: moment)) as moments:
        for moment in moments:
            regions, mask = moment.labelled(), np.empty(moment.pixels.shape, np.int32)
            numbers = tracks.numbers(moment.time, regions)
            paint_runs(regions.runs.ends, regions.runs.regions, numbers, mask.reshape(-1))
            tifffile.imwrite(
                path / f"mask{moment.time:0{digits}}.tif",
                laid_out(mask, axes).astype(np.uint16),
                photometric="minisblack",
                compression="zlib",
                compressionargs={"level": 1},
                metadata={"axes": axes},
            )
    lines = (f"{t.number} {t.first} {t.last} {t.parent}\n" for t in tracks.all)
    (path / "res_track.txt").write_text("".join(lines), newline="\n")
