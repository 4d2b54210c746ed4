"""Some frames of a run, several images as channels, and runs that stop early."""

from dataclasses import replace

import numpy as np
import pytest
import zarr

import napari_meanshift as ms
from napari_meanshift import samples
from napari_meanshift.api.segment import Segmenter


@pytest.fixture(scope="module")
def cells():
    return samples.simulate_cells(frames=6, size=96, cells=3).image


@pytest.mark.parametrize("store", [np.asarray, zarr.array])
def test_a_range_of_frames_equals_those_frames_and_keeps_their_numbers(cells, store):
    mask = np.ones(cells.data.shape, bool)
    mask[3, :40] = False
    stored = replace(cells, data=store(cells.data))
    result = ms.segment(stored, ms.Regions(), mask=store(mask), frames=range(2, 5))
    alone = ms.segment(cells.data[2:5], ms.Regions(), axes="TYX", mask=mask[2:5])
    assert np.array_equal(result.labels, alone.labels)
    assert np.array_equal(result.cut(3).labels, alone.cut(3).labels)
    assert set(result.table["frame"]) == set(result.cut(3).tracks[:, 1]) == {2, 3, 4}
    assert result.table["mean_intensity"].equals(alone.table["mean_intensity"])


def test_smoothing_and_tracking_take_frames_too(cells):
    some = cells.data[4:]
    assert np.array_equal(ms.smooth(cells, frames=range(4, 6)), ms.smooth(some, axes="TYX"))
    table = ms.track(cells.data > 3000, image=cells, frames=range(4, 6)).table
    brightest = table.groupby("frame")["max_intensity"].max().to_dict()
    assert brightest == {4: some[0].max(), 5: some[1].max()}


@pytest.mark.parametrize("frames", [range(7), range(3, 3), range(-1, 2), range(0, 6, 2), (1, 2)])
def test_frames_that_are_not_there_are_refused(cells, frames):
    with pytest.raises((ValueError, TypeError), match="frames"):
        ms.segment(cells, ms.Palette(), frames=frames)


def test_a_list_of_images_is_one_with_channels(cells):
    other = replace(cells, data=cells.data[:, ::-1], name="flipped")
    result = ms.segment([cells, other], ms.Palette())
    stacked = ms.segment(np.stack([cells.data, other.data]), ms.Palette(), axes="CTYX")
    assert np.array_equal(result.labels, stacked.labels)
    assert "mean_flipped" in result.table
    assert result.image.spacing == cells.spacing
    with pytest.raises(ValueError, match="Channels must be alike"):
        ms.segment([cells, replace(other, data=other.data[1:])], ms.Palette())


def test_a_stopped_run_keeps_its_finished_frames(cells):
    def stop(done, _):
        if done == 2:
            raise KeyboardInterrupt

    segmenter = Segmenter(cells, ms.Palette())
    assert segmenter.finished() is None
    with pytest.raises(KeyboardInterrupt):
        segmenter.run(progress=stop)
    kept, whole = segmenter.finished(), ms.segment(cells, ms.Palette())
    assert np.array_equal(kept.labels, whole.labels[:2])
    assert kept.table.equals(whole.table.query("frame < 2"))
