"""These tests use Numba's simulator. With NUMBA_ENABLE_CUDASIM=0, they use a real card."""

import os

import numba
import pytest

os.environ.setdefault("NUMBA_ENABLE_CUDASIM", "1")
numba.config.reload_config()


@pytest.fixture
def card_of(monkeypatch):
    """Give a function that makes the card so many bytes large, and lists what it then holds."""
    from napari_meanshift.execution import cuda as sharing

    def shrink(total):
        pool, loads = sharing._Pool(), []

        def held():
            return sum(space.nbytes for space in (*pool._idle, *pool._lent))

        def allocate(space, nbytes, allocate=sharing.Workspace.allocate):
            allocate(space, nbytes)
            loads.append(held())

        context = type(sharing.cuda.current_context())
        monkeypatch.setattr(context, "get_memory_info", lambda _: (total - held(), total))
        monkeypatch.setattr(sharing.Workspace, "allocate", allocate)
        monkeypatch.setattr(sharing, "_POOL", pool)
        return loads

    return shrink
