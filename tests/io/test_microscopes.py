"""CZI is written by Zeiss's library. Nothing writes LIF or ND2, so the tests lay out their own."""

import struct
import sys

import numpy as np
import pytest

import napari_meanshift as ms
from made_files import assert_boxes_match, cut, noise
from napari_meanshift.io.read import open_series


def test_czi_scenes_channels_and_scale(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    data = noise((2, 3, 2, 2, 8, 9), np.uint16)
    with czi.create_czi(str(path := tmp_path / "a.czi")) as file:
        for s, t, z, c in np.ndindex(data.shape[:4]):
            file.write(data[s, t, z, c], (50 * s, 0), {"T": t, "Z": z, "C": c}, scene=s)
        names = {0: "DNA", 1: "actin"}
        file.write_metadata(channel_names=names, scale_x=5e-7, scale_y=5e-7, scale_z=2e-6)
    with pytest.raises(ms.ReadError, match="holds 2 series"):
        ms.read(path)
    image = ms.read(path, series=1)
    assert (image.axes, image.channel_names) == ("TZCYX", ("DNA", "actin"))
    assert image.spacing == pytest.approx({"Z": 2, "Y": 0.5, "X": 0.5})
    np.testing.assert_array_equal(image.data, data[1], strict=True)
    assert_boxes_match(image.data, data[1])
    with pytest.raises(ms.ReadError, match=r"a\.czi is truncated"):
        ms.read(cut(path, 0.5))


def test_czi_colour_is_stored_blue_first(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(path := tmp_path / "a.czi")) as file:
        file.write(data := noise((8, 9, 3)))
    assert ms.read(path).is_color
    assert_boxes_match(open_series(path)[0].data, data[..., ::-1])


def write_lif(path, data):
    """Write 8-bit data of tiles, time, channels, rows and columns."""
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" Min="0" Max="255" Unit="" '
        f'NameOfMeasuredQuantity="" LUTName="{name}" IsLUTInverted="0" BitInc="0" '
        f'BytesInc="{index * data.strides[2]}"/>'
        for index, name in enumerate(["Green", "Red"])
    )
    dimensions = "".join(
        f'<DimensionDescription DimID="{code}" NumberOfElements="{data.shape[axis]}" Origin="0" '
        f'Length="{step * (data.shape[axis] - 1)}" Unit="" BytesInc="{data.strides[axis]}" '
        'BitInc="0"/>'
        for code, axis, step in [(1, 4, 5e-7), (2, 3, 5e-7), (4, 1, 30), (10, 0, 1)]
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Children>'
        f'<Element Name="cells"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
        f'<Memory Size="{data.nbytes}" MemoryBlockID="M"/></Element></Children></Element>'
        "</LMSDataContainerHeader>"
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, data.nbytes, 0x2A, 1) + "M".encode("utf-16-le")
    path.write_bytes(header + block + data.tobytes())


def test_lif_tiles_channels_and_scale(tmp_path):
    pytest.importorskip("liffile")
    write_lif(path := tmp_path / "a.lif", data := noise((2, 3, 2, 8, 9)))
    image = ms.read(path, series="cells #1")
    assert (image.axes, image.channel_names) == ("TCYX", ("Green", "Red"))
    assert image.spacing == pytest.approx({"T": 30, "Y": 0.5, "X": 0.5})
    np.testing.assert_array_equal(image.data, data[1], strict=True)
    assert_boxes_match(image.data, data[1])
    with pytest.raises(ms.ReadError, match=r"a\.lif is truncated"):
        ms.read(cut(path, 0.9))


def nd2_record(entries):
    """Encode a mapping as Nikon's "lite variant"."""
    content = b""
    for key, value in entries.items():
        name = f"{key}\0".encode("utf-16-le")
        code = {bool: 1, int: 3, float: 6, str: 8, dict: 11}[type(value)]
        content += struct.pack("<BB", code, len(name) // 2) + name
        if isinstance(value, dict):
            inner = nd2_record(value)
            content += struct.pack("<IQ", len(value), len(name) + 14 + len(inner))
            content += inner + bytes(8 * len(value))
        elif isinstance(value, str):
            content += f"{value}\0".encode("utf-16-le")
        else:
            content += struct.pack({1: "<?", 3: "<I", 6: "<d"}[code], value)
    return content


def write_nd2(path, data):
    """Write 16-bit data of time, channels, rows and columns."""
    times, channels, height, width = data.shape
    sizes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": 2 * width * channels}
    sizes |= {"uiComp": channels, "uiSequenceCount": times}
    sizes |= {"uiBpcInMemory": 16, "uiBpcSignificant": 16}
    dye = {"uiCompCount": 1, "uiModalityMask": 1, "pFluorescentProbe": {"m_sName": ""}}
    planes = {
        f"a{index}": {"sDescription": name, **dye} for index, name in enumerate(["DNA", "actin"])
    }
    picture = {"dCalibration": 0.5, "bCalibrated": True}
    picture["sPicturePlanes"] = {"uiCount": channels, "sPlaneNew": planes}
    loop = {"uiCount": times, "dStart": 0.0, "dPeriod": 30_000.0, "dDuration": 0.0}
    loop |= dict.fromkeys(["dAvgPeriodDiff", "dMinPeriodDiff", "dMaxPeriodDiff"], 31_000.0)
    chunks = {
        "ImageAttributesLV!": nd2_record({"SLxImageAttributes": sizes}),
        "ImageMetadataSeqLV|0!": nd2_record({"SLxPictureMetadata": picture}),
        "ImageMetadataLV!": nd2_record({"SLxExperiment": {"eType": 1, "uLoopPars": loop}}),
    }
    for time, frame in enumerate(data):
        chunks[f"ImageDataSeq|{time}!"] = bytes(8) + frame.transpose(1, 2, 0).tobytes()

    def chunk(name, body, room=4072):
        return (
            struct.pack("<IIQ", 0x0ABECEDA, room, len(body))
            + name.encode().ljust(room, b"\0")
            + body
        )

    content, index = chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32), b""
    for name, body in chunks.items():
        index += name.encode() + struct.pack("<QQ", len(content), len(body))
        content += chunk(name, body)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + chunk("ND2 FILEMAP SIGNATURE NAME 0001!", index))


def test_nd2_channels_and_scale(tmp_path):
    pytest.importorskip("nd2")
    write_nd2(path := tmp_path / "a.nd2", data := noise((3, 2, 8, 10), np.uint16))
    image = ms.read(path)
    assert (image.axes, image.channel_names) == ("TCYX", ("DNA", "actin"))
    assert image.spacing == pytest.approx({"T": 31, "Y": 0.5, "X": 0.5})
    np.testing.assert_array_equal(image.data, data, strict=True)
    assert_boxes_match(image.data, data)
    with pytest.raises(ms.ReadError, match=r"a\.nd2 is truncated"):
        ms.read(cut(path, 0.7))


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    write_lif(path := tmp_path / "a.lif", noise((2, 3, 2, 8, 9)))
    monkeypatch.setitem(sys.modules, "liffile", None)
    monkeypatch.delitem(sys.modules, "napari_meanshift.io.readers.leica", raising=False)
    with pytest.raises(ms.ReadError, match=r"liffile: pip install .*\[microscopes\]"):
        ms.read(path)
