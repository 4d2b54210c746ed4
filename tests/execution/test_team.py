import numpy as np
import pytest

import napari_meanshift as ms
from napari_meanshift.execution.team import Team


@pytest.mark.parametrize(("asked", "side", "threads"), [(None, 16, 1), (4, 16, 4), (None, 200, 4)])
def test_tiny_frames_get_one_thread_unless_more_are_asked_for(monkeypatch, asked, side, threads):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 4)
    with Team(asked, ms.Image(np.zeros((side, side))), frames=100) as team:
        assert (team.frames_at_once, team.threads) == (threads, 1)
