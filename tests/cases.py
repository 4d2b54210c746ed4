"""Seeded random inputs, with a mask and a method, for the tests of what must always hold."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

import napari_meanshift as ms


def cells(shape, generator):
    picture, points = np.zeros(shape), np.indices(shape)
    for center in generator.random((2 + np.prod(shape[1:]) // 400, 3)) * shape:
        distances = np.linalg.norm(points - center[:, None, None, None], axis=0)
        picture[distances < generator.uniform(4, 7)] = generator.uniform(0.5, 0.9)
    return 0.1 + gaussian_filter(picture, 0.7) + generator.normal(0, 0.02, shape)


def clouds(shape, generator):
    return 0.5 + 2 * gaussian_filter(generator.normal(size=shape), 2)


def noise(shape, generator):
    return generator.random(shape)


def constant(shape, generator):
    return np.full(shape, generator.integers(2))


def checkerboard(shape, _):
    return np.indices(shape).sum(axis=0) % 2


def spiral(shape, _):
    _, y, x = np.indices(shape)
    ring = np.minimum.reduce([y, x, shape[1] - 1 - y, shape[2] - 1 - x])
    return (ring + ((x == ring) & (y == ring + 1))) % 2


PATTERNS = cells, clouds, noise, constant, checkerboard, spiral
METHODS = {
    "palette": [ms.Palette(), ms.Palette(detail="quantize", min_size=3)],
    "regions": [ms.Regions(), ms.Regions(grouping="components"), ms.Regions(grouping="adaptive")],
    "objects": [ms.Objects(), ms.Objects(diameter=11)],
    "smooth": [ms.Smoothing(), ms.Smoothing(variant="cmms", spatial_bandwidth=2)],
}


class Case(NamedTuple):
    """TZYXC `values` in whole numbers up to 255, and where they are `valid`."""

    values: np.ndarray
    valid: np.ndarray
    is_color: bool
    settings: object

    @classmethod
    def of(cls, method, seed, pattern=None, shape=None):
        """Successive seeds go through the kinds of frame, the settings and the patterns."""
        generator = np.random.default_rng(seed)
        frames, depth = [(1, 1), (3, 1), (1, 5), (2, 3)][seed % 4]
        channels, is_color = [(1, False), (3, True), (1, False), (3, False), (1, False)][seed % 5]
        shape = shape or (depth, *generator.integers(20, 60 if depth == 1 else 36, 2))
        pattern = pattern or PATTERNS[seed // 2 % 2]
        picture = pattern(shape, generator)[..., np.newaxis] * generator.uniform(0.5, 1, channels)
        values = [np.roll(picture, time, axis=2) for time in range(frames)]
        valid = clouds((frames * shape[0], *shape[1:]), generator) > generator.uniform(0, 0.45)
        valid &= generator.random(valid.shape) > 0.01
        settings = METHODS[method][seed // 3 % len(METHODS[method])]
        values = np.rint(255 * np.clip(values, 0, 1)).astype(np.uint8)
        return cls(values, valid.reshape(frames, *shape), is_color, settings)

    @property
    def is_filter(self):
        return type(self.settings) is ms.Smoothing

    def unmasked(self):
        return self._replace(valid=np.ones_like(self.valid))

    def run(self, values=None, axes="TZYXC", **options):
        image = ms.Image(self.values if values is None else values, axes, rgb=self.is_color)
        call = ms.smooth if self.is_filter else ms.segment
        return call(image, self.settings, **{"mask": self.valid, "workers": 1} | options)

    def pixels(self, values=None, **options):
        """Run, and return the labels or the filtered values."""
        result = self.run(values, **options)
        return np.asarray(result if self.is_filter else result.labels)
