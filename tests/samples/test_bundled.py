import numpy as np

from napari_meanshift import samples


def test_the_tissue_is_a_colour_picture():
    image = samples.stained_tissue()
    assert (image.axes, image.is_color, image.data.shape) == ("YXC", True, (512, 512, 3))


def test_the_pan_moves_in_every_frame():
    image = samples.astronaut_pan()
    assert (image.axes, image.is_color) == ("TYXC", True)
    assert np.diff(image.data, axis=0).any(axis=(1, 2, 3)).all()
