"""Which formats can be written, and where. The command line's help reads this, so it is light."""

from pathlib import Path
from typing import NamedTuple

from napari_meanshift.io.errors import WriteError

_ZARR_MEMBERS = ("zarr.json", "[0-9]", "[0-9][0-9]", "meanshift", "unfinished-*", ".meanshift-*")


class OutputFormat(NamedTuple):
    """A kind of output, with its endings. A folder lists its `members`, its index first."""

    name: str
    title: str
    suffixes: tuple[str, ...]
    labels_only: bool = False
    members: tuple[str, ...] = ()


OUTPUT_FORMATS = {
    kind.name: kind
    for kind in (
        OutputFormat("meanshift", "The whole result", (".meanshift.tif",), labels_only=True),
        OutputFormat("ome-tiff", "OME-TIFF", (".ome.tif", ".ome.tiff")),
        OutputFormat("ome-zarr", "OME-Zarr", (".ome.zarr", ".zarr"), members=_ZARR_MEMBERS),
        OutputFormat("tiff", "Plain TIFF", (".tif", ".tiff")),
        OutputFormat("imagej", "ImageJ hyperstack", (".imagej.tif",)),
        OutputFormat(
            "ctc", "Cell Tracking Challenge folder", ("_RES",), True, ("res_track.txt", "mask*.tif")
        ),
        OutputFormat("csv", "Measurements", (".csv",), labels_only=True),
        OutputFormat("tracks", "Tracks", (".tracks.csv",), labels_only=True),
        OutputFormat("mp4", "Video for slides", (".mp4",)),
        OutputFormat("png", "Picture for slides", (".png",)),
    )
}


def announced_format(path: Path) -> OutputFormat | None:
    """Return the format with the longest ending that a name has."""
    endings = {end.lower(): kind for kind in OUTPUT_FORMATS.values() for end in kind.suffixes}
    fitting = [end for end in endings if path.name.lower().endswith(end)]
    return endings[max(fitting, key=len)] if fitting else None


def output_format(path: Path | None, name: str | None, is_labels: bool = True) -> OutputFormat:
    """Choose by `name`, else by the path's ending. With neither, choose what keeps the most."""
    usable = {n: kind for n, kind in OUTPUT_FORMATS.items() if is_labels or not kind.labels_only}
    announced = None if path is None else announced_format(path)
    if name is None and path is not None and announced is None:
        endings = ", ".join(kind.suffixes[0] for kind in usable.values())
        raise WriteError(f"{path} has no known ending. Use one of {endings}, or name a format.")
    name = name or (announced or next(iter(usable.values()))).name
    if name not in usable:
        what = "Labels" if is_labels else "A smoothed image"
        raise WriteError(f"{what} cannot be written as {name!r}. Use one of {', '.join(usable)}.")
    kind = usable[name]
    extension = kind.suffixes[0].rpartition(".")[2]
    if announced and not announced.suffixes[0].endswith(extension):
        raise WriteError(f"{path} has the ending of {announced.name}, not {name}. Change either.")
    return kind
