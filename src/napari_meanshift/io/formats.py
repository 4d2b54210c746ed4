"""Which reader opens which file."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from napari_meanshift.io.errors import MissingFileError, ReadError, blaming
from napari_meanshift.io.series import Series, separated


class Format(NamedTuple):
    """A kind of file: its reader module, its endings, and the bytes that it can start with."""

    name: str
    reader: str
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...] = ()


_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".mts")
FORMATS = (
    Format("TIFF", "tiff", (".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk"), _TIFF_SIGNATURES),
    Format("PNG", "picture", (".png",), (b"\x89PNG",)),
    Format("JPEG", "picture", (".jpg", ".jpeg"), (b"\xff\xd8\xff",)),
    Format("GIF", "picture", (".gif",), (b"GIF8",)),
    Format("BMP", "picture", (".bmp",), (b"BM",)),
    Format("video", "video", _VIDEO_SUFFIXES),
    Format("ND2", "nikon", (".nd2",), (b"\xda\xce\xbe\x0a", b"\0\0\0\x0cjP")),
    Format("CZI", "zeiss", (".czi",), (b"ZISRAWFILE",)),
    Format("LIF", "leica", (".lif",), (b"\x70\0\0\0",)),
)
_FORMAT_OF_SUFFIX = {suffix: kind for kind in FORMATS for suffix in kind.suffixes}
_ZARR = Format("Zarr", "ome_zarr", (".zarr",))
_ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")


def format_of(path: Path) -> Format | None:
    """Return the format that a file's name announces."""
    return _FORMAT_OF_SUFFIX.get(path.suffix.lower())


def is_zarr(folder: Path) -> bool:
    """Tell a Zarr store from a folder of frames."""
    return folder.suffix == ".zarr" or any((folder / name).is_file() for name in _ZARR_MARKERS)


def stem_of(path: Path) -> str:
    """Return a file's name without its ending, of which ".ome" is a part."""
    return path.absolute().stem.removesuffix(".ome")


def open_file(path: Path) -> list[Series]:
    """List the images in one file or Zarr store, of which there is at least one."""
    with blaming(path):
        if not path.exists():
            raise MissingFileError(path, "does not exist.")
        kind = _ZARR if path.is_dir() else _checked_format(path)
    try:
        reader = import_module(f"napari_meanshift.io.readers.{kind.reader}")
    except ModuleNotFoundError as error:
        raise ReadError(
            path, f'needs the package {error.name}: pip install "napari-meanshift[microscopes]".'
        ) from error
    with blaming(path):
        found = [image for series in reader.open_series(path) for image in separated(series)]
    if not found:
        raise ReadError(path, "holds no image.")
    return found


def _checked_format(path: Path) -> Format:
    if not path.is_file() or path.stat().st_size == 0:
        raise ReadError(path, "is empty. Copy or export it again.")
    with path.open("rb") as file:
        start = file.read(16)
    named = format_of(path)
    actual = next((kind for kind in FORMATS if start.startswith(kind.signatures)), None)
    if named is None:
        if actual is None:
            known = ", ".join(kind.name for kind in FORMATS)
            raise ReadError(path, f"is in no format that can be read: {known} or OME-Zarr.")
        return actual
    if actual is not None and actual is not named:
        raise ReadError(
            path,
            f"is mislabelled: it holds {actual.name} data, not {named.name}. "
            f"Rename it to end in {actual.suffixes[0]}.",
        )
    if actual is None and named.signatures:
        raise ReadError(path, f"is mislabelled or damaged: it is not a {named.name} file.")
    return named
