from contextlib import suppress

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_meanshift as ms
from napari_meanshift.execution.team import Team
from napari_meanshift.methods.objects import tiled_cells, tiled_relief, views
from napari_meanshift.methods.objects.finder import Finder, Search
from napari_meanshift.methods.objects.patches import Patches
from napari_meanshift.methods.registry import works_in_tiles
from napari_meanshift.model.tiling import Box
from napari_meanshift.samples import simulate_cells
from pictures import frame_of, mosaic_of
from scenes import Field, count, draw, expose, in_phase_contrast, matches


def strip(*names, radius=6):
    """Put scenes side by side, so that the frame is far wider than any halo."""
    lights = [getattr(Field(radius, seed), name)()[0] for seed, name in enumerate(names)]
    return np.hstack(lights).astype(float)


def scenes():
    rng = np.random.default_rng(0)
    light = strip("crowded", "nucleoli", "clumps", "dim_touching_bright", "patchy", "elongated")
    image = expose(light + np.linspace(0, 90, light.shape[1]), blur=0.5)
    y, x = np.indices(image.shape)
    stain = np.exp(-np.multiply.outer(np.minimum(light, 30) / 30, [0.65, 0.7, 0.29]))
    balls = draw((24, 40, 130), rng.uniform(0, 1, (40, 3)) * (48, 40, 130), 5, np.array([2, 1, 1]))
    wide = expose(strip("touching", "of_many_sizes", "at_the_border", radius=23)[:230], blur=2)
    movie = simulate_cells(frames=14, size=192, cells=8).image.data.astype(np.float32)
    movie[5], movie[8] = np.nan, 7
    return {
        "grey": (ms.Image(image), None),
        "large offset": (ms.Image(1e9 - image), None),
        "masked": (ms.Image(image), (np.hypot(y - 60, x - 300) < 190) & (abs(x - y - 250) > 9)),
        "riddled": (ms.Image(image), rng.random(image.shape) < 0.9),
        "margin": (ms.Image(np.pad(ndimage.shift(image, (6, -9), order=0), 11)), None),
        "rotated": (ms.Image(ndimage.rotate(image[:, :190], 20, order=1)), None),
        "stain": (ms.Image(rng.normal(240 * stain, 2).clip(0, 255).astype(np.uint8)), None),
        "channels": (ms.Image(np.stack([image, 900 * image[::-1]]), "CYX"), None),
        "textured": (ms.Image(in_phase_contrast(Field(19).plain()[1])), None),
        "blocks across faces": (ms.Image(wide), None),
        "volume": (ms.Image(expose(9 * (balls > 0), blur=0.5), "ZYX", spacing={"Z": 2}), None),
        "time-lapse with blank frames": (ms.Image(movie, "TYX"), None),
    }


SCENES = scenes()


@pytest.mark.parametrize("scene", SCENES)
def test_tiles_change_nothing(scene, tiles_of):
    image, mask = SCENES[scene]
    whole = ms.segment(image, ms.Objects(), mask=mask)
    assert count(whole.labels) > 7
    for pixels, workers in ((1 << 13, 1), (1 << 15, 2)):
        tiles_of(pixels)
        assert works_in_tiles(ms.Objects(), image)
        tiled = ms.segment(image, ms.Objects(), mask=mask, workers=workers)
        np.testing.assert_array_equal(tiled.labels, whole.labels)
        assert tiled.lineage == whole.lineage
        assert tiled.stats["noise"] == whole.stats["noise"]


def test_objects_that_cross_a_face_at_a_corner_or_lie_between_blocks_are_the_same(tiles_of):
    # They are so small and crowded that a single block tips the balance.
    points = np.random.default_rng(0).random((3, 70, 150)) < 0.04
    stack = expose(60 * points, noise=0.3, blur=(0, 1.2, 1.2))
    settings = ms.Objects(diameter=4, polarity="bright")
    whole = ms.segment(stack, settings, axes="TYX").labels
    tiles_of(512)
    np.testing.assert_array_equal(ms.segment(stack, settings, axes="TYX").labels, whole)


