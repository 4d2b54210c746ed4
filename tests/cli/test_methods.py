import gc
import subprocess
import sys
import tracemalloc
from concurrent.futures import CancelledError
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from typer.testing import CliRunner

import napari_meanshift as ms
from made_files import cut, hyperstack, moving_frames, video
from made_results import assert_same, blocks
from napari_meanshift.api.batch import run_batch
from napari_meanshift.api.command import command_arguments
from napari_meanshift.cli import app
from napari_meanshift.io.batch_paths import images_in, output_stems
from napari_meanshift.io.settings_file import load_settings, save_settings
from napari_meanshift.model.settings import SETTINGS_BY_NAME


@pytest.fixture(autouse=True)
def two_stacks_in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("a.tif", "b.tif"):
        tifffile.imwrite(name, blocks().data, photometric="minisblack", metadata={"axes": "TYX"})


def run(words, code=0):
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


@pytest.mark.parametrize(("name", "kind"), SETTINGS_BY_NAME.items())
def test_every_setting_has_a_flag(name, kind):
    text = run(f"{name} --help").output
    assert all(f"--{field.replace('_', '-')} " in text for field in kind.model_fields)


@pytest.mark.parametrize(
    "settings",
    [
        ms.Palette(detail="coarse", radius=(30.5, 1e-5), propagate=False, min_size=0),
        ms.Regions(spatial_bandwidth="1 um", n_regions=3, kernel="epanechnikov"),
        ms.Objects(diameter=9, channels=("488", "a,b"), divisions=False),
        ms.Objects(diameter=9, channels=1),
    ],
)
def test_a_copied_command_gives_the_same_result(settings):
    about = {"axes": "CYX", "Channel": {"Name": ["488", "a,b"]}}
    tifffile.imwrite("-c.ome.tif", blocks().data[:2], metadata=about)
    spacing = {"Y": "0.5 um", "X": 0.25}
    run(command_arguments(settings, ["-c.ome.tif"], "c.meanshift.tif", spacing=spacing)[1:])
    expected = ms.segment(ms.read("-c.ome.tif"), settings, spacing=spacing)
    assert_same(ms.load("c.meanshift.tif"), expected)


def test_a_bad_file_does_not_stop_the_batch_and_a_rerun_skips_the_rest():
    cut(Path("a.tif"), 0.5)
    Path("empty.png").touch()
    words = "palette a.tif empty.png none.tif b.tif -o out"
    done = run(words, code=1)
    lines = done.stderr.splitlines()
    assert len(lines) == 3
    for line, cause in zip(lines, ["a.tif is truncated", "is empty", "not exist"], strict=True):
        assert cause in line
    assert "1 done, 0 skipped, 3 failed. Failed: a.tif, empty.png, none.tif" in done.stdout
    assert [path.name for path in Path("out").iterdir()] == ["b.meanshift.tif"]
    Path("a.tif").write_bytes(Path("b.tif").read_bytes())
    assert "1 done, 1 skipped, 2 failed." in run(f"{words} --skip-done", code=1).stdout


def test_an_output_is_replaced_only_when_told():
    words = "palette a.tif -o r.meanshift.tif"
    run(words)
    assert "--overwrite" in run(f"{words} --bits 4", code=1).stderr
    assert "other settings" in run(f"{words} --bits 4 --skip-done", code=1).stderr
    assert ms.load("r.meanshift.tif").given.bits == 6
    run(f"{words} --bits 4 --skip-done --overwrite")
    assert ms.load("r.meanshift.tif").given.bits == 4


@pytest.mark.parametrize(
    "words",
    [
        "smooth a.tif -o a.tif",
        "palette a.tif b.tif -o . --format tiff",
        "palette a.tif -o b.tif --mask b.tif",
        "palette a.tif -o a.tif --skip-done",
    ],
)
def test_no_input_is_overwritten_even_when_told(words):
    before = Path("a.tif").read_bytes(), Path("b.tif").read_bytes()
    assert "never overwritten" in run(f"{words} --overwrite", code=1).stderr
    assert (Path("a.tif").read_bytes(), Path("b.tif").read_bytes()) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("palette a.tif -o r.tif --bits 9", "bits is 9"),
        ("palette a.tif -o r.tif --spacing X=0,5", "decimal points"),
        ("palette a.tif -o r.jpg", "no known ending"),
        ("palette a.tif b.tif -o r.tif", "glob in quotes"),
        ("palette a.tif a.tif -o out", "given twice"),
        ("palette a.tif -o r.tif --mask none.png", "none.png does not exist"),
        ("smooth a.tif -o r.csv", "smoothed image cannot"),
        ("run a.tif b.tif -o r.tif", "holds no saved result"),
    ],
)
def test_misuse_is_explained_before_any_work(words, cause):
    assert cause in run(words, code=2).stderr
    assert len(list(Path().iterdir())) == 2


