import numpy as np
import pytest
from skimage import data as photographs

import napari_meanshift as ms
from napari_meanshift.methods.smoothing import exchange, tiles
from napari_meanshift.model.tiling import Tiling


@pytest.fixture
def smooth_in_tiles(tmp_path):
    def smooth(image, settings, mask):
        return np.asarray(ms.smooth(image, settings, mask=mask, out=smooth.path))

    smooth.path = tmp_path / "flat.ome.zarr"
    return smooth


def images():
    rng = np.random.default_rng(0)
    photograph = photographs.astronaut()[100:197, 150:301]
    yield ms.Image(photograph), None
    yield ms.Image(photograph), rng.random(photograph.shape[:2]) < 0.8
    yield ms.Image(rng.normal(33_000, 9, (19, 30, 45)).cumsum(axis=0), "ZYX"), None
    volume = ms.Image(rng.normal(0, 9, (2, 18, 35, 21)).cumsum(axis=2), "CZYX", {"Z": 2, "X": 1})
    yield volume, rng.random((18, 35, 21)) < 0.8


@pytest.mark.parametrize(("image", "mask"), list(images()))
@pytest.mark.parametrize(
    "settings",
    [
        ms.Smoothing(spatial_bandwidth=2),
        ms.Smoothing(spatial_bandwidth=3, variant="cmms"),
        ms.Smoothing(spatial_bandwidth=2.5, kernel="epanechnikov", tolerance=0, max_iterations=6),
    ],
)
def test_tiles_give_the_same_bits_however_narrow_the_first_halo(
    smooth_in_tiles, tiles_of, monkeypatch, image, mask, settings
):
    whole = ms.smooth(image, settings, mask=mask)
    tiles_of(4096)
    monkeypatch.setitem(tiles._USUAL_DEPTH, settings.variant, 1)
    monkeypatch.setattr(exchange, "_SPARE_WINDOWS", 0)
    assert np.array_equal(smooth_in_tiles(image, settings, mask), whole)


def test_tiles_may_be_smaller_than_the_window(smooth_in_tiles, tiles_of):
    image = ms.Image(photographs.astronaut()[200:222, 200:230])
    whole = ms.smooth(image)
    tiles_of(16)
    assert np.array_equal(smooth_in_tiles(image, ms.Smoothing(), None), whole)


@pytest.mark.parametrize("shape", [(1, 500, 500), (12, 150, 150)])
def test_the_frames_own_borders_widen_no_halo(smooth_in_tiles, tiles_of, monkeypatch, shape):
    attempts, attempt = [], tiles.TiledFilter._attempt
    monkeypatch.setattr(
        tiles.TiledFilter, "_attempt", lambda *given: attempts.append(1) or attempt(*given)
    )
    tiles_of(1 << 16)
    image = ms.Image(np.random.default_rng(0).random(shape), "ZYX")
    smooth_in_tiles(image, ms.Smoothing(spatial_bandwidth=2, variant="cmms"), None)
    assert len(attempts) == len(Tiling.of(image).tiles)


@pytest.mark.parametrize("variant", ["cms", "cmms"])
@pytest.mark.parametrize("bandwidth", [3, 5])
def test_no_bit_depends_on_how_pixels_are_shared_out(variant, bandwidth):
    photograph = photographs.astronaut()[:200, 150:351]
    settings = ms.Smoothing(spatial_bandwidth=bandwidth, variant=variant)
    one, *others = (ms.smooth(photograph, settings, workers=count) for count in (1, 5, 7))
    assert all(np.array_equal(one, other) for other in others)


def test_a_volume_in_tiles_smaller_than_the_window_resumes_between_any_sweeps(
    smooth_in_tiles, tiles_of, monkeypatch
):
    image = ms.Image(np.random.default_rng(0).normal(0, 9, (5, 8, 7)).cumsum(axis=1), "ZYX")
    settings, steps, later = ms.Smoothing(max_iterations=4), [], exchange._TileSweeper.later
    whole = ms.smooth(image, settings)

    def failing(*given):
        steps.append(1)
        if len(steps) % 11 == 0:
            raise InterruptedError
        return later(*given)

    tiles_of(32)
    monkeypatch.setattr(exchange._TileSweeper, "later", failing)
    for _ in range(3):
        with pytest.raises(InterruptedError):
            ms.smooth(image, settings, out=smooth_in_tiles.path, workers=1)
    monkeypatch.setattr(exchange._TileSweeper, "later", later)
    assert np.array_equal(smooth_in_tiles(image, settings, None), whole)