@pytest.mark.parametrize("is_volume", [False, True])
def test_masked_blocks_are_filled_as_in_the_whole_frame(is_volume, tiles_of):
    shape, diameter = ((32, 8, 32), 16) if is_volume else ((1, 16, 400), 8)
    z, _, x = np.indices(shape)
    # Counted in blocks, the valid plane is the nearest to much that lies beside the valid columns.
    mask = (x < 4) | (z == 24) if is_volume else x % 130 < 12
    data = 300 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 2) + 2 * x
    search = Search.of(ms.Objects(), ms.Image(data, "ZYX", spacing={"Z": 16}))
    finder = Finder.of(search, diameter, 1)
    tiles_of(512)
    frame, (mosaic, team) = frame_of(data, "ZYX", mask), mosaic_of(data, "ZYX", mask)
    whole = finder.look(search.blend(frame, 1).signal(frame), team)
    assert tiled_relief.shelve_relief(finder, mosaic, team) == whole.noise
    heights = Patches.of(finder.lattice, mosaic).array("heights").read(Box.of(shape))
    bearing = ndimage.distance_transform_edt(~mask, (16, 1, 1)) <= diameter
    np.testing.assert_array_equal(heights[bearing], whole.heights[bearing])


def test_cells_of_many_tiles_stay_apart_through_frames_without_objects(tiles_of):
    gaps = [30, 18, 10, None, None, 8]
    pairs = [[] if gap is None else [(30, 32 - gap / 2), (30, 32 + gap / 2)] for gap in gaps]
    stack = np.stack([expose(20 * (draw((60, 64), pair, 11) > 0)) for pair in pairs])
    stack[4] = np.nan
    settings = ms.Objects(diameter=22, polarity="bright")
    assert count(ms.segment(stack[-1], settings).labels) == 1
    whole = ms.segment(stack, settings, axes="TYX").labels
    tiles_of(512)
    np.testing.assert_array_equal(ms.segment(stack, settings, axes="TYX").labels, whole)
    assert count(whole[-1]) == 2


def test_an_object_longer_than_the_halo_is_the_same(tiles_of):
    truth = draw((40, 330), [(12, 165), (31, 60)], [np.array([7, 150]), 6])
    image, settings = expose(40 * (truth > 0)), ms.Objects(diameter=12, polarity="bright")
    whole = ms.segment(image, settings).labels
    assert np.bincount(whole[12])[1:].max() > 12 * 12
    tiles_of(1 << 11)
    np.testing.assert_array_equal(ms.segment(image, settings).labels, whole)


def test_an_object_longer_than_the_widest_halo_is_not_cut_at_faces(tiles_of, monkeypatch):
    x = np.arange(700)
    image = expose(40 * (abs(np.arange(40)[:, None] - 20) < 8 - abs(x - 350) / 100), noise=0)
    image[:, :20] = image[:, -20:] = 100
    settings = ms.Objects(diameter=12, polarity="bright")
    whole = ms.segment(image, settings).labels
    tiles_of(1 << 12)
    monkeypatch.setattr(tiled_cells, "_MOST_BLOCKS", 0)
    tiled = ms.segment(image, settings).labels
    assert ((tiled > 0) != (whole > 0)).mean() < 0.01
    assert tiled[20, 31:-31].all()
    np.testing.assert_array_equal(tiled[20, 31:-31:32], tiled[20, 32:-30:32])


@pytest.mark.parametrize(
    "data", [np.ones((70, 90)), np.full((70, 90), np.nan), expose(np.zeros((70, 90)))]
)
@pytest.mark.parametrize("settings", [{}, {"diameter": 500}, {"diameter": 9, "polarity": "dark"}])
def test_frames_without_objects_are_empty(data, settings, tiles_of, monkeypatch):
    tiles_of(1 << 10)
    monkeypatch.setattr(views, "_WINDOW", 1 << 10)
    assert not ms.segment(data, ms.Objects(**settings)).labels.any()


