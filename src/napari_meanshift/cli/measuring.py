"""What the commands `evaluate` and `tune` share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

Axes = Annotated[
    str | None,
    Option(metavar="LETTERS", help="One of TZCYX for each dimension. It overrules the file."),
]
Spacing = Annotated[
    str | None, Option(metavar="STEPS", help="Such as Z=2um,YX=0.5um. It overrules the file.")
]
Frame = Annotated[
    int | None, Option(min=0, help="The frame, from 0, that a single labelled picture is for.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]


def check_output(
    path: Path | None, endings: tuple[str, ...], inputs: list[Path], overwrite: bool
) -> None:
    """Refuse, before any work is done, an output that would be unreadable or destroy something."""
    from napari_meanshift.io.writers.guards import Inputs

    if path is None:
        return
    if path.suffix.lower() not in endings or path.is_dir():
        raise ValueError(f"{path} must be a file whose name ends in {' or '.join(endings)}.")
    Inputs(inputs).protect(path)
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists. Choose another name, or pass --overwrite.")


@contextmanager
def reporting() -> Iterator[Callable[[float, int], None]]:
    """Lend a progress callback, and end the command with one line if the input is at fault."""
    from tqdm import tqdm

    from napari_meanshift.cli.batch import MISUSED

    def progress(done: float, total: int) -> None:
        bar.total = total
        bar.update(done - bar.n)

    try:
        with tqdm(total=1, leave=False, disable=None) as bar:
            yield progress
    except (ValueError, TypeError, OSError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(MISUSED) from error
