"""Starts runs, and cuts their hierarchies again."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.components import ViewerModel
from napari.layers import Labels, Layer

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.settings import Regions, Settings
from napari_meanshift.plugin.control.preview import uncut
from napari_meanshift.plugin.control.products import Product
from napari_meanshift.plugin.control.runs import Run, start_run
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.control.storing import Storing
from napari_meanshift.plugin.errors import explain
from napari_meanshift.plugin.job import Latest
from napari_meanshift.plugin.layers import attach, labels_layer, result_of


class Producing:
    """Makes the layers that stay.

    Parameters
    ----------
    viewer
        Where they go.
    on_product
        Called with each Product once it is complete.
    on_nothing
        Called when a run ends without one.

    """

    def __init__(
        self,
        viewer: ViewerModel,
        on_product: Callable[[Product], object],
        on_nothing: Callable[[], object],
    ) -> None:
        self._viewer, self._on_product, self._on_nothing = viewer, on_product, on_nothing
        self._sentence: str | None = None
        self._cuts = Latest()
        self.products: list[Product] = []
        self.run: Run | None = None

    @property
    def busy(self) -> bool:
        """Whether there is anything to poll for."""
        return self.run is not None or self._cuts.busy

    def start(self, source: Source, settings: Settings, folder: Path | None = None) -> None:
        """Start a run, into a store in `folder` if that is given."""
        self._cuts.drop()
        if folder is None:
            self.run = start_run(self._viewer, source, settings)
            return
        earlier = self._with_same_tree(source, settings)
        if earlier is not None and earlier.given == settings:
            earlier = None  # its own store will do
        self.run = Storing(self._viewer, source, settings, folder, earlier)

    def poll(self) -> str | None:
        """Show progress. When a run or cut ends, say how, or raise a ValueError that says why."""
        self._cuts.poll()
        if (run := self.run) is None:
            sentence, self._sentence = self._sentence, None
            return sentence
        if any(layer not in self._viewer.layers for layer in (*run.source.layers, *run.layers)):
            return self.stop()
        if not run.job.future.done():
            run.show_progress()
            return None
        kept = self._finish(run)
        if error := run.job.future.exception():
            raise ValueError(f"{explain(error)} {run.describe(kept)}".strip()) from error
        return f"Done in {run.job.elapsed:.1f} s. {run.describe(kept)}".strip()

    def stop(self) -> str | None:
        """End the run at once, and keep its finished frames."""
        if (run := self.run) is None:
            return None
        return f"Cancelled. {run.describe(self._finish(run))}".strip()

    def abandon(self) -> None:
        """Stop all work, without touching the viewer."""
        self.drop_cut()
        if self.run is not None:
            self.run.job.cancel()
        self.run = None

    def cuttable(self, source: Source, settings: Settings) -> Segmentation | None:
        """Return the last run, if `settings` differ from it only in where it is cut."""
        result = self._with_same_tree(source, settings)
        return result if result and result.store is None else None  # or each cut would be a store

    def _with_same_tree(self, source: Source, settings: Settings) -> Segmentation | None:
        last = self.products[-1] if self.products and self.run is None else None
        if last is None or last.source is not source:
            return None
        has_tree = isinstance(settings, Regions) and settings.grouping == "hierarchy"
        is_same = has_tree and uncut(settings) == uncut(last.settings)
        return result_of(last.layers[0]) if is_same else None

    def cut(self, result: Segmentation, settings: Regions) -> None:
        """Cut what `cuttable` gave, into its own layer unless that has been edited."""
        last = self.products[-1]

        def work(progress: Progress) -> tuple[Segmentation, bool]:
            cut = result.cut(settings.n_regions, threshold=settings.threshold, progress=progress)
            return cut, last.is_intact()

        self._cuts.submit(work, partial(self._show_cut, last, settings))

    def forget(self, layer: Layer) -> None:
        """Let go of the product of a layer that has been removed."""
        self.products = [product for product in self.products if layer not in product.layers]

    def drop_cut(self) -> None:
        """Give up a cut that is under way."""
        self._cuts.drop()

    def _show_cut(self, last: Product, settings: Regions, done: tuple[Segmentation, bool]) -> None:
        cut, is_intact = done
        layer: Labels = last.layers[0]
        if last not in self.products:
            return
        if is_intact and not last.is_claimed(self._viewer):
            self.products.remove(last)
            self._sentence = f'Cut "{layer.name}" again.'
        else:
            layer.visible = False
            layer = self._viewer.add_layer(labels_layer(self._viewer, cut, cut.labels))
            self._sentence = f'Cut into "{layer.name}", to keep your changes to the last labels.'
        attach(layer, cut)
        self.products.append(Product([layer], last.source, settings))
        self._on_product(self.products[-1])

    def _finish(self, run: Run) -> int:
        self.run = None
        if not (kept := run.finish()):
            self._on_nothing()
            return 0
        self.products.append(Product(run.layers, run.source, run.settings))
        self._on_product(self.products[-1])
        return kept
