import shlex

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from typer.testing import CliRunner

import napari_meanshift as ms
from napari_meanshift.cli import app
from napari_meanshift.io.settings_file import load_settings, save_settings
from reference.measures import cells

TRUTH = np.stack([cells((48, 64), 5 + time, 1) + 1 for time in range(5)]).astype("u2")
STACK = np.random.default_rng(0).normal(40.0 * TRUTH, 1).astype("f4")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in (("stack", STACK), ("truth", TRUTH), ("found", TRUTH // 2)):
        tifffile.imwrite(f"{name}.tif", data, photometric="minisblack", metadata={"axes": "TYX"})
    for folder, first, data in (("some", 0, TRUTH), ("from1", 1, TRUTH), ("frames", 1, TRUTH)):
        (tmp_path / folder).mkdir()
        for time in range(5) if folder == "frames" else (1, 4):
            tifffile.imwrite(f"{folder}/seg{first + time:03}.tif", data[time])


def run(line, code=0):
    done = CliRunner().invoke(app, shlex.split(line))
    assert done.exit_code == code, done.output
    return done.output


def test_the_table_and_the_plot_are_written():
    output = run("evaluate found.tif some --image stack.tif -o q.csv --plot q.png")
    expected = ms.evaluate(
        TRUTH // 2, {1: TRUTH[1], 4: TRUTH[4]}, image=STACK, standalone=True, axes="TYX"
    )
    pd.testing.assert_frame_equal(pd.read_csv("q.csv"), expected.table)
    assert f"{expected.summary['pri']:.6g}" in output
    assert iio.imread("q.png").std() > 0


@pytest.mark.parametrize(
    ("line", "frames"),
    [
        ("truth.tif truth.tif frames", [0, 1, 2, 3, 4]),
        ("truth.tif some", [1, 4]),
        ("frames from1", [1, 4]),
        ("truth.tif some/seg004.tif --frame 4", [4]),
        ("truth.tif painted.png --frame 2", [2]),
        ("truth.meanshift.tif some", [1, 4]),
    ],
)
def test_references_meet_their_own_frames(line, frames):
    iio.imwrite("painted.png", (TRUTH[2, ..., None] * [30, 0, 9]).astype("u1"))
    ms.track(TRUTH).save("truth.meanshift.tif")
    run(f"evaluate {line} -o q.csv")
    table = pd.read_csv("q.csv")
    assert (table["frame"].tolist(), set(table["seg"])) == (frames, {1})


def test_tuned_settings_are_saved_and_spelled_as_a_command():
    save_settings("start.json", ms.Palette(radius=150, seed=7))
    output = run("tune stack.tif some --start start.json -o best.json")
    assert "The score rose" in output
    run(
        output.splitlines()[-1]
        .removeprefix("napari-meanshift")
        .replace("OUTPUT", "a.meanshift.tif")
    )
    result, settings = ms.load("a.meanshift.tif"), load_settings("best.json").settings
    assert (result.settings.radius, result.settings.seed) == (settings.radius, 7)
    assert ms.evaluate(result, TRUTH).summary["covering"] > 0.9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate nothing.tif", "nothing.tif"),
        ("evaluate stack.tif", "whole numbers"),
        ("evaluate found.tif some/seg001.tif", "which frames"),
        ("evaluate found.tif from1", "seg005.tif"),
        ("evaluate found.tif -o old.csv", "--overwrite"),
        ("evaluate found.tif -o truth.tif --overwrite", ".csv"),
        ("evaluate old.png --plot old.png --overwrite", "never overwritten"),
        ("tune stack.tif some --method palette --start old.csv", "not both"),
    ],
)
def test_faults_are_explained_and_destroy_nothing(line, message, tmp_path):
    (tmp_path / "old.csv").write_text("kept")
    iio.imwrite("old.png", TRUTH[0])
    assert message in run(line, code=2)
    assert (tmp_path / "old.csv").read_text() == "kept"
    assert (iio.imread("old.png") == TRUTH[0]).all()


@pytest.mark.parametrize("reference", ["some", "some/seg001.tif --frame 1"])
def test_a_result_of_some_frames_keeps_the_numbers_of_the_input(reference):
    result = ms.track(TRUTH, axes="TYX", frames=range(1, 5))
    run(f"evaluate {result.save('part.meanshift.tif')} {reference} -o q.csv")
    table = pd.read_csv("q.csv")
    assert table["frame"][0] == 1
    assert (table["seg"] == 1).all()


def test_axes_that_do_not_fit_the_labels_are_refused():
    assert "TZYX" in run("evaluate found.tif --axes TZYX", 2)
