"""Hides the results that would lie under a preview or a newer result."""

from collections.abc import Sequence

from napari.components import ViewerModel
from napari.layers import Layer

from napari_meanshift.model.settings import Settings
from napari_meanshift.plugin.control.products import Product
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.layers import companions, result_of, sources_of


class Veil:
    """Remembers which layers it hid, so that it shows only those again."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._hidden: list[Layer] = []

    def has_result(self, source: Source | None, settings: Settings) -> bool:
        """Tell whether a result of this method for this source is on show."""
        results = (result_of(x) for x in self._results(source, []) if x.visible) if source else ()
        return any(result and type(result.given) is type(settings) for result in results)

    def lower(self, source: Source, products: Sequence[Product]) -> None:
        """Hide the results for a source, until `lift`."""
        for layer in self._results(source, products):
            if layer.visible:
                layer.visible = False
                self._hidden.append(layer)

    def lift(self) -> None:
        """Show them again."""
        hidden, self._hidden = self._hidden, []
        for layer in hidden:
            layer.visible = True

    def forget(self, layer: Layer) -> None:
        """Let go of a layer that has been removed."""
        self._hidden = [hidden for hidden in self._hidden if hidden is not layer]

    def supersede(self, product: Product, products: Sequence[Product]) -> None:
        """Leave a new product as the only visible result for its source."""
        for layer in self._results(product.source, products):
            if layer.visible != (wanted := layer in product.layers):
                layer.visible = wanted
        self._hidden = []

    def _results(self, source: Source, products: Sequence[Product]) -> list[Layer]:
        made = [x for p in products if p.source.layers == source.layers for x in p.layers]
        found = []
        for layer in self._viewer.layers:
            result = result_of(layer)
            is_of_source = result and source.layers[0] in sources_of(self._viewer, result)
            if (is_of_source or layer in made) and layer is not source.mask_layer:
                found += [layer, *companions(self._viewer, layer)]
        return found
