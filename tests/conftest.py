import pytest

from napari_meanshift.model import tiling


@pytest.fixture
def tiles_of(monkeypatch):
    """Give a function that makes frames of more than so many pixels large, with tiles that size."""

    def shrink(pixels):
        monkeypatch.setattr(tiling, "WHOLE_PIXELS", pixels)
        monkeypatch.setattr(tiling, "TILE_PIXELS", pixels)

    return shrink


@pytest.fixture
def memory_of(monkeypatch):
    """Give a function that leaves so many bytes for deciding what fits in memory."""

    def shrink(limit):
        monkeypatch.setattr("napari_meanshift.api.capacity._SURELY_FITS", 0)
        monkeypatch.setattr("napari_meanshift.api.capacity.memory_limit", lambda: limit)

    return shrink
