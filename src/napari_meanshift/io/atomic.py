"""Writes that either finish or leave the old content as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Lend a path at which to make a file or folder, and move it to `path` if all goes well.

    The lent path has the same name, in a private folder that also has room for scratch files.
    """
    path = path.resolve()  # through a link, not over it
    path.parent.mkdir(parents=True, exist_ok=True)
    workshop = Path(tempfile.mkdtemp(".partial", ".meanshift-", path.parent))
    try:
        yield (draft := workshop / path.name)
        if draft.is_dir():
            _replace_folder(draft, path)
        else:
            _replace_file(draft, path)
    finally:
        shutil.rmtree(workshop, ignore_errors=True)


def _replace_file(draft: Path, path: Path) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())  # or a power cut could keep the renaming and lose the content
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)


def _replace_folder(draft: Path, path: Path) -> None:
    """Swap in two steps, since no system renames over a folder that has content."""
    old = draft.with_name(f"{draft.name}.old")
    try:
        if path.exists():
            path.rename(old)
        draft.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
