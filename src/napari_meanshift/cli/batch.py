"""Carries out a command's job, and tells the terminal how it goes."""

import os
import signal
import sys
import warnings
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from tqdm import tqdm

from napari_meanshift.api.batch import Outcome, run_batch, summary_of
from napari_meanshift.api.command import parse_spacing
from napari_meanshift.cli.scheduler import connected
from napari_meanshift.io.settings_file import load_settings
from napari_meanshift.io.writers.formats import announced_format
from napari_meanshift.model.settings import Settings

if TYPE_CHECKING:
    from napari_meanshift.cli.methods import Job

FAILED, MISUSED = 1, 2
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"


def carry_out(job: "Job", settings: Settings | Path) -> None:
    """Run the job, and exit with 1 if an input failed, or with 2 if none could be tried."""
    # A cluster's time limit then stops the run as Ctrl-C does, which leaves only a store to resume.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        outcomes = _run(job, settings)
    except (ValueError, OSError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(MISUSED) from error
    finally:
        signal.signal(signal.SIGTERM, handler)
    failed = [str(outcome.source) for outcome in outcomes if outcome.status == "failed"]
    if len(outcomes) > 1:
        typer.echo(summary_of(outcomes) + (f" Failed: {', '.join(failed)}" if failed else ""))
    if failed:
        raise typer.Exit(FAILED)


def _run(job: "Job", settings: Settings | Path) -> list[Outcome]:
    options: dict[str, Any] = asdict(job) | {
        "settings": load_settings(settings) if isinstance(settings, Path) else settings,
        "spacing": parse_spacing(job.spacing) if job.spacing else None,
        "output_is_folder": _names_a_folder(job),
        "other_inputs": [settings] if isinstance(settings, Path) else [],
    }
    del options["scheduler"]
    if job.scheduler is not None:
        _check_for_cluster(job, options["output_is_folder"])
    names = (Path(source).name for source in job.inputs)
    bar = tqdm(desc=next(names), total=1, bar_format=_BAR, leave=False, disable=None, smoothing=0)

    def progress(done: float, total: int) -> None:
        bar.total = total
        bar.update(done - bar.n)

    def report(outcome: Outcome) -> None:
        bar.set_description_str(next(names, ""), refresh=False)
        tqdm.write(outcome.message, sys.stderr if outcome.status == "failed" else sys.stdout)

    def note(message: object, *_: object, **__: object) -> None:
        tqdm.write(f"Note: {message}", sys.stderr)

    cluster = nullcontext() if job.scheduler is None else connected(job.scheduler, note)
    with bar, cluster, warnings.catch_warnings():
        warnings.showwarning = note
        return run_batch(**options, progress=progress, report=report, note=note)


def _check_for_cluster(job: "Job", is_folder: bool) -> None:
    announced = None if is_folder else announced_format(Path(job.output))
    if (name := job.format or (announced and announced.name)) not in (None, "ome-zarr"):
        raise ValueError(
            f"A cluster writes only to an .ome.zarr, not {name}. Name such an output, or leave out "
            "--scheduler."
        )


def _names_a_folder(job: "Job") -> bool:
    """Whether the output is where results go, rather than the result itself."""
    output = Path(job.output).expanduser()
    announced = announced_format(output)
    if len(job.inputs) > 1:
        if announced and not job.output.endswith(("/", os.sep)) and not output.is_dir():
            raise ValueError(
                f"There are {len(job.inputs)} inputs, so the output is a folder, not {output}. If "
                "they are the frames of one sequence, give their folder, or a glob in quotes."
            )
        return True
    if job.format == "ctc" or (announced and announced.members):
        return False
    # A pattern such as *.tif may match just one file.
    return job.output.endswith(("/", os.sep)) or (output.is_dir() and not announced)
