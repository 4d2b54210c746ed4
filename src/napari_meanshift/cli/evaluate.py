"""The command that measures a segmentation's quality."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_meanshift.cli.measuring import Axes, Frame, Overwrite, Spacing, check_output, reporting


def evaluate(
    labels: Annotated[Path, Argument(help="A result, a label image, or a folder of its frames.")],
    references: Annotated[
        list[Path] | None,
        Argument(
            help="Labels to compare with, one for each person. In a folder with only some frames, "
            "each name ends in its frame's number.",
            show_default=False,
        ),
    ] = None,
    image: Annotated[
        Path | None, Option(help="The intensities. They add measures that need no reference.")
    ] = None,
    sparse: Annotated[
        bool, Option("--sparse", help="The references outline only some objects of a frame.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a row for each frame to this .csv file.")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Draw each measure over time in this .png, .svg or .pdf file.")
    ] = None,
    frame: Frame = None,
    axes: Axes = None,
    spacing: Spacing = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure how good labels are, against references or by themselves."""
    from napari_meanshift.api import evaluate as api
    from napari_meanshift.api.command import parse_spacing
    from napari_meanshift.api.label_files import is_result, read_labels, read_reference
    from napari_meanshift.api.load import load
    from napari_meanshift.io.atomic import replacing
    from napari_meanshift.io.read import read
    from napari_meanshift.metrics.titles import TITLES

    with reporting() as progress:
        inputs = [path for path in (labels, image, *(references or ())) if path]
        check_output(output, (".csv",), inputs, overwrite)
        check_output(plot, (".png", ".svg", ".pdf"), inputs, overwrite)
        intensities = read(image, axes=axes) if image else None
        stack = read_labels(labels, intensities.axes if intensities else axes)
        result = load(labels) if is_result(labels) else None
        first = result.first_frame if result else 0
        found = api.evaluate(
            result or stack,
            [read_reference(path, stack, frame, first) for path in references or ()],
            image=intensities,
            axes=None if intensities else axes,  # refused here if the labels did not fit them
            sparse=sparse,
            standalone=image is not None or not references,
            spacing=parse_spacing(spacing) if spacing else None,
            progress=progress,
        )
        if output:
            with replacing(output) as draft:
                found.table.to_csv(draft, index=False)
        if plot:
            with replacing(plot) as draft:
                found.plot().savefig(draft)
    typer.echo(f"Measured {len(found.table)} of {stack.size('T')} frame(s).")
    for name, value in found.summary.items():
        typer.echo(f"{name:22}{value:10.6g}  {TITLES[name]}")
