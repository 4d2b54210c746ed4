import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import napari_meanshift as ms
from napari_meanshift.methods.sampling import channel_statistics
from napari_meanshift.model.shelf import TiledArray
from napari_meanshift.model.tiling import Box, Tiling
from pictures import frame_of, mosaic_of


def blank(shape, axes, **spacing):
    return ms.Image(np.broadcast_to(np.uint8(0), shape), axes, spacing)


@pytest.mark.parametrize(
    ("image", "sides"),
    [
        (blank((2160, 3840, 3), "YXC"), (1, 2160, 3840)),
        (blank((20_000, 20_000, 3), "YXC"), (1, 2048, 2048)),
        (blank((64, 2000, 2000), "CYX"), (1, 512, 512)),
        (blank((900, 2000, 2000), "ZYX"), (128, 128, 256)),
        (blank((900, 2000, 2000), "ZYX", Z=8, Y=1, X=1), (32, 256, 512)),
        (blank((3, 9_000_000), "YX"), (1, 3, 1_048_576)),
    ],
)
def test_tiles_are_compact_and_bounded(image, sides):
    assert Tiling.of(image).sides == sides


def test_tiles_cover_a_frame_once_and_locate_its_pixels():
    tiling, numbers = Tiling((5, 7, 9), (2, 4, 4)), np.arange(5 * 7 * 9)
    tiles, within = tiling.locate(numbers)
    for tile in tiling.tiles:
        own = numbers.reshape(tiling.shape)[tiling.box(tile).slices].ravel()
        assert np.array_equal(numbers[tiles == tile], own)
        assert np.array_equal(within[tiles == tile], np.arange(len(own)))
        assert np.array_equal(tiling.positions(tile, np.arange(len(own))), own)
    assert tiling.touching(Box((1, 3, 4), (3, 4, 8))) == [1, 7]
    assert [tiling.before(9, axis) for axis in range(3)] == [3, 6, None]


@pytest.mark.parametrize("share", [1, 0.6, 0.01])
def test_a_mosaic_reads_and_samples_as_the_whole_frame(tiles_of, share):
    rng = np.random.default_rng(0)
    data, mask = rng.normal(50, 9, (9, 41, 53, 2)), rng.random((9, 41, 53)) < share
    mask[:, :16] |= share > 0.5
    tiles_of(500)
    frame, (mosaic, _) = frame_of(data, "ZYXC", mask), mosaic_of(data, "ZYXC", mask)
    assert len(mosaic.tiling.tiles) > 40
    assert np.array_equal(channel_statistics(mosaic), channel_statistics(frame))
    box = Box((1, 3, 7), (8, 40, 30))
    part = mosaic.read(box)
    assert np.array_equal(part.values, data[box.slices])
    assert part.valid is None if share == 1 else np.array_equal(part.valid, mask[box.slices])


def test_valid_pixels_are_found_past_32_bits_in_little_memory():
    tiling, mosaic = Tiling((512, 256, 1 << 16), (128, 128, 256)), mosaic_of(np.eye(2), "YX")[0]
    valid, counts = TiledArray(mosaic.shelves.scratch, "valid", tiling), np.zeros(2048, int)
    for tile in tiling.tiles:
        valid.shelf.put("valid", tile, np.broadcast_to(tile in (1, 1794), tiling.sides))
    counts[[1, 1794]] = 1 << 22
    mosaic = replace(mosaic, tiling=tiling, valid=valid, counts=counts)
    tracemalloc.start()
    found = mosaic.positions_of(np.array([(1 << 23) - 1, 0, 257]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.tolist() == [(1 << 33) - (1 << 16) + 767, 256, (1 << 16) + 257]
    assert peak < 1 << 26


def test_deep_colour_has_one_white_for_all_tiles(tiles_of):
    data = np.full((16, 16, 3), 200, np.uint16)
    data[-1, -1] = 4000
    tiles_of(16)
    assert mosaic_of(data, "YXC", rgb=True)[0].white == 4095
