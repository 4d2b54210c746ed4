import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import napari_meanshift as ms
from filter_cases import patches
from napari_meanshift.cli import app
from napari_meanshift.methods.smoothing import cuda as filtering
from scenes import count, draw, expose


@pytest.fixture
def sweeps(monkeypatch):
    """List the frames that the card filters."""
    frames, sweep = [], filtering._sweep
    monkeypatch.setattr(filtering, "_sweep", lambda *given: frames.append(1) or sweep(*given))
    return frames


@pytest.mark.parametrize("grouping", ["hierarchy", "components"])
def test_regions_are_those_of_the_cpu(sweeps, grouping):
    photograph = patches((9, 12), 3, noise=1).astype(np.uint8)
    settings = ms.Regions(spatial_bandwidth=1, range_bandwidth=6, grouping=grouping, min_size=3)
    expected = ms.segment(photograph, settings).labels
    assert not sweeps
    np.testing.assert_array_equal(ms.segment(photograph, settings, backend="cuda").labels, expected)
    assert sweeps
    assert count(expected) > 1


def test_a_store_filled_in_tiles_has_the_same_bits(sweeps, tiles_of, tmp_path):
    photograph = patches((24, 4), 3).astype(np.uint8)
    settings = ms.Smoothing(spatial_bandwidth=1, max_iterations=2)
    whole = ms.smooth(photograph, settings, backend="cuda")
    tiles_of(32)
    stored = ms.smooth(photograph, settings, out=tmp_path / "out.ome.zarr", backend="cuda")
    np.testing.assert_array_equal(stored, whole)
    assert len(sweeps) > 3


def test_regions_of_a_frame_beyond_the_card_are_the_same(sweeps, card_of):
    photograph = patches((70, 3), 3).astype(np.uint8)
    settings = ms.Regions(spatial_bandwidth=1, max_iterations=2, grouping="components", min_size=3)
    whole = ms.segment(photograph, settings, backend="cuda").labels
    card_of(45_000)
    np.testing.assert_array_equal(ms.segment(photograph, settings, backend="cuda").labels, whole)
    assert len(sweeps) > 2


def test_a_stream_of_objects_is_that_of_the_cpu(sweeps):
    frame = expose(80 * (draw((24, 36), [(12, 9), (12, 26)], 5) > 0))
    settings = ms.Objects(diameter=10, polarity="bright")
    (found,) = ms.segment_frames([frame], settings, backend="cuda")
    assert sweeps
    np.testing.assert_array_equal(found.labels, ms.segment(frame, settings).labels)
    assert count(found.labels) == 2


def test_the_command_line_takes_a_backend(sweeps, tmp_path):
    values = patches((6, 7), 1)[..., 0].astype(np.float32)
    tifffile.imwrite(source := str(tmp_path / "in.tif"), values)
    words = ["smooth", source, "-o", str(tmp_path / "out.ome.tif"), "--spatial-bandwidth", "1"]
    done = CliRunner().invoke(app, [*words, "--backend", "cuda"])
    assert done.exit_code == 0, done.output
    assert sweeps
    expected = ms.smooth(values, ms.Smoothing(spatial_bandwidth=1))
    np.testing.assert_allclose(tifffile.imread(words[3]).squeeze(), expected, atol=0.01)

    refused = CliRunner().invoke(app, [*words, "--backend", "cuda", "--variant", "fhms"])
    assert refused.exit_code == 2
    assert "fhms" in refused.output


def test_the_benchmark_finds_the_back_ends_in_agreement():
    script = Path(__file__).parents[2] / "benchmarks" / "gpu.py"
    done = subprocess.run([sys.executable, script, "--tiny"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("| yes |") == 4
