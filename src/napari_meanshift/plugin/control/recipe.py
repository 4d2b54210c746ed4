"""A run of the workbench as a script, a command or a batch. This reads files, so it takes a while.

Paths and layer names enter a script only through `repr`, and a command only through quoting.
"""

from pathlib import Path
from typing import Any

from napari_meanshift.api.command import command_arguments, command_line
from napari_meanshift.io.formats import stem_of
from napari_meanshift.io.settings_file import SavedSettings
from napari_meanshift.methods.objects.signal import channel_indices
from napari_meanshift.model.axes import without
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import NAME_OF_SETTINGS, Objects, Settings, Smoothing, Tracking
from napari_meanshift.model.sources import as_image
from napari_meanshift.plugin.control.origin import Origin, origin_of, spacing_of
from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.control.storing import goes_to_store, store_stem

PLACEHOLDER = "INPUT"
_FUNCTIONS: dict[type[Settings], str] = {Smoothing: "smooth", Tracking: "track"}
_INSTEAD = "Use Copy as Python instead."


class Recipe:
    """Some settings on some layers, traced to their files where that is possible."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self._source, self._settings = source, settings
        self._origins = [origin_of(image) for image in source.channels]
        self._mask_origin = self._traced_mask()

    @property
    def needs_viewer(self) -> bool:
        """Whether the script takes layers from `viewer`, for want of a file."""
        is_painted = self._source.mask_layer is not None and self._source.polygons is None
        return not all(self._origins) or (is_painted and self._mask_origin is None)

    def script(self) -> str:
        """Write Python that leaves the outcome in `result`."""
        source, settings = self._source, self._settings
        lines = ["import napari_meanshift as ms", ""]
        if self.needs_viewer:
            lines.append("# Run this in napari's console, which has the layers.")
        images = [
            self._image_code(*pair) for pair in zip(source.channels, self._origins, strict=True)
        ]
        listed = "".join(f"    {image},\n" for image in images)
        lines.append(f"image = {images[0]}" if len(images) == 1 else f"image = [\n{listed}]")
        arguments = ["image", "settings"]
        if (origin := self._origins[0]) and origin.channel is None and origin.spacing:
            arguments.append(f"spacing={origin.spacing!r}")
        if source.mask_layer is not None:
            lines.append(f"mask = {self._mask_code()}")
            arguments.append("mask=mask")
        if source.frames is not None:
            arguments.append(f"frames={source.frames!r}")
        if goes_to_store(source, settings):
            arguments.append(f"out={store_stem(source, settings) + '.ome.zarr'!r}")
        given = self._numbered(settings).model_dump(exclude_defaults=True)
        lines.append(f"settings = {_call(type(settings).__name__, **given)}")
        function = _FUNCTIONS.get(type(settings), "segment")
        return "\n".join([*lines, f"result = ms.{function}({', '.join(arguments)})", ""])

    def command(self) -> str:
        """Write the command, or raise a ValueError if none gives the same outcome."""
        source, origin = self._source, self._origins[0]
        if source.frames is not None:
            raise ValueError(f"A command runs on all frames. {_INSTEAD}")
        if source.mask_layer is not None and self._mask_origin is None:
            raise ValueError(f"A command needs its mask as a file: save and open it. {_INSTEAD}")
        settings, options = self._for_files()
        if self._mask_origin is not None:
            options["mask"] = self._mask_origin.path
        path = origin.path if origin else PLACEHOLDER
        ending = "_smoothed.ome.tif" if type(settings) is Smoothing else ".meanshift.tif"
        if goes_to_store(source, settings):
            ending = f"_{NAME_OF_SETTINGS[type(settings)]}.ome.zarr"
        words = command_arguments(settings, [path], stem_of(Path(path)) + ending, **options)
        return command_line(words)

    @property
    def has_file(self) -> bool:
        """Whether the command names a real input."""
        return self._origins[0] is not None

    def for_batch(self) -> SavedSettings:
        """Give settings for files like this one. What overrules its file overrules those too."""
        settings, options = self._for_files()
        image = self._source.image
        axes = origin.stored.axes if (origin := self._origins[0]) else image.axes
        spacing = options["spacing"] or None
        overrules = origin and (spacing or origin.corrects_axes)
        return SavedSettings(settings, axes, spacing, is_from_result=not overrules)

    def _for_files(self) -> tuple[Settings, dict[str, Any]]:
        """Give the settings and the reading options that do the same on a whole file."""
        settings, image, first = (
            self._numbered(self._settings),
            self._source.image,
            self._origins[0],
        )
        if first is None:
            return settings, {"axes": image.axes, "spacing": spacing_of(image)}
        options = first.options | {"spacing": first.spacing}
        picked = [o.channel if o and o[:2] == first[:2] else None for o in self._origins]
        if picked == [None] or picked == list(range(first.stored.size("C"))):
            return settings, options
        if None in picked or not isinstance(settings, Objects):
            raise ValueError(f"These layers are not all the channels of one file. {_INSTEAD}")
        used = tuple(picked[int(n)] for n in settings.channels or range(len(picked)))
        return settings.model_copy(update={"channels": used}), options

    def _numbered(self, settings: Settings) -> Settings:
        """Name channels by number, since a file does not know what its layers are called."""
        if not isinstance(settings, Objects) or settings.channels is None:
            return settings
        numbers = tuple(map(int, channel_indices(settings.channels, self._source.image)))
        return settings.model_copy(update={"channels": numbers})

    def _image_code(self, image: Image, origin: Origin | None) -> str:
        described = {"axes": image.axes, "spacing": spacing_of(image) or None}
        if origin is None:
            rgb = image.is_color if "C" in image.axes else None
            return _call("Image", _layer_code(image.layer), **described, rgb=rgb)
        whole = _call("read", repr(origin.path), **origin.options)
        if origin.channel is None:
            return whole
        key = ":, " * origin.stored.axes.index("C") + str(origin.channel)
        return _call("Image", f"{whole}.data[{key}]", **described)

    def _mask_code(self) -> str:
        source = self._source
        if source.polygons is not None:
            corners = [polygon.astype(int).tolist() for polygon in source.polygons]
            code = f"ms.polygon_mask({source.image.shape_of('YX')!r}, {corners!r})"
            return code if without(source.image.axes, "TZC") == "YX" else f"{code}.T"
        if origin := self._mask_origin:
            return _call("read", repr(origin.path), **origin.options)
        code, axis = _layer_code(source.mask_layer), source.mask_channel_axis
        return code if axis is None else f"{code}.any(axis={axis})"

    def _traced_mask(self) -> Origin | None:
        source, layer = self._source, self._source.mask_layer
        if layer is None or source.polygons is not None or source.mask_channel_axis is not None:
            return None
        origin = origin_of(as_image(layer, "TZYX"[-layer.ndim :]))
        return origin if origin and origin.channel is None else None


def _layer_code(layer: Any) -> str:
    return f"viewer.layers[{layer.name!r}].data" + ("[0]" if layer.multiscale else "")


def _call(function: str, *code: str, **values: Any) -> str:
    keywords = (f"{name}={value!r}" for name, value in values.items() if value is not None)
    return f"ms.{function}({', '.join((*code, *keywords))})"
