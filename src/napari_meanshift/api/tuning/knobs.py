"""Which settings of each method are searched, and over what values."""

from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects, Palette, Regions, Settings

Changes = dict[str, Any]

_MOST_CHANNELS = 4  # with more, trying each alone would use up the trials
_WHOLE = ("min_size", "n_regions")
_LENGTHS = ("diameter", "spatial_bandwidth")


class Knobs(NamedTuple):
    """Starting points far apart, and the settings that are then nudged, with their first steps."""

    starts: list[Changes]
    steps: dict[str, float]


def knobs_for(settings: Settings, values: Mapping[str, Any], image: Image, size: float) -> Knobs:
    """Lay out a search, given what each setting comes to and the `size` of the painted objects."""
    if isinstance(settings, Objects):
        choices: list[Changes] = [{"polarity": p} for p in ("bright", "dark", "textured")]
        # The score is rugged in the diameter, so small steps alone would stay near the first.
        wider = [
            c | {"diameter": _rounded(max(size * f, 1))} for c, f in product(choices, (0.5, 2, 3))
        ]
        channels = len(image.value_names)
        if settings.channels is None and 1 < channels <= _MOST_CHANNELS:
            choices += [c | {"channels": (i,)} for c, i in product(choices, range(channels))]
        starts = [choice | {"diameter": _rounded(size)} for choice in choices]
        return Knobs(starts + wider, {"diameter": 1.5, "sensitivity": 0.25})

    def far_apart(name: str, factors: tuple[float, ...], choices: list[Changes]) -> list[Changes]:
        scaled = (_scaled(name, values[name], factor, image) for factor in factors)
        return [choice | {name: value} for value, choice in product(scaled, choices)]

    if isinstance(settings, Palette):
        starts = (
            far_apart("radius", (2, 1 / 2, 4, 1 / 4, 8, 1 / 8), [{}]) if values["radius"] else []
        )
        return Knobs(starts, {"radius": 1.5, "min_size": 6})
    assert isinstance(settings, Regions)
    cut = "threshold" if settings.n_regions is None else "n_regions"
    if settings.grouping == "hierarchy":
        scenes: list[Changes] = [{"scene": "photograph"}, {"scene": "micrograph"}]
        starts = far_apart(cut, (1, 1 / 3, 3, 1 / 10, 10), scenes)
    else:
        starts = far_apart(cut, (1 / 2, 2, 1 / 4, 4), [{}])
    return Knobs(
        starts, {cut: 1.8, "min_size": 6, "range_bandwidth": 1.6, "spatial_bandwidth": 1.6}
    )


def nudged(name: str, value: Any, step: float, reach: float, image: Image) -> Any:
    """Move a setting by `reach` times its first `step`, which is downwards if negative."""
    if name == "sensitivity":
        return round(min(max(value + step * reach, 0.0), 1.0), 3)
    return _scaled(name, value, step**reach, image)


def _scaled(name: str, value: Any, factor: float, image: Image) -> Any:
    if isinstance(value, tuple):
        return tuple(_rounded(each * factor) for each in value)
    if name in _WHOLE:
        return max(round(max(value, 1) * factor), 1)
    if name in _LENGTHS:
        return _rounded(max(image.in_pixels(value) * factor, 1))
    return _rounded(value * factor)


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
