"""The commands that take files to files: one for each method, and `run`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from napari_meanshift.cli.flags import flags_for, settings_from_flags
from napari_meanshift.io.writers.formats import OUTPUT_FORMATS
from napari_meanshift.model.settings import SETTINGS_BY_NAME, Settings


@dataclass(frozen=True)
class Job:
    """The arguments and flags that all these commands have."""

    # Text, since a Path drops the slash that marks a folder.
    inputs: Annotated[
        list[str],
        Argument(
            metavar="INPUT",
            help="Files. A folder, or a glob in quotes, is the frames of one sequence.",
        ),
    ]
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="The result, such as cells.meanshift.tif. For several inputs, a folder.",
        ),
    ]
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"One of {', '.join(OUTPUT_FORMATS)}. By default it follows the output's ending; "
            "in a folder it is meanshift, or for smooth ome-tiff, or ome-zarr for what would not "
            "fit in memory.",
        ),
    ] = None
    axes: Annotated[
        str | None,
        Option(metavar="LETTERS", help="One of TZCYX for each dimension. It overrules the file."),
    ] = None
    spacing: Annotated[
        str | None,
        Option(metavar="STEPS", help="Such as T=5min,Z=2um,YX=0.5um. It overrules the file."),
    ] = None
    mask: Annotated[
        str | None, Option(metavar="PATH", help="An image that is zero at the pixels to leave out.")
    ] = None
    series: Annotated[
        str | None,
        Option(metavar="NAME", help="The number or name of the image, in a file with several."),
    ] = None
    level: Annotated[int, Option(min=0, help="The level of a pyramid, from 0 for the finest.")] = 0
    rgb: Annotated[
        bool | None,
        Option("--rgb/--no-rgb", help="Whether the channels are colour. It overrules the file."),
    ] = None
    workers: Annotated[
        int | None, Option(min=1, help="Threads to use. By default, one for each processor.")
    ] = None
    backend: Annotated[
        Literal["auto", "cpu", "cuda"],
        Option(help="Where the mean-shift filter runs. auto is the CPU; cuda is an NVIDIA card."),
    ] = "auto"
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Run on the Dask cluster at this address, such as tcp://node1:8786, into an "
            ".ome.zarr. Its workers must see the same files.",
        ),
    ] = None
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace outputs that exist, unfinished stores too.")
    ] = False
    skip_done: Annotated[
        bool, Option("--skip-done", help="Skip the inputs whose output exists.")
    ] = False


def add_method_commands(app: typer.Typer) -> None:
    """Give `app` a command for each kind of settings, and one for saved settings."""
    for name, kind in SETTINGS_BY_NAME.items():
        app.command(name, help=kind.__doc__, no_args_is_help=True)(_method_command(kind))
    app.command("run", no_args_is_help=True)(_run_command())


def _method_command(kind: type[Settings]) -> Callable[..., None]:
    def command(**given: Any) -> None:
        settings = settings_from_flags(kind, given)
        from napari_meanshift.cli.batch import carry_out

        carry_out(Job(**{k: v for k, v in given.items() if k not in kind.model_fields}), settings)

    return _taking(command, [*inspect.signature(Job).parameters.values(), *flags_for(kind)])


def _run_command() -> Callable[..., None]:
    def command(
        settings: Annotated[
            Path, Argument(help="A settings file (.json), or an earlier .meanshift.tif or store.")
        ],
        **given: Any,
    ) -> None:
        """Run saved settings, or those of an earlier result."""
        from napari_meanshift.cli.batch import carry_out

        carry_out(Job(**given), settings)

    own = inspect.signature(command).parameters["settings"]
    return _taking(command, [own, *inspect.signature(Job).parameters.values()])


def _taking(
    command: Callable[..., None], parameters: list[inspect.Parameter]
) -> Callable[..., None]:
    """Declare a function's parameters, which is where typer looks for flags."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
