"""What the filter's tests share between back ends."""

import numpy as np
from scipy.ndimage import zoom

import napari_meanshift as ms


def patches(shape, channels, seed=0, noise=4.0):
    """Noisy blocks of different values."""
    generator = np.random.default_rng(seed)
    coarse = generator.uniform(40, 200, (*[3] * len(shape), channels))
    blocks = zoom(
        coarse, (*[size / 3 for size in shape], 1), order=0, grid_mode=True, mode="nearest"
    )
    return blocks + generator.normal(0, noise, blocks.shape)


def assert_agrees(found, expected, bandwidth):
    # A point on the very edge of a window, or a step near the tolerance, may go either way.
    errors = np.abs((found - expected) / bandwidth).max(axis=-1)
    assert np.median(errors) < 1e-3
    assert np.mean(errors < 0.02) >= 0.98
    assert errors.max() < 0.5


def filtered(values, axes, spatial, range_, **options):
    keywords = {name: options.pop(name, None) for name in ("mask", "spacing", "workers")}
    keywords["backend"] = options.pop("backend", "auto")
    settings = ms.Smoothing(spatial_bandwidth=spatial, range_bandwidth=range_, **options)
    return ms.smooth(values, settings, axes=axes, **keywords)
