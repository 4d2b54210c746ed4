"""Tells whether a store holds the very run that is asked for."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from napari_meanshift.execution.fingerprints import VouchedSource, digest_until, tiles_are_unchanged
from napari_meanshift.execution.relay import STATE
from napari_meanshift.execution.team import Team
from napari_meanshift.io.errors import OccupiedError
from napari_meanshift.io.store.folder import Draft
from napari_meanshift.model.frames import FrameSource

_LEDGER = 0  # its place among the ordered stages
_AFRESH = "Choose another output, or start afresh with overwrite=True (--overwrite)."
# What must be the same for a store to be resumed or reused, and what to call it.
_IDENTITY = {
    "method": "another method",
    "settings": "other settings",
    "input": "other input, or other axes or spacing",
    "first_frame": "other frames",
    "glance": "other input or another mask",
    "backend": "another backend",
}


def marks_of(source: VouchedSource, team: Team) -> dict[str, Any]:
    """Return the part of a header by which, beside its description, a run is known again."""
    return {"glance": source.glance, "backend": team.backend, "code": _code()}


def digest_before(draft: Draft, time: int) -> int:
    """Return the digest of the frames that a run had read before one."""
    return int(draft.states(time).get(STATE, _LEDGER).digest)


def check_same_run(
    path: Path, old: dict[str, Any], new: dict[str, Any], source: FrameSource, team: Team
) -> None:
    """Refuse a store whose `old` header is not the `new` one, or whose input has changed."""
    if difference := _difference(path, old, new, source, team):
        what = "a finished result" if old["finished"] else "an unfinished run"
        raise OccupiedError(f"{path} holds {what} with {difference}. {_AFRESH}")


def _difference(
    path: Path, old: dict[str, Any], new: dict[str, Any], source: FrameSource, team: Team
) -> str | None:
    for key, difference in _IDENTITY.items():
        if old.get(key) != new.get(key):
            return difference + _changed(old.get(key), new.get(key))
    if old.get("code") != new["code"]:
        return "another release of napari-meanshift"
    if old["finished"]:
        is_same = digest_until(source, source.image.size("T"), team) == old["digest"]
    else:
        draft = Draft.of(path, old)
        done = draft.done
        tiles = (tiles_are_unchanged(source, t, draft.scratch(t), team) for t in draft.begun)
        is_same = all(tiles) and digest_until(source, done, team) == digest_before(draft, done)
    return None if is_same else _IDENTITY["glance"]


def _changed(old: Any, new: Any) -> str:
    """Name the first entry in which two mappings differ."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return ""
    name = next(name for name in old | new if old.get(name) != new.get(name))
    return f" ({name} was {old.get(name)!r}, and is now {new.get(name)!r})"


@cache
def _code() -> str:
    """Hash the code that decides a result, and whose objects an unfinished store holds."""
    root = Path(str(files("napari_meanshift")))
    packages = ("model", "kernels", "execution", "tracking", "methods")
    paths = (
        p for name in packages for end in ("py", "json") for p in (root / name).rglob(f"*.{end}")
    )
    return xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sorted(paths)))
