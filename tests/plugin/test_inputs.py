import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Image

from napari_meanshift.plugin.control.source import Source
from napari_meanshift.plugin.inputs import Inputs, suggest_axes


@pytest.mark.parametrize(
    ("shape", "options", "axes", "guessed"),
    [
        ((40, 40), {}, "YX", False),
        ((40, 40, 3), {"rgb": True}, "YXC", False),
        ((5, 40, 40), {}, "TYX", True),
        ((5, 40, 40, 3), {"rgb": True}, "TYXC", True),
        ((5, 6, 40, 40), {}, "TZYX", True),
        ((5, 40, 40), {"axis_labels": ("z", "y", "x")}, "ZYX", False),
        ((5, 2, 40, 40), {"axis_labels": ("time", "channel", "-2", "-1")}, "TCYX", False),
    ],
)
def test_axes_come_from_the_labels_or_are_marked_as_a_guess(shape, options, axes, guessed):
    assert suggest_axes(Image(np.zeros(shape), **options)) == (axes, guessed)


@pytest.fixture
def model(qapp):
    model = ViewerModel()
    model.add_image(np.zeros((8, 8)), name="still")
    model.add_image(np.zeros((2, 3, 8, 8)), name="stack")
    return model


def test_the_selected_layer_is_offered_with_its_axes(model):
    inputs = Inputs(model)
    assert (inputs.image.current_choice, inputs.axes.value) == ("stack", "TZYX")
    assert inputs.hint.value.startswith("Guessed")
    inputs.image.value = model.layers["still"]
    assert inputs.axes.value == "YX"
    assert "Guessed" not in inputs.hint.value


def test_renaming_keeps_the_chosen_layer_and_the_typed_axes(model):
    inputs = Inputs(model)
    inputs.axes.value = "ZCYX"
    model.layers["stack"].name = "renamed"
    inputs.refresh()
    assert (inputs.image.current_choice, inputs.axes.value) == ("renamed", "ZCYX")


def test_a_mask_painted_on_one_channel_covers_all(model):
    painted = np.zeros((2, 3, 8, 8), np.uint8)
    painted[:, 1, :4] = 7
    layer = model.add_labels(painted)
    inputs = Inputs(model)
    inputs.image.value = model.layers["stack"]
    inputs.axes.value = "TCYX"
    inputs.mask.value = layer
    assert np.array_equal(Source(inputs.choice()).mask(), painted[:, 1] > 0)
