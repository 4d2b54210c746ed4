import pickle
import struct
import zlib

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import napari_meanshift as ms
from made_files import cut, hyperstack, noise, ome_tiff

SUFFIXES = ["tif", "ome.tif", "png", "jpg", "gif", "mp4", "avi", "mkv", "nd2", "czi", "lif", "xyz"]


def refusal(path, **options):
    with pytest.raises(ms.ReadError) as caught:
        np.asarray(ms.read(path, **options).data)
    message = str(caught.value)
    assert message.startswith(str(path))
    assert "\n" not in message
    return message.removeprefix(str(path))


def plain(**options):
    return lambda path: tifffile.imwrite(path, noise((6, 20, 24)), **options)


def picture(path):
    Image.fromarray(noise((40, 40, 3))).save(path)


def animation(path):
    first, *rest = map(Image.fromarray, noise((6, 20, 24)))
    first.save(path, save_all=True, append_images=rest)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_missing_empty_and_foreign_files(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    assert "does not exist" in refusal(path)
    path.touch()
    assert "is empty" in refusal(path)
    path.write_text("<html>Please sign in</html>\n" * 20)
    assert ("no format" if suffix == "xyz" else "mislabelled") in refusal(path)


@pytest.mark.parametrize("suffix", ["tif", "jpg", "mp4"])
def test_a_wrong_ending_names_the_right_one(tmp_path, suffix):
    picture(tmp_path / "a.png")
    message = refusal((tmp_path / "a.png").rename(tmp_path / f"a.{suffix}"))
    assert "holds PNG data" in message
    assert ".png" in message


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.tif", hyperstack),
        ("a.tif", plain()),
        ("a.tif", plain(metadata=None)),
        ("a.tif", plain(metadata=None, compression="lzw")),
        ("a.tif", plain(compression="zlib")),
        ("a.tif", plain(imagej=True, truncate=True)),
        ("a.tif", picture),
        ("a.ome.tif", ome_tiff),
        ("a.png", picture),
        ("a.jpg", picture),
        ("a.gif", animation),
        ("a.png", animation),
    ],
)
def test_truncation_anywhere_is_refused_quietly(tmp_path, caplog, name, write):
    is_bare = write.__name__ == "<lambda>"
    for fraction in np.linspace(0.005, 0.95, 25):
        write(path := tmp_path / f"{fraction:.3f}{name}")
        assert "truncated" in refusal(cut(path, fraction), axes="TYX" if is_bare else None)
    assert not caplog.records


def test_absurd_tiff_sides(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise((8, 9)), metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(2**30)
        tiff.pages.first.tags["ImageLength"].overwrite(2**30)
    assert "the limit is 100,000,000,000" in refusal(path)


@pytest.mark.parametrize(
    "description",
    [
        "ImageJ=1.54f\nimages=2000000000\nframes=2000000000\n",
        '{"shape": [2000000000, 8, 9]}',
        '<?xml version="1.0"?><OME><Image><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="9" '
        'SizeY="8" SizeZ="1" SizeC="1" SizeT="2000000000"><TiffData/></Pixels></Image></OME>',
    ],
)
def test_absurd_and_false_tiff_lengths(tmp_path, description):
    tifffile.imwrite(
        path := tmp_path / "a.tif", noise((8, 9)), description=description, metadata=None
    )
    assert "claims 2,000,000,000 planes, and the limit is 10,000,000" in refusal(path)
    modest = description.replace("2000000000", "20")
    tifffile.imwrite(path, noise((8, 9)), description=modest, metadata=None)
    assert "truncated" in refusal(path, axes="TYX")


def test_absurd_png(tmp_path):
    picture(path := tmp_path / "a.png")
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 10**6, 10**6) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    assert "limit of 178,956,970 pixels" in refusal(path)


def test_absurd_zarr(tmp_path):
    zarr.create_array(path := tmp_path / "a.zarr", shape=(9, 10**6, 10**6), dtype="u1")
    assert "the limit is 100,000,000,000" in refusal(path)
    zarr.create_array(path, shape=(10**5,) * 2, chunks=(10**5,) * 2, dtype="u1", overwrite=True)
    assert "in one piece, and the limit is 1,000,000,000" in refusal(path)


def test_a_file_that_shrinks_after_opening_is_named(tmp_path):
    hyperstack(path := tmp_path / "a.tif", shape=(9, 3, 2, 40, 40))
    image = ms.read(path)
    cut(path, 0.5)
    with pytest.raises(ms.ReadError, match=r"a\.tif is truncated"):
        image.data[5]


def test_an_error_survives_the_way_back_from_another_process(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        ms.read(tmp_path / "a.tif")
    assert str(pickle.loads(pickle.dumps(caught.value))) == f"{tmp_path / 'a.tif'} does not exist."
