import shutil

import numpy as np
import pytest
import zarr

import napari_meanshift as ms
from made_files import noise, ome_zarr


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_image_levels_and_labels(tmp_path, version):
    data, labels = ome_zarr(path := tmp_path / "a.ome.zarr", version)
    image = ms.read(path)
    assert (image.axes, image.name, image.channel_names) == ("TCYX", "a", ("DNA", "actin"))
    assert image.spacing == {"T": 5, "Y": 0.5, "X": 0.5}
    assert image.units == {"T": "min", "Y": "um", "X": "um"}
    np.testing.assert_array_equal(list(image.data), data)
    assert ms.read(path, level=1).spacing["X"] == 1
    coarse = ms.read(path, labels="nuclei", level=1)
    np.testing.assert_array_equal(coarse.data, labels[:, ::2, ::2], strict=True)
    np.testing.assert_array_equal(ms.read(path / "labels" / "nuclei").data, labels)
    with pytest.raises(ms.ReadError, match=r"has no labels 'cells'.*0: nuclei"):
        ms.read(path, labels="cells")
    with pytest.raises(ms.ReadError, match="has no level 2"):
        ms.read(path, level=2)


def test_each_field_of_a_plate_is_a_series(tmp_path):
    root = zarr.open_group(path := tmp_path / "plate.zarr", mode="w")
    root.attrs["ome"] = {"plate": {"wells": [{"path": "A/1"}, {"path": "B/1"}]}}
    for well in ("A/1", "B/1"):
        root.create_group(well).attrs["ome"] = {"well": {"images": [{"path": "0"}]}}
        data, _ = ome_zarr(path / well / "0")
    with pytest.raises(ms.ReadError, match="holds 2 series"):
        ms.read(path)
    np.testing.assert_array_equal(ms.read(path, series="B/1/0").data, data)


def test_a_plain_array_needs_axes(tmp_path):
    zarr.create_array(path := tmp_path / "a.zarr", data=noise((5, 8, 9)))
    with pytest.raises(ms.ReadError, match="Set axes"):
        ms.read(path)
    np.testing.assert_array_equal(ms.read(path, axes="ZYX").data, noise((5, 8, 9)))


def test_damage_names_the_store(tmp_path):
    ome_zarr(path := tmp_path / "a.zarr")
    (path / "s1/c/1/0/0/0").write_bytes(b"rubbish")
    with pytest.raises(ms.ReadError, match=r"a\.zarr is truncated or damaged"):
        ms.read(path).data[2]
    shutil.rmtree(path / "s2")
    with pytest.raises(ms.ReadError, match='s2" is missing'):
        ms.read(path)
