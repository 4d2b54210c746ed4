"""The ``napari-meanshift`` command. Commands import their work late, so that help is instant."""

from pathlib import Path
from typing import Annotated

import typer

from napari_meanshift.cli.display import has_display
from napari_meanshift.cli.evaluate import evaluate
from napari_meanshift.cli.methods import add_method_commands
from napari_meanshift.cli.tune import tune

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # loading rich would double the time that help takes
)


@app.callback()
def main() -> None:
    """Mean-shift segmentation of images, volumes and time-lapses."""


add_method_commands(app)
app.command(no_args_is_help=True)(evaluate)
app.command(no_args_is_help=True)(tune)


@app.command()
def demo(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            file_okay=False,
            help="Write to this folder instead of opening napari. Nothing is overwritten.",
        ),
    ] = None,
) -> None:
    """Segment a sample time-lapse and open it in napari.

    With no display, write its labels and a picture to the folder meanshift-demo.
    """
    typer.echo("Segmenting a sample time-lapse. The very first run compiles, and takes longer.")
    from napari_meanshift.cli import showcase

    result = showcase.segment_sample()
    if output is None and has_display():
        showcase.show(result)
        return
    try:
        paths = showcase.write(result, output or Path("meanshift-demo"))
    except OSError as error:
        typer.echo(f"Cannot write: {error}. Choose another folder with --output.", err=True)
        raise typer.Exit(1) from error
    for path in paths:
        typer.echo(f"Wrote {path.resolve()}")
