"""An image's steps in the units that OME's formats allow."""

from napari_meanshift.model.calibration import Step, steps_from
from napari_meanshift.model.image import Image
from napari_meanshift.model.units import convert

LENGTHS = {"nm": "nanometer", "um": "micrometer", "mm": "millimeter"}
TIMES = {"ms": "millisecond", "s": "second", "min": "minute", "hour": "hour", "day": "day"}


def standard_steps(image: Image) -> dict[str, Step]:
    """Give each step a unit of LENGTHS or TIMES. One whose unit is unknown is left out."""
    steps = {}
    for axis, size in image.spacing.items():
        unit = image.units.get(axis, "") if axis == "T" else image.length_unit(axis)
        step = steps_from({axis: (size, unit)}).get(axis)
        if step is None or not step.unit:
            continue
        known, usual = (TIMES, "s") if axis == "T" else (LENGTHS, "um")
        target = step.unit if step.unit in known else usual
        try:
            steps[axis] = Step(convert(size, step.unit, target), target)
        except ValueError:
            continue  # such as "frames" or "a.u."
    return steps
