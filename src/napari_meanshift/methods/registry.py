"""Which stages carry out which settings."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects, Palette, Regions, Settings, Tracking
from napari_meanshift.model.tiling import is_large


class Method(NamedTuple):
    """How to segment with one kind of settings.

    Its `stages` take Mosaics if the team is tiled. `obstacle` says why they cannot, if so.
    """

    stages: Callable[[Any, Image, Team], list[Stage]]
    has_classes: bool
    obstacle: Callable[[Any], str | None] = lambda _: None


def _late(name: str) -> Callable[..., Any]:
    """Stand in for a function, so that a run imports only its own method."""
    return lambda *given: resolve_name(f"napari_meanshift.methods.{name}")(*given)


_METHODS: dict[type[Settings], Method] = {
    Palette: Method(
        _late("palette.method:palette_stages"),
        True,
        _late("palette.tiled_regions:palette_obstacle"),
    ),
    Regions: Method(
        _late("regions.method:regions_stages"), False, _late("regions.method:regions_obstacle")
    ),
    Objects: Method(_late("objects.method:objects_stages"), False),
    Tracking: Method(
        _late("given_labels:given_label_stages"), False, lambda _: "tracking compares whole frames."
    ),
}


def method_for(settings: object) -> Method:
    """Look up the method that some settings belong to."""
    for kind, method in _METHODS.items():
        if isinstance(settings, kind):
            return method
    choices = " or ".join(f"ms.{kind.__name__}()" for kind in _METHODS)
    raise TypeError(f"method must be settings such as {choices}, not {settings!r}.")


def works_in_tiles(settings: Settings, image: Image) -> bool:
    """Tell whether frames are segmented in tiles. It is the same in memory and out of it."""
    return is_large(image) and method_for(settings).obstacle(settings) is None
