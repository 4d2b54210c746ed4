import re
from pathlib import Path

import napari

PAGE = Path(__file__).parents[2] / "docs" / "sessions.md"


def test_the_scripted_session_runs_and_its_assertions_hold(viewer, monkeypatch):
    monkeypatch.setattr(napari, "Viewer", lambda: viewer)
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    names = {}
    for block in blocks:
        exec(block, names)
    assert len(names["table"]) > 0