@pytest.mark.parametrize("pixels", [1 << 23, 1 << 14])
@pytest.mark.parametrize("rest", ["noise", "masked", "dirt"])
@pytest.mark.parametrize(("radius", "sign"), [(4, 1), (9, -1), (45, 1)])
def test_windows_find_a_few_cells_on_a_wide_slide(
    radius, sign, rest, pixels, tiles_of, monkeypatch
):
    centers = radius * (2 + 3 * np.indices((2, 3)).reshape(2, -1).T)
    truth = np.zeros((700, 900), np.int32)
    place = np.s_[330 : 330 + 7 * radius, 410 : 410 + 10 * radius]
    truth[place] = draw(truth[place].shape, centers, radius)
    light, mask = 20.0 * sign * (truth > 0), None
    if rest == "masked":
        mask = ndimage.maximum_filter(truth, 6 * radius) > 0
    elif rest == "dirt":
        light[100:102, 50:150] = 300
    tiles_of(pixels)
    monkeypatch.setattr(views, "_WINDOW", 1 << 14)
    result = ms.segment(expose(light, blur=radius / 14), ms.Objects(), mask=mask)
    assert result.settings.diameter == pytest.approx(2 * radius, rel=0.15)
    assert matches(result.labels, truth).min() > 0.7


def test_a_run_into_a_store_resumes_after_every_step(tiles_of, monkeypatch, tmp_path):
    pairs = [[(30, 28), (30, 52)], [], [(30, 35), (30, 45)]]
    stack = np.stack([np.pad(expose(20 * (draw((60, 80), own, 11) > 0)), 3) for own in pairs])
    settings, store = ms.Objects(diameter=22), tmp_path / "cells.ome.zarr"
    tiles_of(1 << 12)
    monkeypatch.setattr(views, "_WINDOW", 1 << 12)
    expected, spread, done = ms.segment(stack, settings, axes="TYX").labels, Team.spread, []

    def stopping(team, work, tiles, shelf=None, name="", **options):
        step = shelf and shelf.place, name
        if name and step not in done:
            done.append(step)
            raise InterruptedError
        return spread(team, work, tiles, shelf, name, **options)

    monkeypatch.setattr(Team, "spread", stopping)
    result = None
    while result is None:
        with suppress(InterruptedError):
            result = ms.segment(da.from_array(stack, 25), settings, axes="TYX", out=store)
    assert {"unpadded", "blocks filled", "heights", "carried", "outlines"} < {
        name for _, name in done
    }
    np.testing.assert_array_equal(result.labels[:], expected)
    assert count(expected[-1]) == 2


def test_a_diameter_whose_blocks_would_not_fit_is_refused(tiles_of, monkeypatch):
    tiles_of(1 << 10)
    monkeypatch.setattr(tiled_relief, "_LARGEST_BLOCK", 1 << 10)
    with pytest.raises(ValueError, match=r"diameter of 12,000 pixels.*Check its unit"):
        ms.segment(np.ones((70, 90)), ms.Objects(diameter=12_000, polarity="dark"))


@pytest.mark.parametrize("pixels", [1 << 23, 1 << 18])
def test_a_piece_of_tissue_on_glass_is_no_object(pixels, tiles_of):
    tissue = draw((1100, 1200), [(500, 700)], 280) > 0
    cells = np.tile(draw((20, 20), [(10, 10)], 6), (55, 60)) * tissue
    tiles_of(pixels)
    result = ms.segment(expose(-60.0 * tissue - 40 * cells), ms.Objects())
    assert result.settings.diameter == pytest.approx(12, rel=0.2)
    assert count(result.labels) == pytest.approx(ndimage.label(cells)[1], rel=0.2)
