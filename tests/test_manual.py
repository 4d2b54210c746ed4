"""Runs the examples of the README and the manual as they stand, among made files."""

import re
import shlex
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
import zarr
from typer.testing import CliRunner

import napari_meanshift as ms
from made_files import moving_frames, video
from napari_meanshift.cli import app
from napari_meanshift.samples import simulate_cells

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a card or a cluster. tests/gpu, tests/execution and tests/cli have the same calls.
ELSEWHERE = ("cuda", "Cluster", "--scheduler")


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [line for line in lines if line.startswith("napari-meanshift")]


def runs_here(example):
    return not any(word in example for word in ELSEWHERE)


@pytest.fixture
def names(tmp_path, monkeypatch):
    """Make the files that the examples name, and give the variables that they take for granted."""
    monkeypatch.chdir(tmp_path)
    movie = simulate_cells(frames=14, size=96, cells=4)
    stack, truth = movie.image.data, np.asarray(movie.labels)
    for folder in ("data", "more", "frames", "Fluo-N2DL-HeLa/01", "01_GT/SEG"):
        Path(folder).mkdir(parents=True)
    about = {"imagej": True, "resolution": (2, 2), "metadata": {"axes": "TYX", "unit": "um"}}
    for name in ("nuclei", "cells", "a", "b", "data/a", "data/b", "more/c"):
        tifffile.imwrite(f"{name}.tif", stack, **about)
    for name in ("painted", "labels"):
        tifffile.imwrite(f"{name}.tif", truth.astype(np.uint16), **about)
    for time, frame in enumerate(stack[:3]):
        tifffile.imwrite(f"frames/t{time}.tif", frame)
        tifffile.imwrite(f"Fluo-N2DL-HeLa/01/t{time:03}.tif", frame)
    for name in ("labels", "human_1", "human_2"):
        iio.imwrite(f"{name}.png", truth[0].astype(np.uint8))
    tifffile.imwrite("01_GT/SEG/man_seg013.tif", truth[13].astype(np.uint16))
    tifffile.imwrite("plain_stack.tif", stack)
    tifffile.imwrite("slide.ome.tif", stack[0], tile=(32, 32))
    with tifffile.TiffWriter("plate.ome.tif") as plate:
        for frame in stack[:4]:
            plate.write(frame)
    video(Path("clip.mp4"), clip := np.asarray(moving_frames(4)))
    ms.smooth(stack[0], out="slide.ome.zarr")
    ms.smooth(stack[0], out="embryo.ome.zarr")
    (result := ms.segment(ms.read("cells.tif"), ms.Objects())).save("cells.meanshift.tif")
    zarr.create_group("embryo.ome.zarr/labels", attributes={"ome": {"labels": ["nuclei"]}})
    ms.segment(stack[0], ms.Objects()).save("embryo.ome.zarr/labels/nuclei", format="ome-zarr")
    first = {"labels": truth[0], "human_1": truth[1], "human_2": truth[2], "image": stack[0]}
    return first | {
        "ms": ms,
        "stack": stack,
        "painted": truth,
        "outlines": truth[13],
        "result": result,
        "video": clip,
        "camera": iter(clip),
        "show": np.asarray,
    }


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_runs_from_top_to_bottom(page, names):
    for block in blocks(page, "python"):
        code = compile(block, page.name, "exec")
        if runs_here(block) and page.name != "sessions.md":  # tests/plugin gives that a viewer
            exec(code, names)


@pytest.mark.parametrize("line", [c for page in PAGES for c in commands(page) if runs_here(c)])
def test_a_command_succeeds(line, names):
    _, *words = shlex.split(line, comments=True)
    if words[0] == "run":
        ms.save_settings("settings.json", ms.Objects())
    expanded = [str(path) for w in words for path in (sorted(Path().glob(w)) if "*" in w else [w])]
    done = CliRunner().invoke(app, expanded, catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_api_page_names_all_that_is_public():
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text("utf-8")))
    assert {*ms.__all__, *ms.metrics.__all__} <= words
