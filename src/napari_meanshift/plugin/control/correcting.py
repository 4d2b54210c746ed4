"""Turns clicks on objects into corrections."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from napari.components import ViewerModel
from napari.layers import Labels

from napari_meanshift.api.corrections import READ_ONLY, Corrections
from napari_meanshift.api.segmentation import Segmentation
from napari_meanshift.model.axes import without
from napari_meanshift.plugin.control.inspecting import Inspecting
from napari_meanshift.plugin.job import Job

Tool = Literal["merge", "split", "delete", "join"]

PROMPTS: dict[Tool, tuple[str, ...]] = {
    "merge": ("Click the object to keep.", "Now click the one to add to object {}."),
    "split": ("Click in one part of the object.", "Now click in the other part of object {}."),
    "delete": ("Click the object to delete.",),
    "join": ("Click an object.", "Now go to another frame, and click what object {} is there."),
}


class _Click(NamedTuple):
    label: int
    frame: int
    point: tuple[int, ...]


class Correcting:
    """Collects the clicks that a tool needs, and corrects the inspected result in the background.

    Attributes
    ----------
    onward
        Whether a correction also acts on all later frames.

    """

    def __init__(self, viewer: ViewerModel, inspecting: Inspecting) -> None:
        self._viewer, self._inspecting = viewer, inspecting
        self._histories: dict[Segmentation, Corrections] = {}
        self._clicks: list[_Click] = []
        self._job: tuple[Job[Any], Labels, str] | None = None
        self.tool: Tool | None = None
        self.onward = False

    @property
    def busy(self) -> bool:
        """Whether a correction is being made."""
        return self._job is not None

    @property
    def obstacle(self) -> str:
        """Why the inspected result cannot be corrected, if so."""
        result = self._inspecting.result
        return READ_ONLY if result and result.store else ""

    @property
    def prompt(self) -> str:
        """What to click next, or why there is nothing to."""
        if self.tool is None:
            return self.obstacle
        return PROMPTS[self.tool][len(self._clicks)].format(*(c.label for c in self._clicks))

    @property
    def can_undo(self) -> bool:
        """Whether the inspected result has been corrected."""
        result = self._inspecting.result
        return result in self._histories and self._histories[result].can_undo

    def choose(self, tool: Tool | None) -> None:
        """Pick up a tool, or put it down, and forget any first click."""
        if tool and self.obstacle:
            raise ValueError(self.obstacle)
        self.tool, self._clicks = tool, []

    def click(self, world: Any) -> None:
        """Take a click at a point of the viewer."""
        result = self._inspecting.result
        if self.tool is None or result is None or self.busy:
            return
        if self._viewer.dims.ndisplay != 2:
            raise ValueError("Switch to the 2-D view to correct objects.")
        self._clicks.append(self._object_at(world, result))
        if len(self._clicks) == len(PROMPTS[self.tool]):
            clicks, self._clicks = self._clicks, []
            self._start(*self._correction(self._history(result), clicks[0], clicks[-1]))

    def undo(self) -> None:
        """Take back the last correction."""
        if (result := self._inspecting.result) is not None and not self.busy:
            self._clicks = []
            self._start(self._history(result).undo, "Undone.")

    def forget(self, result: Segmentation | None) -> None:
        """Let go of a result that is no longer on show."""
        if result is not None:
            self._histories.pop(result, None)

    def poll(self) -> str | None:
        """Show a correction that has been made and describe it, or raise its error."""
        if self._job is None or not self._job[0].future.done():
            return None
        (job, layer, sentence), self._job = self._job, None
        job.future.result()
        layer.refresh(extent=False)
        self._inspecting.invalidate()
        return sentence

    def _object_at(self, world: Any, result: Segmentation) -> _Click:
        place = self._inspecting.position(world)
        is_inside = all(0 <= place[axis] < result.image.size(axis) for axis in result.axes)
        label = int(result.labels[tuple(place[axis] for axis in result.axes)]) if is_inside else 0
        if not label:
            raise ValueError("There is no object there. Click inside one.")
        point = tuple(place[axis] for axis in without(result.axes, "T"))
        return _Click(label, result.first_frame + place.get("T", 0), point)

    def _correction(
        self, history: Corrections, first: _Click, last: _Click
    ) -> tuple[Callable[[], object], str]:
        if self.tool == "join":
            work = partial(history.join, first[:2], last[:2])
            return work, f"Joined tracks {first.label} and {last.label}."
        if first.frame != last.frame:
            raise ValueError("Both clicks must be in one frame. Start again.")
        scope: dict[str, Any] = {"frame": first.frame, "onward": self.onward}
        if self.tool == "delete":
            return partial(history.delete, first.label, **scope), f"Deleted {first.label}."
        if self.tool == "merge":
            work = partial(history.merge, first.label, last.label, **scope)
            return work, f"Merged {last.label} into {first.label}."
        if first.label != last.label:
            raise ValueError("Both clicks must be in one object. Start again.")
        points = [first.point, last.point]
        return partial(history.split, first.label, points, **scope), f"Split {first.label}."

    def _history(self, result: Segmentation) -> Corrections:
        return self._histories.setdefault(result, Corrections(result))

    def _start(self, work: Callable[[], object], sentence: str) -> None:
        self._job = Job(lambda progress: work()), self._inspecting.layer, sentence
