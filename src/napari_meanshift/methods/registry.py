"""Which stages carry out which settings."""

from collections.abc import Callable
from typing import Any, NamedTuple

from napari_meanshift.execution.pipeline import Stage
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.given_labels import given_label_stages
from napari_meanshift.methods.objects.method import objects_stages
from napari_meanshift.methods.palette.method import palette_stages
from napari_meanshift.methods.regions.method import regions_stages
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects, Palette, Regions, Settings, Tracking


class Method(NamedTuple):
    """How to segment with one kind of settings."""

    stages: Callable[[Any, Image, Team], list[Stage]]
    has_classes: bool


_METHODS: dict[type[Settings], Method] = {
    Palette: Method(palette_stages, has_classes=True),
    Regions: Method(regions_stages, has_classes=False),
    Objects: Method(objects_stages, has_classes=False),
    Tracking: Method(given_label_stages, has_classes=False),
}


def method_for(settings: object) -> Method:
    """Look up the method that some settings belong to."""
    for kind, method in _METHODS.items():
        if isinstance(settings, kind):
            return method
    choices = " or ".join(f"ms.{kind.__name__}()" for kind in _METHODS)
    raise TypeError(f"method must be settings such as {choices}, not {settings!r}.")
