"""Faults in files, as one line that names the file and the cause."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

DAMAGED = "is truncated or damaged"
_MOST_LISTED = 8


class ReadError(ValueError):
    """A file cannot be read as asked. The message is one line: its path, then the cause."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.cause)  # Dask's own way fails on MissingFileError

    def __str__(self) -> str:
        return " ".join(f"{self.path} {self.cause}".splitlines())


class MissingFileError(ReadError, FileNotFoundError):
    """There is nothing at the path."""


def damaged(path: Path, detail: str) -> ReadError:
    """Make the error for a file that does not hold what its header promises."""
    return ReadError(path, f"{DAMAGED}: {detail}. Copy or export it again.")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises into a ReadError."""
    try:
        yield
    except (ReadError, MemoryError, Warning):
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise ReadError(path, f"cannot be opened: {error.strerror or error}.") from error
    except Exception as error:
        detail = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise damaged(path, detail[:200] or type(error).__name__) from error


def listed(items: Sequence[str]) -> str:
    """Join items for a message, which stays short however many there are."""
    rest = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


class WriteError(ValueError):
    """An output cannot be written as asked. Whatever was at its path is still there."""


class OccupiedError(WriteError):
    """A store holds another run than the one that was asked for."""
