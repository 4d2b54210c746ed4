import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "sessions.md"


def test_the_examples_run_and_their_assertions_hold(viewer, monkeypatch):
    monkeypatch.setattr("napari.Viewer", lambda: viewer)
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(examples), names := {})
    assert len(names["table"]) > 0
