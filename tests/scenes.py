"""Drawn cells with their true labels, one scene for each thing that makes segmenting them hard."""

import numpy as np
from scipy import ndimage


def draw(shape, centers, radii, sides=1.0):
    """Label ellipsoids from 1. Where they overlap, a pixel goes to the relatively nearest."""
    labels, nearest = np.zeros(shape, np.int32), np.ones(shape)
    places = np.moveaxis(np.indices(shape), 0, -1) * sides
    radii = [radii] * len(centers) if np.isscalar(radii) else radii
    for label, (center, radius) in enumerate(zip(centers, radii, strict=True), 1):
        distance = (((places - center) / radius) ** 2).sum(axis=-1)
        labels[distance < nearest] = label
        nearest = np.minimum(nearest, distance)
    return labels


def expose(light, noise=1.0, seed=0, blur=1.0):
    """Blur an image of light, and add a background and noise."""
    blurred = ndimage.gaussian_filter(np.asarray(light, float), blur)
    return 100 + blurred + np.random.default_rng(seed).normal(0, noise, blurred.shape)


def in_phase_contrast(truth, seed=0):
    """Mottle cells with light and dark, so that on average they equal the background."""
    grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=truth.shape), 1.2)
    return expose(15 * grain / grain.std() * (truth > 0), blur=0.5, seed=seed + 1)


def matches(labels, truth):
    """Give each true object its best IoU with a found one."""
    table = np.zeros((truth.max() + 1, labels.max() + 2))
    np.add.at(table, (truth, labels), 1)
    unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return (table / np.maximum(unions, 1))[1:, 1:].max(axis=1)[table[1:].any(axis=1)]


def count(labels):
    return np.count_nonzero(np.unique(labels))


class Field:
    """Scenes on a square of nine places for cells of one radius. Each gives light and truth."""

    def __init__(self, radius=12, seed=0):
        self.radius, self.rng = radius, np.random.default_rng(seed)
        self.shape = (20 * radius, 20 * radius)
        grid = np.indices((3, 3)).reshape(2, -1).T
        self.places = radius * (3.5 + 6 * grid + self.rng.uniform(-0.6, 0.6, (9, 2)))

    def _directions(self):
        angles = self.rng.uniform(0, 2 * np.pi, 9)
        return self.radius * np.column_stack((np.sin(angles), np.cos(angles)))

    def _cells(self):
        return draw(self.shape, self.places, self.radius * self.rng.uniform(0.85, 1.15, (9, 2)))

    def _pairs(self, apart):
        offsets = apart / 2 * self._directions()
        return draw(self.shape, [*(self.places - offsets), *(self.places + offsets)], self.radius)

    def _spots(self, number, size, out):
        places = [self.places + self.rng.uniform(*out) * self._directions() for _ in range(number)]
        return draw(self.shape, np.concatenate(places), size * self.radius) > 0

    def plain(self):
        truth = self._cells()
        return 20 * (truth > 0), truth

    def barely_above_the_noise(self):
        truth = self._cells()
        return max(1, 12 / self.radius) * (truth > 0), truth

    def dim_beside_bright(self):
        truth = self._pairs(2.4)
        return np.select([truth > 9, truth > 0], [8, 120]), truth

    def dim_touching_bright(self):
        truth = self._pairs(2.0)
        return np.select([truth > 9, truth > 0], [15, 100]), truth

    def one_far_brighter(self):
        truth = self._cells()
        return np.select([truth == 5, truth > 0], [1000, 8]), truth

    def uneven_background(self):
        truth = self._cells()
        y, x = np.indices(self.shape) / self.shape[0]
        return 20 * (truth > 0) + 60 * x + 60 * np.exp(
            -((y - 0.4) ** 2 + (x - 0.6) ** 2) * 5
        ), truth

    def uneven_light(self):
        truth = self._cells()
        y, x = np.indices(self.shape) / self.shape[0]
        return (60 + 100 * (truth > 0)) * np.exp(-(y**2 + x**2) * 1.5), truth

    def nucleoli(self):
        truth = self._cells()
        return 30 * ((truth > 0) & ~self._spots(2, 0.25, (0.2, 0.5))), truth

    def patchy(self, spots=15):
        truth = self._cells()
        return (truth > 0) * (1.5 + spots * self._spots(3, 0.18, (0.2, 0.6))), truth

    def very_patchy(self):
        return self.patchy(spots=50)

    def touching(self):
        truth = self._pairs(1.7)
        return 20 * (truth > 0), truth

    def clumps(self):
        corners = 1.08 * self.radius * np.array([[1, 0], [-0.5, 0.87], [-0.5, -0.87]])
        truth = draw(self.shape, (self.places[:, None] + corners).reshape(-1, 2), self.radius)
        return 20 * (truth > 0), truth

    def crowded(self):
        y, x = np.indices((10, 9)).reshape(2, -1)
        places = self.radius * np.column_stack((1.3 + 1.93 * y, 0.6 + 2.23 * (x + y % 2 / 2)))
        truth = draw(self.shape, places, self.radius)
        return 20 * (truth > 0), truth

    def elongated(self):
        truth = draw(self.shape, self.places, [self.radius * np.array([0.6, 1.65])] * 9)
        return 20 * (truth > 0), truth

    def of_many_sizes(self):
        truth = draw(self.shape, self.places, self.radius * np.linspace(0.5, 1.8, 9))
        return 20 * (truth > 0), truth

    def alone(self):
        truth = draw(self.shape, self.places[4:5], self.radius)
        return 20 * truth, truth

    def at_the_border(self):
        truth = draw(self.shape, self.places - self.places.min(axis=0) + 2, self.radius)
        return 20 * (truth > 0), truth

    def among_hot_pixels(self):
        light, truth = self.plain()
        return light + 200 * (self.rng.random(self.shape) < 0.0005), truth


SCENES = [name for name in vars(Field) if not name.startswith("_")]
