import json

import pytest

import napari_meanshift as ms
from made_results import blocks
from napari_meanshift.io.settings_file import load_settings, save_settings


@pytest.mark.parametrize(
    "settings",
    [
        ms.Palette(radius=(3, 4.5), propagate=False),
        ms.Regions(n_regions=5),
        ms.Objects(diameter="12 um", channels=("488", 1)),
        ms.Smoothing(spatial_bandwidth=3),
        ms.Tracking(),
    ],
)
def test_settings_come_back(tmp_path, settings):
    save_settings(path := tmp_path / "s.json", settings, axes="TYX", spacing={"X": "0.5 um"})
    assert load_settings(path) == (settings, "TYX", {"X": "0.5 um"}, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_is_read(tmp_path, encoding):
    text = (
        '{"version": 1.0, "method": "Objects ",\r\n"settings": {"diameter": "12 \N{MICRO SIGN}m"}}'
    )
    (path := tmp_path / "s.json").write_text(text, encoding)
    assert load_settings(path).settings == ms.Objects(diameter="12 \N{MICRO SIGN}m")


def test_a_result_gives_its_settings_as_they_were_asked_for(tmp_path):
    saved = load_settings(
        ms.segment(blocks(), ms.Palette(bits=5)).save(tmp_path / "a.meanshift.tif")
    )
    assert saved == (
        ms.Palette(bits=5),
        "TYX",
        {"T": "5.0 min", "Y": "0.5 um", "X": "0.25 um"},
        True,
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"settings": {"min_sise": 3}}, "Did you mean min_size"),
        ({"setings": {}}, "Did you mean settings"),
        ({"bits": 5}, 'bits belongs within "settings"'),
        ({"method": "pallete"}, "Did you mean palette"),
        ({"method": "os.system"}, "unknown method"),
        ({"method": None}, 'names no "method"'),
        ({"settings": {"bits": 9}}, "bits is 9, but it should be less than or equal to 8"),
        ({"settings": {"bits": True}}, "cannot be true or false"),
        ({"settings": {"radius": "1,5"}}, "radius is '1,5'"),
        ({"settings": []}, "map names to values"),
        ({"version": 2, "new": 1}, "Upgrade"),
        ({"axes": "QYX"}, "letters of TZCYX"),
        ({"spacing": {"X": -1}}, "positive number"),
        ('{"method": "palette", "method": "regions"}', "twice"),
        ('{"method": "pal', "not valid JSON.*line 1"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "holds no settings"),
        ("", "is empty"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_gets_one_line(tmp_path, content, cause):
    text = content if isinstance(content, str) else json.dumps({"method": "palette"} | content)
    (path := tmp_path / "s.json").write_text(text)
    with pytest.raises(ms.ReadError, match=rf"^\S+s\.json .*{cause}.*$"):
        load_settings(path)
