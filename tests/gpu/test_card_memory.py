import numpy as np
import pytest

import napari_meanshift as ms
from filter_cases import filtered, patches
from napari_meanshift.execution import cuda as sharing
from napari_meanshift.methods.smoothing import cuda as filtering
from napari_meanshift.methods.smoothing import tiles

SHORT = {"max_iterations": 2, "backend": "cuda"}


@pytest.mark.parametrize("variant", ["cms", "cmms"])
def test_a_frame_beyond_the_card_goes_in_tiles_with_the_same_bits(card_of, monkeypatch, variant):
    rgba = ms.Image(patches((70, 3), 4).astype(np.uint8), "YXC", rgb=True)
    options = {"mask": np.random.default_rng(0).random((70, 3)) > 0.2, "variant": variant, **SHORT}
    whole = filtered(rgba, None, 1, 9, **options)
    loads = card_of(40_000)
    monkeypatch.setitem(tiles._USUAL_DEPTH, variant, 0)  # so the halos must be widened
    np.testing.assert_array_equal(filtered(rgba, None, 1, 9, **options), whole)
    assert np.count_nonzero(loads) > 3
    assert max(loads) <= 40_000


def test_a_volume_with_too_many_pixels_to_count_goes_in_tiles(monkeypatch):
    values = patches((20, 3, 3), 1)
    whole = filtered(values, "ZYXC", 1, 9, **SHORT)
    monkeypatch.setattr(filtering, "_MOST_PIXELS", 170)
    np.testing.assert_array_equal(filtered(values, "ZYXC", 1, 9, **SHORT), whole)


def test_frames_take_turns_on_a_card_with_room_for_one(card_of):
    stack = patches((4, 5, 6), 1)
    whole = filtered(stack, "TYXC", 1, 9, **SHORT)
    loads = card_of(36_000)
    np.testing.assert_array_equal(filtered(stack, "TYXC", 1, 9, workers=4, **SHORT), whole)
    assert 18_000 < max(loads) <= 36_000
    assert loads[-1] == 0


def test_a_large_card_keeps_its_memory_for_the_next_run(card_of):
    loads, values = card_of(10**9), patches((5, 6), 1)
    for rows in (5, 5, 4):
        filtered(values[:rows], "YXC", 1, 9, **SHORT)
    assert np.count_nonzero(loads) == 1


def test_a_card_too_small_for_any_tile_is_named(card_of):
    card_of(1000)
    with pytest.raises(MemoryError, match=r'needs .* MB on the CUDA card.*backend="cpu"'):
        filtered(patches((40, 40), 1), "YXC", 1, 9, **SHORT)


def test_memory_that_another_process_took_first_leads_to_tiles(card_of, monkeypatch):
    values = patches((70, 3), 1)
    whole = filtered(values, "YXC", 1, 9, **SHORT)
    loads, device_array = card_of(10**9), sharing.cuda.device_array

    class OutOfMemoryError(Exception):
        code = 2

    def scarce(nbytes, dtype):
        if nbytes > 30_000:
            raise OutOfMemoryError
        return device_array(nbytes, dtype)

    monkeypatch.setattr(sharing.cuda, "device_array", scarce)
    monkeypatch.setattr(sharing, "CudaAPIError", OutOfMemoryError)
    np.testing.assert_array_equal(filtered(values, "YXC", 1, 9, **SHORT), whole)
    assert 0 < max(loads) <= 30_000
