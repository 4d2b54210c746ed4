"""What a run found and estimated, in words."""

from statistics import median

from napari_meanshift.api.segmentation import Segmentation


def describe_objects(result: Segmentation) -> str:
    """Count the objects, and give the diameter, polarity and noise as the form takes them."""
    used = {name: [v for v in values if v is not None] for name, values in result.stats.items()}
    if not used.get("noise") or not len(result.tracks):
        return "No objects were found. Give a diameter and a polarity, or raise the sensitivity."
    image = result.image
    pixels = image.in_pixels(used["diameter"][-1])
    diameter = f"{pixels:.4g} px"
    if "X" in image.spacing:
        diameter += f" ({pixels * image.spacing['X']:.3g} {image.length_unit('X')})"
    counts = f"Objects: {len(set(result.tracks[:, 0]))}."
    if "T" in image.axes:
        counts += f" Divisions: {len(set(result.lineage.values()))}."
    return (
        f"{counts}\nUsed: diameter {diameter}, polarity {used['polarity'][-1]}, noise "
        f"{median(used['noise']):.3g}. To correct one, set it above and run again."
    )
