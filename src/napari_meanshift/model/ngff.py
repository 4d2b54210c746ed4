"""What the metadata of an OME-Zarr group says of its pyramid."""

from typing import Any, NamedTuple

import numpy as np

from napari_meanshift.model.axes import axes_from_names
from napari_meanshift.model.calibration import Step, steps_from

_LETTER_OF_TYPE = {"time": "T", "channel": "C"}


class Dataset(NamedTuple):
    """One level: its array's name in the group, its steps, and where its first pixel lies."""

    name: str
    steps: dict[str, Step]
    origin: dict[str, float]


class Multiscale(NamedTuple):
    """A pyramid, finest first. An axis of unknown meaning is "?"."""

    axes: str
    datasets: list[Dataset]
    channel_names: list[str]


def ome_of(group: Any) -> Any:
    """Return the metadata, which 0.5 moved under a key of its own."""
    return group.attrs.get("ome", group.attrs)


def multiscale_of(group: Any) -> Multiscale:
    """Describe the first pyramid of a group that has one."""
    about = ome_of(group)
    pyramid = about["multiscales"][0]
    # Before 0.4 the axes were bare names, and before 0.3 always these five.
    stated = [a if isinstance(a, dict) else {"name": a} for a in pyramid.get("axes", "tczyx")]
    axes = "".join(
        _LETTER_OF_TYPE.get(axis.get("type", "")) or axes_from_names([axis["name"]]) or "?"
        for axis in stated
    )
    datasets = []
    for dataset in pyramid["datasets"]:
        scale, origin = _transform(len(axes), dataset, pyramid)
        steps = {
            letter: (size, axis.get("unit"))
            for letter, size, axis in zip(axes, scale, stated, strict=True)
            if letter in "TZYX"
        }
        place = dict(zip(axes, origin.tolist(), strict=True))
        datasets.append(Dataset(dataset["path"], steps_from(steps), place))
    channels = about.get("omero", {}).get("channels", [])
    return Multiscale(axes, datasets, [str(channel.get("label") or "") for channel in channels])


def _transform(ndim: int, *owners: Any) -> tuple[np.ndarray, np.ndarray]:
    """Chain a level's scale and translation with those of the whole pyramid."""
    scale, origin = np.ones(ndim), np.zeros(ndim)
    for owner in owners:
        for step in owner.get("coordinateTransformations") or []:
            scale = scale * step.get("scale", 1)
            origin = origin * step.get("scale", 1) + step.get("translation", 0)
    return scale, origin
