import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_meanshift as ms
from made_files import hyperstack, noise, ome_tiff


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def test_a_hyperstack_brings_axes_and_calibration(path):
    data = hyperstack(path)
    image = ms.read(path)
    assert (image.axes, image.name, image.is_color) == ("TZCYX", "a", False)
    assert image.spacing == {"T": 30, "Z": 2, "Y": 0.5, "X": 0.5}
    assert image.units == {"T": "s", "Z": "um", "Y": "um", "X": "um"}
    assert not isinstance(image.data, np.ndarray)
    np.testing.assert_array_equal(image.data, data, strict=True)


def test_ome_brings_units_and_channel_names(tmp_path):
    data = ome_tiff(tmp_path / "a.ome.tif", compression="zlib")
    image = ms.read(tmp_path / "a.ome.tif")
    assert (image.axes, image.name, image.channel_names) == ("TCYX", "a", ("DNA", "actin"))
    assert image.spacing == {"T": 5, "Y": 0.25, "X": 250}
    assert image.units == {"T": "min", "Y": "um", "X": "nm"}
    np.testing.assert_array_equal(image.data[2], data[2])


def test_ome_time_stamps_give_the_interval(path):
    about = {"axes": "TYX", "Plane": {"DeltaT": [1.0, 3.1, 5.0]}}
    tifffile.imwrite(path, noise((3, 8, 8)), ome=True, metadata=about)
    assert ms.read(path).spacing == {"T": 2}


def test_an_ome_series_may_span_files(tmp_path):
    data = noise((2, 8, 9))
    parts = "".join(
        f'<TiffData FirstT="{t}" IFD="0" PlaneCount="1"><UUID FileName="{t}.ome.tif">u{t}</UUID>'
        "</TiffData>"
        for t in range(2)
    )
    for t in range(2):
        xml = (
            f'<?xml version="1.0"?><OME UUID="u{t}"><Image><Pixels DimensionOrder="XYZCT" '
            f'Type="uint8" SizeX="9" SizeY="8" SizeZ="1" SizeC="1" SizeT="2">{parts}</Pixels>'
            "</Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"{t}.ome.tif", data[t], description=xml, metadata=None)
    np.testing.assert_array_equal(ms.read(tmp_path / "0.ome.tif").data, data)
    np.testing.assert_array_equal(ms.read(tmp_path).data, data)
    (tmp_path / "1.ome.tif").unlink()
    with pytest.raises(ms.ReadError, match="missing"):
        ms.read(tmp_path / "0.ome.tif")


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u4", "f4", "f8", "?"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"bigtiff": True, "metadata": None},
        {"compression": "zlib"},
        {"tile": (16, 16)},
    ],
)
def test_types_and_layouts(path, dtype, options):
    data = (noise((5, 20, 24), int) - 9).astype(dtype)
    tifffile.imwrite(path, data, **options)
    image = ms.read(path, axes="TYX")
    np.testing.assert_array_equal(image.data, data, strict=True)
    np.testing.assert_array_equal(image.data[3], data[3], strict=True)


def test_imagej_may_list_only_its_first_page(path):
    data = noise((6, 8, 9), np.uint16)
    tifffile.imwrite(
        path, data, imagej=True, truncate=True, byteorder=">", metadata={"axes": "TYX"}
    )
    np.testing.assert_array_equal(ms.read(path).data[5], data[5])


@pytest.mark.parametrize("description", [None, "ImageJ=1.54f\nimages=5\nslices=5\nloop=false\n"])
def test_a_plain_stack_could_be_time_or_depth(path, description):
    tifffile.imwrite(path, noise((5, 8, 9)), description=description, metadata=None)
    with pytest.raises(ms.ReadError, match=r'a\.tif .*axes, such as "TYX" or "ZYX" or "CYX"'):
        ms.read(path)
    assert ms.read(path, axes="zyx").axes == "ZYX"
    with pytest.raises(ms.ReadError, match=r"a\.tif .*4 letters"):
        ms.read(path, axes="TZYX")


