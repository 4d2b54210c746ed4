import threading
import tracemalloc
from collections import deque
from contextlib import closing
from itertools import cycle, islice

import numpy as np
import pytest
from skimage.data import astronaut

import napari_meanshift as ms

CLIP = np.stack([astronaut()[::4, ::4][:, time : time + 100] for time in range(8)])
any_workers = pytest.mark.parametrize("workers", [1, 3])


def stream(frames, **options):
    return ms.segment_frames(frames, ms.Palette(), **options)


@any_workers
@pytest.mark.parametrize("data", [CLIP, CLIP[..., 0] * np.linspace(1, 9, 8)[:, None, None]])
def test_a_camera_that_reuses_its_buffer_gives_the_same_as_a_stack(data, workers):
    def camera():
        buffer = np.empty_like(data[0])
        for frame in data:
            buffer[...] = frame
            yield buffer

    mask = np.tri(128, 100, 30)
    whole = ms.segment(data, ms.Palette(), axes="TYXC"[: data.ndim], mask=mask)
    results = list(stream(camera(), mask=mask, workers=workers))
    assert np.array_equal([result.labels for result in results], whole.labels)
    assert np.array_equal([result.classes for result in results], whole.classes)
    assert np.array_equal([result.image.data for result in results], data)
    assert np.array_equal(np.concatenate([result.centers for result in results]), whole.centers)


def test_no_frames_give_no_results():
    assert list(stream([])) == []


@any_workers
def test_a_failing_source_loses_no_frame(workers):
    def camera():
        yield from CLIP[:5]
        raise OSError("unplugged")

    results = stream(camera(), workers=workers)
    assert len(list(islice(results, 5))) == 5
    with pytest.raises(OSError, match="unplugged"):
        next(results)


@any_workers
def test_an_abandoned_stream_leaves_no_thread(workers):
    before = set(threading.enumerate())
    next(stream(cycle(CLIP), workers=workers))
    assert set(threading.enumerate()) <= before


def test_one_worker_reads_nothing_ahead():
    frames = iter(CLIP)
    next(stream(frames, workers=1))
    assert len(list(frames)) == len(CLIP) - 1


@any_workers
def test_memory_does_not_grow_with_the_length(workers):
    list(stream(CLIP))  # loads the kernels
    tracemalloc.start()
    try:
        # Python can crash if tracing stops while other threads allocate, so they end first.
        with closing(stream(cycle(CLIP), workers=workers)) as results:
            deque(islice(results, 300), maxlen=1)
            held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 20 * (workers + 1) * CLIP[0].nbytes


@pytest.mark.parametrize(
    ("frames", "axes", "message"),
    [([CLIP[0], CLIP[1, :9]], None, "Frame 1 .* alike"), ([CLIP], "TYXC", "has a T")],
)
def test_unfit_frames_are_refused(frames, axes, message):
    with pytest.raises(ValueError, match=message):
        list(stream(frames, axes=axes))
