import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_meanshift as ms
from made_files import cut, noise

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def write(folder, names, shape=(8, 9)):
    data = noise((len(names), *shape))
    for name, frame in zip(names, data, strict=True):
        if name.endswith(".tif"):
            tifffile.imwrite(folder / name, frame)
        else:
            Image.fromarray(frame).save(folder / name)
    return data


@pytest.mark.parametrize(
    "names",
    [
        [f"t{number}.tif" for number in range(12)],
        ["ant.png", "Bee.png", "cat.png"],
        ["12-59-58.png", "12-59-59.png", "13-00-00.png"],
        ["only.tif"],
    ],
)
def test_a_folder_a_glob_and_a_list_give_frames_in_natural_order(tmp_path, names):
    data = write(tmp_path, names)
    for source in (tmp_path, tmp_path / "*.*"):
        image = ms.read(source)
        assert (image.axes, image.name) == ("TYX", tmp_path.name)
        np.testing.assert_array_equal(image.data, data)
    backwards = ms.read([tmp_path / name for name in reversed(names)])
    np.testing.assert_array_equal(np.squeeze(backwards.data), data[::-1].squeeze())


def test_strays_are_skipped_and_named(tmp_path):
    data = write(tmp_path, ["t1.tif", "t2.tif", "t3.tif"])
    write(tmp_path, ["overview.tif", "t4.png"], shape=(5, 5))
    for name in ("._t1.tif", "notes.txt"):
        (tmp_path / name).write_text("text")
    with pytest.warns(UserWarning, match="skipped ._t1.tif, notes.txt, overview.tif, t4.png"):
        np.testing.assert_array_equal(ms.read(tmp_path).data, data)


def test_a_missing_number_is_pointed_out(tmp_path):
    write(tmp_path, ["t1.tif", "t2.tif", "t4.tif"])
    with pytest.warns(UserWarning, match="jump from 2 to 4"):
        ms.read(tmp_path)


def test_two_sequences_are_never_mixed(tmp_path):
    write(tmp_path, ["mask1.tif", "mask2.tif", "t1.tif", "t2.tif"])
    with pytest.raises(ms.ReadError, match=r"several sequences.*mask\*\.tif.*t\*\.tif"):
        ms.read(tmp_path)


def test_names_that_count_depth_are_not_time(tmp_path):
    data = write(tmp_path, [f"a_t{t}_z{z}.tif" for t in range(2) for z in range(3)])
    image = ms.read(tmp_path)
    assert (image.axes, ms.read(tmp_path / "a_t1_*").axes) == ("TZYX", "ZYX")
    np.testing.assert_array_equal(image.data, data.reshape(2, 3, 8, 9))
    (tmp_path / "a_t1_z1.tif").unlink()
    with pytest.raises(ms.ReadError, match="call for 2x3"):
        ms.read(tmp_path)


@pytest.mark.parametrize(
    "names", [["slice1.png", "slice2.png"], ["a1_1.png", "a1_2.png", "a2_1.png", "a2_2.png"]]
)
def test_names_that_leave_a_doubt_ask_for_axes(tmp_path, names):
    data = write(tmp_path, names)
    with pytest.raises(ms.ReadError, match="Set axes"):
        ms.read(tmp_path)
    np.testing.assert_array_equal(ms.read(tmp_path, axes="TYX").data, data)


def test_volumes_without_axes_ask_for_them(tmp_path):
    data = write(tmp_path, ["t0.tif", "t1.tif"], shape=(5, 8, 9))
    with pytest.raises(ms.ReadError, match='"TZYX" or "TCYX"'):
        ms.read(tmp_path)
    np.testing.assert_array_equal(ms.read(tmp_path, axes="TZYX").data[1, 2], data[1, 2])


def test_a_bad_later_frame_is_named(tmp_path):
    write(tmp_path, ["t0.png", "t1.png"])
    write(tmp_path, ["t2.png"], shape=(5, 5))
    cut(tmp_path / "t1.png", 0.6)
    data = ms.read(tmp_path).data
    with pytest.raises(ms.ReadError, match=r"t1\.png is truncated"):
        data[1]
    with pytest.raises(ms.ReadError, match=r"t2\.png is uint8 of shape \(5, 5\), but t0\.png"):
        data[2]


def test_nothing_to_read(tmp_path):
    with pytest.raises(ms.ReadError, match="holds no image files"):
        ms.read(tmp_path)
    with pytest.raises(ms.ReadError, match="matches no file"):
        ms.read(tmp_path / "*.tif")
