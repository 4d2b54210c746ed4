import pytest

import napari_meanshift as ms
from napari_meanshift.plugin.form import SettingsForm


@pytest.fixture
def form(qapp):
    return SettingsForm(ms.Palette)


def test_an_untouched_form_gives_the_defaults(form):
    assert form.read() == ms.Palette()


def test_titles_tooltips_choices_and_bounds_come_from_the_model(form):
    for name, field in ms.Palette.model_fields.items():
        assert form.controls[name].label == field.title
        assert form.controls[name].tooltip == field.description
    assert form.controls["detail"].choices == ("fine", "coarse", "quantize")
    assert (form.controls["bits"].min, form.controls["bits"].max) == (1, 8)
    assert form.controls["radius"].native.placeholderText() == "automatic"


@pytest.mark.parametrize(
    ("name", "shown", "value"),
    [
        ("radius", " 12.5 ", 12.5),
        ("radius", "3, 4.5", (3, 4.5)),
        ("radius", "Automatic", None),
        ("min_size", "0", 0),
        ("propagate", False, False),
        ("hysteresis", 0.45, 0.45),
    ],
)
def test_controls_become_settings(form, name, shown, value):
    form.controls[name].value = shown
    assert getattr(form.read(), name) == value


@pytest.mark.parametrize(
    ("name", "text", "sentence"),
    [
        ("radius", "-1", "Radius must be a number above zero"),
        ("radius", "wide", "Radius should be a valid number"),
        ("min_size", "-5", "Minimum size should be greater than or equal to 0"),
    ],
)
def test_a_bad_value_gets_one_sentence(form, name, text, sentence):
    form.controls[name].value = text
    with pytest.raises(ValueError, match=rf"^{sentence}[^\n]*\.\Z"):
        form.read()
