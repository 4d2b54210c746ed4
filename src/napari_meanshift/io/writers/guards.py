"""What no write may destroy."""

import os
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from napari_meanshift.io.errors import WriteError
from napari_meanshift.io.writers.formats import OutputFormat

_FOLDER_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


class Inputs:
    """Files and stores that are read, known by what they are and not by how they are spelt."""

    def __init__(self, paths: Iterable[Path]) -> None:
        found = {path.resolve() for path in paths if os.access(path, os.F_OK)}
        self._own = set(map(_identity, found))
        self._holders = set(map(_identity, {folder for path in found for folder in path.parents}))

    def protect(self, path: Path) -> None:
        """Refuse a path whose writing would destroy an input, or a part of one."""
        if not path.exists():
            return
        lineage = {_identity(part) for part in (path, *path.resolve().parents)}
        if _identity(path) in self._holders or lineage & self._own:
            raise WriteError(
                f"{path} is or holds an input, which is never overwritten. Choose another output."
            )


def is_written(path: Path) -> bool:
    """Whether there is anything to lose at a path."""
    return any(path.iterdir()) if path.is_dir() else path.exists()


def check_replaceable(path: Path, kind: OutputFormat, overwrite: bool) -> None:
    """Refuse to replace anything unasked, and ever to delete files that are not this format's."""
    if not path.exists():
        return
    if not (path.is_dir() if kind.members else path.is_file()):
        what = "folder" if kind.members else "file"
        raise WriteError(f"{path} is no {what}, and {kind.name} needs one. Choose another output.")
    if kind.members:
        _check_folder(path, kind)
    if is_written(path) and not overwrite:
        raise WriteError(f"{path} exists. Overwrite it (--overwrite), or skip it (--skip-done).")
    if not os.access(path, os.W_OK):
        raise WriteError(f"{path} is read-only. Choose another output.")


def _check_folder(path: Path, kind: OutputFormat) -> None:
    names = sorted({member.name for member in path.iterdir()} - set(_FOLDER_LITTER))
    foreign = [name for name in names if not any(fnmatch(name, own) for own in kind.members)]
    # Without its index, a folder of masks or of numbers is someone else's.
    if foreign or (names and kind.members[0] not in names):
        raise WriteError(
            f"{path} holds other things, such as {(foreign or names)[0]}, which replacing it "
            "would delete. Choose a new or empty folder."
        )
    if path.samefile(Path.cwd()) or path.resolve().is_mount():
        raise WriteError(f"{path} is in use, and cannot be replaced. Name a folder within it.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
