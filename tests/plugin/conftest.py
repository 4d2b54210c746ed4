import pytest
from npe2 import PluginManifest

from napari_meanshift.cli.display import has_display


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if "qapp" in item.fixturenames and not has_display():
        pytest.skip("needs a display; scripts/test.py provides one")


@pytest.fixture
def viewer(make_napari_viewer, npe2pm):
    """A real viewer that knows this plugin and no other."""
    npe2pm.register(PluginManifest.from_distribution("napari-meanshift"))
    return make_napari_viewer(show=True)