def test_colour_is_what_the_file_says(path):
    data = noise((8, 9, 3), np.uint16)
    tifffile.imwrite(path, data, photometric="rgb")
    assert (ms.read(path).is_color, ms.read(path, rgb=False).is_color) == (True, False)
    tifffile.imwrite(path, data.astype("u1"), photometric="minisblack", planarconfig="contig")
    assert (ms.read(path).axes, ms.read(path).is_color) == ("YXC", False)
    tifffile.imwrite(path, data.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    assert (ms.read(path).axes, ms.read(path).is_color) == ("CYX", True)
    assert not ms.read(path, axes="ZYX").is_color


@pytest.mark.parametrize(("mode", "shown"), [("P", "RGB"), ("CMYK", "RGB"), ("LA", "RGBA")])
def test_indirect_colour_reads_as_pillow_shows_it(path, mode, shown):
    picture = Image.frombytes(mode, (9, 8), noise(72 * len(mode)).tobytes())
    if mode == "P":
        picture.putpalette(noise(768).tobytes())
    picture.save(path)
    image = ms.read(path)
    assert (image.axes, image.is_color) == ("YXC", True)
    np.testing.assert_array_equal(image.data, picture.convert(shown))


def test_white_as_zero_is_inverted(path):
    tifffile.imwrite(path, data := noise((8, 9)), photometric="miniswhite")
    np.testing.assert_array_equal(ms.read(path).data, 255 - data)


def test_a_lookup_table_from_imagej_is_not_colour(path):
    tifffile.imwrite(path, data := noise((8, 9)), imagej=True, colormap=noise((3, 256), np.uint16))
    np.testing.assert_array_equal(ms.read(path).data, data)


@pytest.mark.parametrize(
    ("options", "spacing"),
    [
        ({"resolution": (300, 300), "resolutionunit": "inch"}, {}),
        ({"resolution": (118, 118), "resolutionunit": "centimeter"}, {}),
        ({"resolution": (72, 72), "imagej": True, "metadata": {"unit": "inch"}}, {}),
        ({"imagej": True}, {}),
        ({"resolution": (2e4, 2e4), "resolutionunit": "centimeter"}, {"Y": 0.5, "X": 0.5}),
    ],
)
def test_a_print_resolution_is_no_calibration(path, options, spacing):
    tifffile.imwrite(path, noise((8, 9)), **options)
    assert ms.read(path).spacing == spacing


def test_several_series_need_a_choice(path):
    with tifffile.TiffWriter(path, ome=True) as writer:
        for size, name in enumerate(("left", "right"), start=1):
            writer.write(noise((8, 9), seed=size), metadata={"Name": name, "PhysicalSizeX": size})
    with pytest.raises(ms.ReadError, match=r"holds 2 series.*0: left \(YX 8x9\), 1: right"):
        ms.read(path)
    for choice in (1, "1", "right"):
        image = ms.read(path, series=choice)
        assert (image.name, image.spacing) == ("a right", {"X": 2})
        np.testing.assert_array_equal(image.data, noise((8, 9), seed=2))
    with pytest.raises(ms.ReadError, match="has no series 2"):
        ms.read(path, series=2)


def test_pages_that_were_appended_can_be_one_stack(path):
    data = noise((4, 8, 9))
    for plane in data:
        tifffile.imwrite(path, plane, append=True)
    np.testing.assert_array_equal(ms.read(path, axes="TYX").data, data)
    np.testing.assert_array_equal(ms.read(path, series=2).data, data[2])


@pytest.mark.parametrize("tile", [None, (16, 16)])
def test_pyramid_levels(path, tile):
    data = noise((2, 64, 64))
    with tifffile.TiffWriter(path, ome=True) as writer:
        writer.write(data, subifds=1, tile=tile, metadata={"axes": "TYX", "PhysicalSizeX": 0.5})
        writer.write(data[:, ::2, ::2], subfiletype=1, tile=tile)
    np.testing.assert_array_equal(ms.read(path).data[1, 5:40], data[1, 5:40])
    assert ms.read(path, level=1).spacing == {"X": 1}
    np.testing.assert_array_equal(ms.read(path, level=1).data, data[:, ::2, ::2])
