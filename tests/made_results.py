"""Small results of each method, from synthetic scenes."""

import numpy as np
import pandas as pd
import pytest

import napari_meanshift as ms

SPACING = {"T": "5 min", "Y": "0.5 um", "X": "0.25 um"}


def blocks(frames=3):
    """A calibrated TYX scene: three flat blocks on a ground, one of which moves."""
    data = np.full((frames, 40, 48), 100, np.uint16)
    for time, plane in enumerate(data):
        plane[4:18, 4 + time % 8 : 18 + time % 8] = 900
        plane[22:36, 6:20], plane[10:30, 30:44] = 500, 1400
    data += np.random.default_rng(0).integers(0, 20, data.shape, np.uint16)
    return ms.Image(data, "TYX", SPACING, name="blocks")


def dividing():
    """Label 1 divides in frame 2, and the bystander is missing from frame 1."""
    labels = np.zeros((4, 30, 40), np.uint16)
    labels[:2, 10:20, 6:16] = 1
    labels[2:, 7:14, 7:14], labels[2:, 16:23, 7:14] = 2, 3
    labels[[0, 2, 3], 10:18, 28:36] = 4
    return labels


def tracked():
    labels = dividing()
    return ms.track(labels, image=labels * 10.0 + np.arange(40), spacing=SPACING)


def of_each_method():
    return {
        "palette": ms.segment(blocks(), ms.Palette(radius=100)),
        "regions": ms.segment(blocks(), ms.Regions(n_regions=4)),
        "track": tracked(),
    }


def assert_same(loaded, result):
    np.testing.assert_array_equal(loaded.labels, result.labels, strict=True)
    np.testing.assert_array_equal(loaded.classes, result.classes)
    np.testing.assert_array_equal(loaded.tracks, result.tracks)
    pd.testing.assert_frame_equal(loaded.table, result.table, rtol=1e-9)
    if result.centers is not None:
        pd.testing.assert_frame_equal(loaded.centers, result.centers, atol=1e-3, check_dtype=False)
    for name in ("settings", "given", "stats", "lineage", "axes", "has_intensities"):
        assert getattr(loaded, name) == getattr(result, name)
    for name in ("axes", "spacing", "units", "value_names", "is_color"):
        assert getattr(loaded.image, name) == getattr(result.image, name)


def interrupted(image, settings, path):
    """Leave an unfinished store that has some frames."""

    def stop(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ms.segment(image, settings, out=path, progress=stop, workers=1)
    return path
