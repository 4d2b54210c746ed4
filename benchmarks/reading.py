"""Reading 1,000 frames one at a time, against each format's own library."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np
import psutil
import tifffile
import zarr

import napari_meanshift as ms
from common import best_seconds, print_machine, print_table, read_clip, write_video

FRAMES = 1000
Frames = Callable[[Path], Iterable[np.ndarray]]


def write_files(folder: Path) -> None:
    """Write the looped foreman clip in each format: video in colour, the others in grey."""
    clip = read_clip("foreman")
    write_video(folder / "clip.mp4", "foreman", FRAMES)
    stack = clip[np.arange(FRAMES) % len(clip), ..., 1]
    tifffile.imwrite(folder / "imagej.tif", stack, imagej=True, metadata={"axes": "TYX"})
    tifffile.imwrite(folder / "zlib.ome.tif", stack, compression="zlib", metadata={"axes": "TYX"})
    zarr.create_array(
        folder / "stack.zarr", data=stack, chunks=(1, 288, 352), dimension_names="tyx"
    )
    (folder / "frames").mkdir()
    for time, frame in enumerate(stack):
        tifffile.imwrite(folder / "frames" / f"t{time:04}.tif", frame)


def by_av(path: Path) -> Iterator[np.ndarray]:
    """Decode a video in order."""
    with av.open(path) as video:
        yield from (frame.to_ndarray(format="rgb24") for frame in video.decode(video=0))


def by_tifffile(path: Path) -> Iterator[np.ndarray]:
    """Read a TIFF a page at a time."""
    with tifffile.TiffFile(path) as tiff:
        yield from (page.asarray() for page in tiff.pages)


def by_zarr(path: Path) -> Iterator[np.ndarray]:
    """Read a Zarr array a chunk at a time."""
    return map(zarr.open_array(path, mode="r").__getitem__, range(FRAMES))


def by_file(path: Path) -> Iterator[np.ndarray]:
    """Read a folder a TIFF at a time."""
    return map(tifffile.imread, sorted(path.iterdir()))


def by_meanshift(path: Path) -> Iterable[np.ndarray]:
    """Open anything, and take its frames in order."""
    return ms.read(path).data


def row(title: str, path: Path, library: Frames) -> list[str]:
    """Time both readers, opening included, and watch the memory of ours after its 100th frame."""

    def drain(frames: Frames) -> None:
        deque(frames(path), maxlen=0)

    theirs, ours = best_seconds(partial(drain, library), partial(drain, by_meanshift))
    process = psutil.Process()
    resident = [process.memory_info().rss for _ in by_meanshift(path)]
    growth = (max(resident[100:]) - resident[100]) / 1e6
    per_frame = [f"{1000 * seconds / FRAMES:.3f}" for seconds in (ours, theirs)]
    return [title, *per_frame, f"{ours / theirs:.2f}", f"{growth:.1f}"]


def main() -> None:
    """Print the table."""
    print_machine()
    cases = [
        ("H.264 MP4", "clip.mp4", by_av),
        ("ImageJ TIFF", "imagej.tif", by_tifffile),
        ("OME-TIFF, zlib", "zlib.ome.tif", by_tifffile),
        ("Zarr", "stack.zarr", by_zarr),
        ("Folder of TIFFs", "frames", by_file),
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        print_table(
            ["Format", "`ms.read`, ms a frame", "Its library", "Ratio", "Memory growth, MB"],
            (row(title, Path(folder, name), library) for title, name, library in cases),
        )


if __name__ == "__main__":
    main()
