import imageio.v3 as iio
import pytest
import tifffile
from typer.testing import CliRunner

from napari_meanshift import samples
from napari_meanshift.cli import app, showcase
from napari_meanshift.cli.display import has_display


@pytest.fixture(autouse=True)
def short_sample_in_an_empty_folder(monkeypatch, tmp_path):
    image = samples.simulate_cells(frames=4, size=128, cells=4).image
    monkeypatch.setattr(samples, "dividing_cells", lambda: image)
    monkeypatch.chdir(tmp_path)


def demo(*arguments):
    return CliRunner().invoke(app, ["demo", *arguments], catch_exceptions=False)


def test_with_no_display_it_writes_labels_and_a_picture(monkeypatch, tmp_path):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    done = demo()
    folder = tmp_path.resolve() / "meanshift-demo"
    assert done.exit_code == 0
    assert str(folder / "labels.tif") in done.output
    assert str(folder / "picture.png") in done.output
    with tifffile.TiffFile(folder / "labels.tif") as file:
        assert file.series[0].axes == "TYX"
        assert (file.asarray() == showcase.segment_sample().labels).all()
    assert iio.imread(folder / "picture.png").shape == (2 * 128, 3 * 128, 3)


def test_it_overwrites_nothing(tmp_path):
    (tmp_path / "picture.png").write_text("mine")
    assert demo("--output", ".").exit_code == 0
    assert (tmp_path / "picture.png").read_text() == "mine"
    assert {p.name for p in tmp_path.iterdir()} == {"picture.png", "picture-2.png", "labels-2.tif"}


def test_a_folder_that_cannot_be_made_gets_a_sentence(tmp_path):
    (tmp_path / "file").touch()
    done = demo("-o", "file/folder")
    assert done.exit_code == 1
    assert "Choose another folder with --output" in done.output


def test_with_a_display_it_opens_napari_and_writes_nothing(monkeypatch, tmp_path):
    shown = []
    monkeypatch.delenv("QT_QPA_PLATFORM", raising=False)
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setattr(showcase, "show", shown.append)
    assert demo().exit_code == 0
    assert [result.labels.shape for result in shown] == [(4, 128, 128)]
    assert not list(tmp_path.iterdir())


def test_linux_without_a_display_server_has_no_display(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert not has_display()
