"""Parts of large planes, and arrays that travel to other processes."""

import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import napari_meanshift as ms
from made_files import assert_boxes_match, cut, noise
from napari_meanshift.io import pieces
from napari_meanshift.io.lazy import from_blocks
from napari_meanshift.io.read import open_series

LAYOUTS = [
    {},
    {"byteorder": ">"},
    {"rowsperstrip": 7, "compression": "zlib", "predictor": True},
    {"compression": "lzw"},
    {"tile": (16, 32)},
    {"tile": (32, 16), "compression": "zstd", "byteorder": ">"},
]
KINDS = [
    ((3, 50, 70), {"photometric": "minisblack"}),
    ((2, 50, 70, 3), {"photometric": "rgb"}),
    ((2, 3, 50, 70), {"photometric": "rgb", "planarconfig": "separate"}),
    ((2, 1, 50, 70, 1), {"photometric": "minisblack"}),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("shape", "kind"), KINDS)
def test_any_box_of_any_tiff(tmp_path, layout, shape, kind):
    tifffile.imwrite(path := tmp_path / "a.tif", data := noise(shape, np.uint16), **layout, **kind)
    assert_boxes_match(open_series(path)[0].data, data)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((50, 70, 3), {"tile": (32, 32), "compression": "jpeg"}),
        ((50, 70, 3), {"rowsperstrip": 16, "compression": "jpeg"}),
        ((20, 50, 70), {"tile": (16, 16, 32), "volumetric": True}),
        ((5, 50, 70), {"rowsperstrip": 8, "volumetric": True, "compression": "zlib"}),
    ],
)
def test_boxes_of_rarer_tiffs(tmp_path, shape, options):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(shape), **options)
    assert_boxes_match(open_series(path)[0].data, tifffile.imread(path))


def test_boxes_of_pages_that_lie_apart_and_of_missing_tiles(tmp_path):
    data = noise((3, 48, 64))
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as writer:
        for plane in data:
            writer.write(plane, metadata=None, rowsperstrip=5)
    assert_boxes_match(open_series(path)[0].data, data)
    tiles = iter([data[0, :, :32], None])
    tifffile.imwrite(path, tiles, shape=(48, 64), dtype="u1", tile=(48, 32), compression="zlib")
    assert_boxes_match(open_series(path)[0].data, data[0] * (np.arange(64) < 32))


@pytest.mark.parametrize("layout", [{}, {"tile": (256, 256)}, {"compression": "zlib"}, "zarr"])
def test_a_box_of_a_large_plane_takes_little_memory(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(sys.modules[open_series.__module__], "MAX_LOADED_PLANE_BYTES", 1_000_000)
    data = np.tile(noise((100, 100)), (40, 200))
    if layout == "zarr":
        zarr.create_array(path := tmp_path / "a.zarr", data=data, chunks=(256, 256))
    else:
        tifffile.imwrite(path := tmp_path / "a.tif", data, **layout)
    tracemalloc.start()
    box = ms.read(path).data[2000:2100, 9000:9300]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(box, data[2000:2100, 9000:9300])
    assert peak < data.nbytes / 10


def test_a_plane_of_ten_billion_pixels_opens(tmp_path):
    array = zarr.create_array(tmp_path / "a.zarr", shape=(10**5,) * 2, chunks=(99, 99), dtype="u1")
    array[-1, -1] = 7
    assert ms.read(tmp_path / "a.zarr").data[-1, -2:].tolist() == [0, 7]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sides_that_lie_within_the_limit_are_refused(tmp_path, layout):
    tifffile.imwrite(path := tmp_path / "a.tif", noise((40, 40)), metadata=None, **layout)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name in {"ImageWidth", "ImageLength", "RowsPerStrip"} & {
            t.name for t in tiff.pages[0].tags
        }:
            tiff.pages.first.tags[name].overwrite(200_000)
    with pytest.raises(ms.ReadError, match=r"truncated|in one piece"):
        ms.read(path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_box_past_the_end_of_a_file_that_shrank(tmp_path, layout):
    tifffile.imwrite(path := tmp_path / "a.tif", noise((400, 400), np.uint16), **layout)
    data = open_series(path)[0].data
    cut(path, 0.5)
    for box in (np.s_[300:320, 5:9], ...):
        with pytest.raises(ms.ReadError, match="truncated"):
            data[box]


def test_a_block_is_decoded_once_for_all_its_boxes_and_then_let_go():
    values, reads = noise((2, 40, 40)), []
    array = from_blocks(Path("a"), (2,), (40, 40), "u1", lambda n: reads.append(n) or values[n])
    with ThreadPoolExecutor(3) as pool:
        rows = list(pool.map(lambda row: array[:, row], range(40)))
    np.testing.assert_array_equal(np.stack(rows, axis=1), values)
    assert sorted(reads) == [0, 1]
    array[0, 0][:] = 0
    assert sorted(reads) == [0, 0, 1]
    np.testing.assert_array_equal(array[0, 0], noise((2, 40, 40))[0, 0])


def test_the_oldest_blocks_make_room(monkeypatch):
    monkeypatch.setattr(pieces, "MAX_KEPT_BYTES", 250)
    reads = []
    array = from_blocks(
        Path("a"), (3,), (10, 10), "u1", lambda n: reads.append(n) or noise((10, 10))
    )
    for number in (0, 1, 2, 1, 0):
        array[number, 0]
    assert reads == [0, 1, 2, 0]


def test_another_process_reads_what_was_opened_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = noise((3, 200, 200))
    for time, plane in enumerate(data):
        Image.fromarray(plane).save(f"t{time}.png")
    with tifffile.TiffWriter("a.tif", ome=True) as writer:
        writer.write(data[0])
        writer.write(data.repeat(2, 1).repeat(2, 2), subifds=1, metadata={"axes": "TYX"})
        writer.write(data, subfiletype=1)
    zarr.create_array("a.zarr", data=data)
    images = [ms.read("t*.png"), ms.read("a.tif", series=1, level=1), ms.read("a.zarr", axes="TYX")]
    views = [image.data.transposed([1, 2, 0]).pick(2, 1) for image in images]
    Image.fromarray(data[0]).save("t.png")  # the glob is not matched anew
    sent = pickle.dumps(pickle.loads(pickle.dumps((images, views))))
    assert len(sent) < 5000
    script = (
        "import pickle, sys; images, views = pickle.load(sys.stdin.buffer)\n"
        "pickle.dump([i.data[1] for i in images] + [v[:] for v in views], sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=sent,
        capture_output=True,
        check=True,
        cwd=tmp_path.parent,
    )
    np.testing.assert_array_equal(pickle.loads(done.stdout), [data[1]] * 6)


def test_a_file_that_changed_or_went_before_it_was_reopened(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise((5, 8, 9)))
    first, second = (pickle.dumps(ms.read(path, axes="TYX").data) for _ in range(2))
    tifffile.imwrite(path, noise((6, 8, 9)))
    with pytest.raises(ms.ReadError, match="has changed"):
        pickle.loads(first)[0]
    path.unlink()
    with pytest.raises(ms.ReadError, match="does not exist"):
        pickle.loads(second)[0]