def test_a_folder_is_one_sequence_and_its_stray_is_named():
    Path("01").mkdir()
    for time, plane in enumerate(blocks().data):
        tifffile.imwrite(f"01/t{time}.tif", plane)
    Path("01/notes.txt").touch()
    assert "skipped notes.txt" in run("objects 01 -o masks --format ctc").stderr
    assert len(list(Path("masks").glob("mask00?.tif"))) == 3
    run("palette 01 -o results/")
    assert Path("results/01.meanshift.tif").is_file()


def test_a_painted_mask_holds_for_every_frame():
    painted = np.zeros((40, 48, 3), np.uint8)
    painted[:20, :, 0] = 255
    PIL.Image.fromarray(painted).save("mask.png")
    run("palette a.tif -o r.tif --mask mask.png")
    assert ((tifffile.imread("r.tif") > 0) == painted.any(-1)).all()


def test_run_takes_a_settings_file_under_the_flags():
    save_settings("s.json", ms.Palette(bits=5), axes="ZYX", spacing={"Z": 2, "X": "1 mm"})
    run("run s.json a.tif -o r.meanshift.tif --spacing Z=3um")
    spacing = {"Z": "3.0 um", "X": "1.0 mm"}
    assert load_settings("r.meanshift.tif")[:3] == (ms.Palette(bits=5), "ZYX", spacing)


def test_an_earlier_result_fills_in_only_what_an_input_does_not_say():
    ms.segment(blocks(), ms.Palette(bits=5)).save("first.meanshift.tif")
    tifffile.imwrite("plain.tif", blocks(5).data)
    hyperstack(Path("deep.tif"))
    run("run first.meanshift.tif plain.tif deep.tif -o out")
    plain, deep = (ms.load(f"out/{name}.meanshift.tif") for name in ("plain", "deep"))
    assert (plain.given.bits, plain.axes, plain.image.spacing["X"]) == (5, "TYX", 0.25)
    assert (deep.axes, deep.image.spacing["X"]) == ("TZYX", 0.5)


def test_namesakes_get_outputs_of_their_own():
    paths = ["x/01", "y/01", "a.tif", "a.png", "b.ome.tif", "z/t*.tif"]
    assert output_stems(list(map(Path, paths))) == ["x_01", "y_01", "a_tif", "a_png", "b", "z_t"]


def test_a_folders_images_leave_out_earlier_results():
    run("palette a.tif -o .")
    assert [path.name for path in images_in(".")] == ["a.tif", "b.tif"]


@pytest.mark.parametrize("stop", [CancelledError, ValueError])
def test_raising_in_progress_stops_a_batch_and_keeps_what_is_done(stop):
    def progress(done, total):
        if done > 0.6 * total:
            raise stop

    with pytest.raises(stop):
        run_batch(["a.tif", "b.tif"], "out", ms.Palette(), progress=progress)
    assert [path.name for path in Path("out").iterdir()] == ["a.meanshift.tif"]


@pytest.mark.parametrize("settings", [ms.Palette(), ms.Regions(), ms.Objects(), ms.Smoothing()])
def test_no_frames_pile_up_in_memory(settings):
    held = {}

    def watch(done, total):
        if done / total in (0.25, 0.75):
            gc.collect()
            held[done / total] = tracemalloc.get_traced_memory()[0]

    clip = video(Path("clip.mp4"), np.tile(moving_frames(40), (1, 2, 2, 1)))
    run_batch([clip], "warm", settings, workers=1)
    gc.freeze()
    tracemalloc.start()
    try:
        run_batch([clip], "out", settings, workers=1, progress=watch)
    finally:
        tracemalloc.stop()
        gc.unfreeze()
    one_frame_of_labels = 4 * 96 * 128
    assert held[0.75] - held[0.25] < one_frame_of_labels


def test_a_command_loads_no_qt_or_napari():
    code = (
        "import sys; from napari_meanshift.cli import app;"
        "app(['palette', 'a.tif', '-o', 'r.meanshift.tif'], standalone_mode=False);"
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Wrote" in done.stdout
    assert not {"qtpy", "napari"} & set(done.stdout.split())


def test_one_path_is_one_input():
    (outcome,) = run_batch("a.tif", "results", ms.Palette())
    assert (outcome.status, outcome.output) == ("done", Path("results/a.meanshift.tif"))


def test_a_name_that_the_system_refuses_is_no_traceback():
    done = CliRunner().invoke(app, ["palette", "a.tif", "-o", "x" * 300 + ".csv"])
    assert isinstance(done.exception, SystemExit)
    assert "xxx.csv" in done.output
