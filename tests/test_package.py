import subprocess
import sys

import pytest
from npe2 import PluginManifest

import napari_meanshift as ms

QT = {"qtpy", "PyQt5", "PyQt6", "PySide6"}
HEAVY = QT | {"napari", "dask", "numba.cuda"}


def modules_loaded_by(code):
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_importing_the_package_loads_nothing_heavy():
    assert not modules_loaded_by("import napari_meanshift") & (HEAVY | {"numba"})


def test_segmenting_an_array_loads_no_qt_napari_dask_or_cuda():
    code = "import numpy as np, napari_meanshift as ms; ms.segment(np.eye(8), ms.Palette())"
    assert not modules_loaded_by(code) & HEAVY


def test_the_command_line_starts_without_numpy():
    assert not modules_loaded_by("import napari_meanshift.cli") & (HEAVY | {"numpy"})


def test_the_layers_module_imports_no_widgets():
    loaded = modules_loaded_by("from napari_meanshift import add_layers")
    assert not loaded & {"qtpy.QtWidgets", "napari._qt"}


@pytest.mark.parametrize("name", ms.__all__)
def test_every_public_name_resolves_and_is_documented(name):
    assert getattr(ms, name).__doc__


def test_the_installed_manifest_names_code_that_exists():
    manifest = PluginManifest.from_distribution("napari-meanshift")
    manifest.validate_imports()
    assert manifest.contributions.menus["napari/layers/segment"]


def test_reading_a_picture_loads_no_other_format(tmp_path):
    path = str(tmp_path / "a.png")
    code = f"import PIL.Image as P, napari_meanshift as ms; P.new('L', (4, 4)).save({path!r})"
    loaded = modules_loaded_by(f"{code}; ms.read({path!r})")
    assert not loaded & (HEAVY | {"numba", "av", "zarr", "tifffile", "pint"})
