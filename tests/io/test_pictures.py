import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps

import napari_meanshift as ms
from made_files import noise


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_png_keeps_every_bit(tmp_path, dtype, channels):
    data = noise((8, 9, *channels), dtype) * dtype(np.iinfo(dtype).max // 120)
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(data))
    image = ms.read(path)
    assert image.is_color == bool(channels)
    np.testing.assert_array_equal(image.data, data, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_grey_with_alpha_keeps_its_alpha(tmp_path, dtype):
    data = noise((8, 9, 2), dtype)
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(data))
    np.testing.assert_array_equal(ms.read(path).data, data[..., [0, 0, 0, 1]], strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
def test_a_palette_is_looked_up_and_its_clear_entry_masks(tmp_path, name):
    indices, colors = noise((8, 9)) % 4, noise((4, 3))
    picture = Image.fromarray(indices)
    picture.putpalette(colors.tobytes())
    picture.save(tmp_path / name, transparency=2)
    data = ms.read(tmp_path / name).data
    np.testing.assert_array_equal(data[..., :3], colors[indices])
    np.testing.assert_array_equal(data[..., 3] == 0, indices == 2)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(noise((8, 12, 3))).save(tmp_path / name, exif=exif, dpi=(300, 300))
    image = ms.read(tmp_path / name)
    with Image.open(tmp_path / name) as picture:
        np.testing.assert_array_equal(image.data, ImageOps.exif_transpose(picture))
    assert image.spacing == {}


def test_cmyk_reads_as_rgb(tmp_path):
    Image.new("CMYK", (16, 16), (0, 255, 255, 0)).save(tmp_path / "red.jpg")
    np.testing.assert_allclose(ms.read(tmp_path / "red.jpg").data[5, 5], [255, 0, 0], atol=2)


@pytest.mark.parametrize("name", ["a.gif", "a.png"])
def test_an_animation_is_a_time_lapse_in_any_order(tmp_path, name):
    data = noise((4, 3))[noise((5, 8, 9)) % 4]
    first, *rest = map(Image.fromarray, data)
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=40)
    image = ms.read(tmp_path / name)
    assert (image.axes, image.spacing) == ("TYXC", {"T": 0.04})
    for time in (3, 1, 4, 0, 2):
        np.testing.assert_array_equal(image.data[time], data[time])
