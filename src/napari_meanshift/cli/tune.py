"""The command that finds settings from an example."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from napari_meanshift.cli.measuring import Axes, Frame, Overwrite, Spacing, check_output, reporting


def tune(
    data: Annotated[Path, Argument(metavar="INPUT", help="An image, or a folder of frames.")],
    example: Annotated[
        Path,
        Argument(
            help="Labels of a few objects or frames. In a folder with only some frames, each name "
            "ends in its frame's number."
        ),
    ],
    method: Annotated[
        Literal["objects", "regions", "palette"] | None,
        Option(help="The method to tune from its defaults. By default, objects."),
    ] = None,
    start: Annotated[
        Path | None, Option(help="Or a settings file, or an earlier result, to start from.")
    ] = None,
    sparse: Annotated[
        bool,
        Option(
            "--sparse/--complete",
            help="Whether a labelled frame may also have objects that were not labelled.",
        ),
    ] = True,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the settings to this .json file.")
    ] = None,
    max_frames: Annotated[int, Option(min=1, help="The most labelled frames to use.")] = 4,
    max_trials: Annotated[int, Option(min=1, help="The most settings to try.")] = 50,
    frame: Frame = None,
    axes: Axes = None,
    spacing: Spacing = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the settings that best reproduce a labelled example."""
    from napari_meanshift.api.command import command_arguments, command_line, parse_spacing
    from napari_meanshift.api.label_files import read_reference
    from napari_meanshift.api.tuning import search
    from napari_meanshift.io.read import read
    from napari_meanshift.io.settings_file import SavedSettings, load_settings, save_settings
    from napari_meanshift.model.settings import SETTINGS_BY_NAME

    if method and start:
        raise typer.BadParameter("Give --method or --start, not both.")
    with reporting() as progress:
        check_output(output, (".json",), [data, example], overwrite)
        saved = (
            load_settings(start)
            if start
            else SavedSettings(SETTINGS_BY_NAME[method or "objects"]())
        )
        if saved.is_from_result:  # whose layout is that of another input
            saved = SavedSettings(saved.settings)
        axes, steps = axes or saved.axes, parse_spacing(spacing) if spacing else saved.spacing
        image = read(data, axes=axes)
        tuning = search.tune(
            image,
            read_reference(example, image, frame),
            saved.settings,
            sparse=sparse,
            max_frames=max_frames,
            max_trials=max_trials,
            spacing=steps,
            progress=progress,
        )
        if output:
            save_settings(output, tuning.settings, axes=axes, spacing=steps)
    words = command_arguments(tuning.settings, [data], "OUTPUT", axes=axes, spacing=steps)
    typer.echo(f"{tuning}\nTo use these settings:\n{command_line(words)}")
