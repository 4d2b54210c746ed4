"""Runs that fill their layers frame by frame."""

from typing import Any

from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.precompile import Kind
from napari_meanshift.api.segment import Segmenter
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.api.smooth import smooth
from napari_meanshift.model.excerpts import part_of, select_frames
from napari_meanshift.model.settings import Settings, Smoothing
from napari_meanshift.plugin import placement
from napari_meanshift.plugin.control.kernels import await_kernels, await_label_colors
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.job import Job
from napari_meanshift.plugin.layers import attach, labels_layer
from napari_meanshift.plugin.smoothed import Displayable, appearance_of


class Run:
    """A job, and the layers that appear with its first frame."""

    def __init__(self, viewer: ViewerModel, source: Source, settings: Settings) -> None:
        self._viewer, self.source, self.settings = viewer, source, settings
        self._first = source.frames.start if source.frames else 0
        self._shown = 0
        self.total = len(source.frames) if source.frames else source.image.size("T")
        self.layers: list[Layer] = []
        self.job: Job[None] = Job(self._work)

    def show_progress(self) -> None:
        """Add the layers, or redraw them if the frame in view has been finished."""
        done = self.job.progress[0]
        if done and not self.layers:
            self.layers = self._new_layers()
            for layer in self.layers:
                layer.editable = False
                self._viewer.add_layer(layer)
        elif self._shown < done and self._shown <= self._in_view() < done:
            for layer in self.layers:
                layer.refresh(extent=False)
        self._shown = done

    def finish(self) -> int:
        """Stop, trim the layers to the finished frames, and return how many those are."""
        self.job.cancel()
        self.show_progress()
        return self._keep() if self.layers else 0

    def describe(self, kept: int) -> str:
        """Say what there is of a run that has ended with so many frames, unless that is plain."""
        is_whole = self.job.future.done() and not self.job.future.exception()
        return f"Kept {kept:,} of {self.total:,} frames." if kept and not is_whole else ""

    def _in_view(self) -> int:
        return self.source.position(self._viewer.dims).get("T", 0) - self._first

    def _work(self, progress: Progress) -> None:
        await_kernels(Kind.of(self.settings, self.source.image), progress)
        self._compute(self.source.mask(), progress)

    def _compute(self, mask: Any, progress: Progress) -> None:
        raise NotImplementedError

    def _new_layers(self) -> list[Layer]:
        raise NotImplementedError

    def _keep(self) -> int:
        raise NotImplementedError

    def _smoothed_layers(self, arrays: Any) -> list[Layer]:
        """Make a layer like each of the source's, from an array or a list of levels."""
        start = [self._first * (axis == "T") for axis in self.source.layer_axes]
        return [
            ImageLayer(
                array,
                name=f"{source.name} smoothed",
                multiscale=isinstance(array, list),
                **appearance_of(source),
                **placement.starting_at(placement.like(source), start),
            )
            for source, array in zip(self.source.layers, arrays, strict=True)
        ]


class Labelling(Run):
    """Fills a Labels layer. Once it is finished, `result` has what that holds."""

    def __init__(self, viewer: ViewerModel, source: Source, settings: Settings) -> None:
        self._segmenter = Segmenter(source.image, settings, source.frames)
        self.result: Segmentation | None = None
        super().__init__(viewer, source, settings)

    def _compute(self, mask: Any, progress: Progress) -> None:
        await_label_colors()
        self._segmenter.run(mask, progress=progress)

    def _new_layers(self) -> list[Layer]:
        begun = self._segmenter.finished()
        assert begun is not None
        return [labels_layer(self._viewer, begun, self._segmenter.labels)]

    def _keep(self) -> int:
        self.result = self._segmenter.finished()
        assert self.result is not None
        attach(self.layers[0], self.result)
        self.layers[0].editable = True
        return self.result.image.size("T")


class Filtering(Run):
    """Fills an Image layer for each layer of the source."""

    def __init__(self, viewer: ViewerModel, source: Source, settings: Smoothing) -> None:
        self._filter = settings
        self._out = Displayable(select_frames(source.image, None, source.frames)[0])
        super().__init__(viewer, source, settings)

    def _compute(self, mask: Any, progress: Progress) -> None:
        image, frames = self.source.image, self.source.frames
        smooth(image, self._filter, mask=mask, frames=frames, out=self._out, progress=progress)

    def _new_layers(self) -> list[Layer]:
        array = self._out.array
        return self._smoothed_layers(array if len(self.source.layers) > 1 else [array])

    def _keep(self) -> int:
        if self._shown < self.total:
            axes = self.source.channels[0].axes
            for layer in self.layers:
                layer.data = part_of(layer.data, axes, {"T": slice(self._shown)})
        return self._shown


def start_run(viewer: ViewerModel, source: Source, settings: Settings) -> Run:
    """Start the kind of run that `settings` ask for."""
    if type(settings) is Smoothing:
        return Filtering(viewer, source, settings)
    return Labelling(viewer, source, settings)
