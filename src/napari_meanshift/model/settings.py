"""Settings of each method. One definition gives validation, the widget's form and the docs."""

import difflib
from numbers import Integral
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from napari_meanshift.model.distances import Length, ValueDistance

_LARGEST_MIN_SIZE = 1_000_000_000


class Settings(BaseModel):
    """Frozen, validated settings. A value of None is chosen from the data."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    main_fields: ClassVar[tuple[str, ...]] = ()  # those that the widget keeps in view

    @model_validator(mode="before")
    @classmethod
    def _suggest_known_names(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                close = difflib.get_close_matches(str(name), cls.model_fields, n=1)
                options = " or ".join(close or cls.model_fields)
                raise ValueError(f"{cls.__name__} has no setting {name!r}. Did you mean {options}?")
        return given


class Palette(Settings):
    """Find the dominant colours or intensities, and where they are, frame after frame."""

    main_fields = ("detail", "min_size")

    detail: Literal["fine", "coarse", "quantize"] = Field(
        default="fine",
        title="Detail",
        description="How many classes to look for: coarse finds few, and quantize finds many.",
    )
    radius: ValueDistance = Field(
        default=None,
        title="Radius",
        description="Reach of a class around its centre: in Luv units "
        "for colour, otherwise in the data's units. One number, or one for each channel.",
    )
    bits: int = Field(
        default=6,
        ge=1,
        le=8,
        title="Bits",
        description="Precision kept in each channel. Fewer bits are faster.",
    )
    propagate: bool = Field(
        default=True,
        title="Propagate",
        description="Start each frame from the centres of the one before: faster and steadier.",
    )
    hysteresis: float = Field(
        default=0.6,
        ge=0,
        le=1,
        title="Hysteresis",
        description="A pixel keeps its class unless another centre is closer by this share of the "
        "radius. It stops flicker, and acts only with propagate.",
    )
    min_size: int | None = Field(
        default=None,
        ge=0,
        le=_LARGEST_MIN_SIZE,
        title="Minimum size",
        description="Regions with fewer pixels than this are dissolved into their neighbours.",
        json_schema_extra={"unit": "pixels"},
    )
    seed: int = Field(
        default=0,
        ge=0,
        title="Seed",
        description="Seeds the choice of pixels from which new centres are sought.",
    )


class Smoothing(Settings):
    """Flatten noise and texture with the mean-shift filter, and keep edges sharp."""

    main_fields: ClassVar[tuple[str, ...]] = ("spatial_bandwidth", "range_bandwidth")

    spatial_bandwidth: Length = Field(
        default=None,
        title="Spatial bandwidth",
        description='How far a pixel looks: in pixels along X, or with a unit, as in "2 um".',
    )
    range_bandwidth: ValueDistance = Field(
        default=None,
        title="Range bandwidth",
        description="Differences below this are smoothed away: in Luv units for colour, "
        "otherwise in the data's units. One number, or one for each channel.",
    )
    variant: Literal["cms", "cmms", "fhms"] = Field(
        default="cms",
        title="Variant",
        description="What a pixel is compared with: the last sweep's values (cms), the original "
        "image (cmms), or the last sweep's values and positions (fhms).",
    )
    kernel: Literal["normal", "epanechnikov"] = Field(
        default="normal",
        title="Kernel",
        description="Weights fall off smoothly (normal), or are equal out to the bandwidths "
        "(epanechnikov), which is faster.",
    )
    color_space: Literal["luv", "raw"] = Field(
        default="luv",
        title="Colour space",
        description="Compare colours as they look (luv), or as they are stored (raw).",
    )
    max_iterations: int = Field(
        default=20,
        ge=1,
        le=1000,
        title="Iterations",
        description="The most steps that a pixel takes.",
    )
    tolerance: float = Field(
        default=0.1,
        ge=0,
        allow_inf_nan=False,
        title="Tolerance",
        description="A pixel stops after a step shorter than this, in bandwidths.",
    )


_MaxGap = Annotated[
    int,
    Field(
        ge=0,
        le=100,
        title="Longest gap",
        description="For how many frames a cell may be missing and still keep its id.",
        json_schema_extra={"unit": "frames"},
    ),
]
_MaxDistance = Annotated[
    Length,
    Field(
        title="Longest step",
        description="How far a cell can move between frames: in pixels along X, or with a unit. "
        "By default, two of its own diameters.",
    ),
]
_Divisions = Annotated[
    bool,
    Field(
        title="Divisions",
        description="Where one cell becomes two, give both new ids and record their parent.",
    ),
]


class Tracking(Settings):
    """Link the objects of a label stack over time, across gaps and through divisions."""

    main_fields = ("max_gap", "max_distance", "divisions")

    max_gap: _MaxGap = 2
    max_distance: _MaxDistance = None
    divisions: _Divisions = True


class Objects(Settings):
    """Outline cells or nuclei, keep them apart, and follow them over time."""

    main_fields = ("diameter", "sensitivity", "polarity")

    diameter: Length = Field(
        default=None,
        title="Diameter",
        description='Width of a typical object: in pixels along X, or with a unit, as in "12 um".',
    )
    polarity: Literal["auto", "bright", "dark", "textured"] = Field(
        default="auto",
        title="Polarity",
        description="Whether objects are brighter than the background, darker, or only more "
        "textured, as in phase contrast.",
    )
    noise: float | None = Field(
        default=None,
        gt=0,
        allow_inf_nan=False,
        title="Noise",
        description="Standard deviation of the background's pixels, in the data's units.",
    )
    sensitivity: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Sensitivity",
        description="Raise it to find fainter objects, and lower it to be rid of false ones.",
    )
    channels: Annotated[
        tuple[int | str, ...] | None,
        BeforeValidator(lambda given: (given,) if isinstance(given, Integral | str) else given),
    ] = Field(
        default=None,
        min_length=1,
        title="Channels",
        description="The channels to find objects in, by name or by number from 0. By default, "
        "all. The table measures all either way.",
    )
    max_gap: _MaxGap = 2
    max_distance: _MaxDistance = None
    divisions: _Divisions = True


FOLLOW_CELLS = (Objects, Tracking)


class Regions(Smoothing):
    """Find the coherent regions that make up a picture or a volume."""

    main_fields = ("min_size", "scene")

    grouping: Literal["hierarchy", "components", "adaptive"] = Field(
        default="hierarchy",
        title="Grouping",
        description="How filtered pixels become regions: by a tree that can be cut at any level "
        "(hierarchy), across small gaps (components), or across gaps that are small for the "
        "regions beside them (adaptive).",
    )
    scene: Literal["auto", "photograph", "micrograph"] = Field(
        default="auto",
        title="Scene",
        description="What the hierarchy keeps apart: whole things (photograph), or each cell and "
        "nucleus (micrograph).",
    )
    threshold: float | None = Field(
        default=None,
        gt=0,
        allow_inf_nan=False,
        title="Threshold",
        description="Higher gives fewer regions. The hierarchy's merge cost (usually 1), the gap "
        "between components in range bandwidths (0.5), or the adaptive scale (40).",
    )
    n_regions: int | None = Field(
        default=None,
        ge=1,
        title="Number of regions",
        description="Cut the hierarchy at this many regions in each frame, not at a threshold.",
    )
    min_size: int | None = Field(
        default=None,
        ge=0,
        le=_LARGEST_MIN_SIZE,
        title="Minimum size",
        description="Regions with fewer pixels than this are merged into a neighbour.",
        json_schema_extra={"unit": "pixels"},
    )

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if self.n_regions is not None and self.grouping != "hierarchy":
            raise ValueError('n_regions needs grouping="hierarchy". Use threshold instead.')
        if self.n_regions is not None and self.threshold is not None:
            raise ValueError("Give either n_regions or threshold, not both.")
        return self


# The names that commands and files know them by.
SETTINGS_BY_NAME: dict[str, type[Settings]] = {
    "palette": Palette,
    "regions": Regions,
    "objects": Objects,
    "smooth": Smoothing,
    "track": Tracking,
}
NAME_OF_SETTINGS = {kind: name for name, kind in SETTINGS_BY_NAME.items()}
