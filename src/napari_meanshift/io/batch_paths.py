"""The inputs of a batch, and what to call their results."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from napari_meanshift.io.errors import WriteError
from napari_meanshift.io.formats import format_of, is_zarr, stem_of

_RESULT = ".meanshift.tif"
_WILDCARD = re.compile(r"[*?]")


def images_in(folder: str | os.PathLike[str]) -> list[Path]:
    """List a folder's image files and Zarr stores, but not hidden files or earlier results."""
    return [
        path
        for path in sorted(Path(folder).expanduser().iterdir())
        if not path.name.startswith(".") and not path.name.lower().endswith(_RESULT)
        if (is_zarr(path) if path.is_dir() else format_of(path))
    ]


def input_files(sources: Sequence[Path]) -> Iterator[Path]:
    """List the files and Zarr stores that no result of a batch may replace."""
    for source in sources:
        is_folder = os.path.isdir(source) and not is_zarr(source)  # noqa: PTH112
        yield from images_in(source) if is_folder and os.access(source, os.R_OK) else [source]


def output_stems(sources: Sequence[Path]) -> list[str]:
    """Name each result after its input. Namesakes get their endings or folders added."""
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100
    if twice := [path for path, count in Counter(paths).items() if count > 1]:
        raise WriteError(f"{twice[0]} is given twice. Give each input once.")
    siblings = Counter((path.parent, stem_of(path)) for path in paths)
    options = [_names(path, siblings[path.parent, stem_of(path)] > 1) for path in paths]
    stems = [next(names) for names in options]
    while True:
        counts = Counter(stem.casefold() for stem in stems)
        clashing = [i for i, stem in enumerate(stems) if counts[stem.casefold()] > 1]
        if not clashing:
            return stems
        for i in clashing:
            if (longer := next(options[i], None)) is None:
                raise WriteError(f"{paths[i]} has the name of another input. Rename either.")
            stems[i] = longer


def _names(path: Path, with_ending: bool) -> Iterator[str]:
    """Give ever longer names for a path."""
    is_folder = os.path.isdir(path) and path.suffix != ".zarr"  # noqa: PTH112
    stem = path.name if is_folder else stem_of(path).removesuffix(".meanshift")
    if with_ending and not is_folder:
        stem = path.name.replace(".", "_")
    folders = list(path.parent.parts[1:])
    if _WILDCARD.search(path.name) and folders:
        stem = f"{folders.pop()}_{stem}"
    for start in range(len(folders), -1, -1):
        yield _WILDCARD.sub("", "_".join([*folders[start:], stem])).rstrip("_")
