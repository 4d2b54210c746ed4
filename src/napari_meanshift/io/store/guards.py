"""Where a store may be made, and by whom."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import zarr
from filelock import FileLock, Timeout

from napari_meanshift.io.errors import OccupiedError, WriteError, blaming
from napari_meanshift.io.store.folder import KEY
from napari_meanshift.io.writers.formats import output_format
from napari_meanshift.io.writers.guards import Inputs, check_replaceable, is_written


def store_path(out: str | os.PathLike[str]) -> Path:
    """Check the name of a store, and make it absolute for workers elsewhere."""
    if "://" in str(out):
        raise WriteError(f"{out} is a URL. Write the store to a folder, and copy it there after.")
    path = Path(out).expanduser().resolve()
    if Path(out).suffix.lower() != ".zarr":
        raise WriteError(
            f"{out} must end in .ome.zarr to be written chunk by chunk. For another format, leave "
            "out `out` and save the result."
        )
    return path


def check_target(path: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse to replace anything unasked, and ever to replace what may be somebody's raw data."""
    Inputs(inputs).protect(path)
    check_replaceable(path, output_format(path, "ome-zarr", True), overwrite=True)
    if not is_written(path):
        return
    with blaming(path):
        attributes = zarr.open(path, mode="r").attrs.asdict()
    if KEY not in attributes and "image-label" not in attributes.get("ome", {}):  # type: ignore[operator]
        raise WriteError(f"{path} holds an image, which is never replaced. Choose another output.")
    if not overwrite:
        raise WriteError(f"{path} exists. Replace it with overwrite=True (--overwrite).")


@contextmanager
def writing_alone(path: Path) -> Iterator[None]:
    """Keep other runs out of a store. The lock ends with its process, however that ends."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise OccupiedError(
            f"Another run is writing to {path}. Wait for it, stop it, or choose another output."
        ) from error
    except OSError as error:
        raise WriteError(f"{path} cannot be written: {error.strerror or error}.") from error
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise WriteError(
            f"{path} is unfinished: {error.strerror}. Make room, and repeat the run to resume it."
        ) from error
    finally:
        with suppress(OSError):  # as on Windows, where releasing it deletes it
            Path(lock.lock_file).unlink()
        lock.release()
