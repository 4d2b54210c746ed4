"""Takes settings out of the workbench: as text, as a file, or over a folder."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from napari_meanshift.api.batch import run_batch, summary_of
from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.precompile import Kind
from napari_meanshift.io.batch_paths import images_in
from napari_meanshift.io.settings_file import SavedSettings
from napari_meanshift.model.settings import Settings
from napari_meanshift.plugin.control.kernels import await_kernels
from napari_meanshift.plugin.control.recipe import PLACEHOLDER, Recipe
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.control.storing import RESULTS_FOLDER
from napari_meanshift.plugin.job import Job, Latest

Receiver = Callable[[str], object]


class Reusing:
    """Writes scripts and commands and runs batches, all in the background."""

    def __init__(self) -> None:
        self._texts = Latest()
        self._sentence: str | None = None
        self._output = Path()
        self.batch: Job[str] | None = None

    @property
    def busy(self) -> bool:
        """Whether there is anything to poll for."""
        return self.batch is not None or self._texts.busy

    def copy_script(self, source: Source, settings: Settings, receive: Receiver) -> None:
        """Pass Python that repeats the run to `receive`, at a later poll."""

        def write(recipe: Recipe) -> tuple[str, str]:
            where = " for napari's console, since a layer has no file" * recipe.needs_viewer
            return recipe.script(), f"Copied the script{where}."

        self._copy(source, settings, write, receive)

    def copy_command(self, source: Source, settings: Settings, receive: Receiver) -> None:
        """Pass the command that repeats the run to `receive`, at a later poll."""

        def write(recipe: Recipe) -> tuple[str, str]:
            advice = f" The layer has no file, so replace {PLACEHOLDER}." * (not recipe.has_file)
            return recipe.command(), f"Copied the command.{advice}"

        self._copy(source, settings, write, receive)

    def run_folder(self, folder: Path, source: Source | None, settings: Settings) -> None:
        """Run on each image in a folder, into a new folder inside it."""
        if not (inputs := images_in(folder)):
            raise ValueError(f"{folder} has no images. Choose the folder that holds the files.")
        names = (RESULTS_FOLDER + f"-{number}" * (number > 1) for number in count(1))
        self._output = output = next(folder / n for n in names if not (folder / n).exists())

        def work(progress: Progress) -> str:
            await_kernels(Kind.of(settings, source.image if source else None), progress)
            saved = SavedSettings(settings)
            if source is not None:
                saved = Recipe(source, settings).for_batch()
            outcomes = run_batch(inputs, output, saved, progress=progress)
            if failures := [o.message for o in outcomes if o.status == "failed"]:
                where = f" The rest are in {output}." * (len(failures) < len(outcomes))
                raise ValueError(f"{summary_of(outcomes)} {failures[0]}{where}")
            return f"Wrote {len(outcomes):,} result{'s' * (len(outcomes) > 1)} to {output}."

        self.batch = Job(work)

    def stop(self) -> str | None:
        """Cancel a batch."""
        self._texts.drop()
        batch, self.batch = self.batch, None
        if batch is None:
            return None
        batch.cancel()
        return f"Cancelled. Finished files are in {self._output}."

    def poll(self) -> str | None:
        """Say what has been finished, or raise its error."""
        self._texts.poll()
        if (batch := self.batch) is not None and batch.future.done():
            self.batch = None
            return batch.future.result()
        sentence, self._sentence = self._sentence, None
        return sentence

    def _copy(
        self,
        source: Source,
        settings: Settings,
        write: Callable[[Recipe], tuple[str, str]],
        receive: Receiver,
    ) -> None:
        def deliver(written: tuple[str, str]) -> None:
            receive(written[0])
            self._sentence = written[1]

        self._texts.submit(lambda progress: write(Recipe(source, settings)), deliver)
