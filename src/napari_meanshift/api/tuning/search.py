"""Searches settings: a few starts far apart, then ever smaller steps from the best."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from napari_meanshift.api.frame_loop import Progress
from napari_meanshift.api.tuning.example import Clip, Example, Outcome
from napari_meanshift.api.tuning.knobs import Changes, Knobs, knobs_for, nudged
from napari_meanshift.model.image import Image
from napari_meanshift.model.settings import Objects, Palette, Regions, Settings
from napari_meanshift.model.sources import as_image

_LEAD_IN = 2  # frames before a labelled one, from which centres and background are carried
_LEAST_GAIN = 0.01  # a few objects say little, so a smaller gain is no reason to move
_REACHES = (1, 1 / 2, 1 / 4)


class Tuning(NamedTuple):
    """The outcome of `tune`.

    Attributes
    ----------
    settings
        The best that were found. They are those given, if nothing did better.
    before, after
        The score of the given settings and of the best, from 0 to 1, on the example itself.
    changes
        The settings that differ from those given.
    frames
        The labelled frames that were used.
    trials
        One row for each trial, in order: its ``score``, the ``regions`` that it found in a frame,
        and the settings that were varied.

    """

    settings: Settings
    before: float
    after: float
    changes: dict[str, Any]
    frames: tuple[int, ...]
    trials: pd.DataFrame

    def __str__(self) -> str:
        """Say what was gained, and how."""
        scope = f"{len(self.trials)} trials on {len(self.frames)} labelled frame(s)"
        if not self.changes:
            return f"The score is {self.before:.3f}, and {scope} found nothing better."
        changes = ", ".join(f"{name}={value!r}" for name, value in self.changes.items())
        return f"The score rose from {self.before:.3f} to {self.after:.3f} in {scope}: {changes}."


def tune(
    data: Any,
    example: Any,
    method: Settings | None = None,
    *,
    sparse: bool = True,
    max_frames: int = 4,
    max_trials: int = 50,
    axes: str | None = None,
    spacing: Mapping[str, float | str] | None = None,
    mask: Any = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Find the settings that best reproduce a few objects or frames that you have labelled.

    The score is the mean IoU of each painted object with the region that fits it best. For
    Palette and Regions, the objects count by their areas.

    Parameters
    ----------
    data, axes, spacing, mask, workers
        As for `segment`.
    example
        An array or Labels layer shaped like the result's labels, which may be blank in most frames;
        or a mapping from frame numbers to labels. Each connected piece of one label is an object.
    method
        The Objects, Regions or Palette settings to start from, by default ``Objects()``.
    sparse
        Whether unpainted pixels say nothing. If false they are background, and objects found
        there lower the score.
    max_frames
        The most labelled frames to use. They are chosen evenly.
    max_trials
        The most settings to try.
    progress
        Called often as ``progress(trials_done, max_trials)``. Raise in it to stop.

    Raises
    ------
    ValueError
        If the example is blank, or does not fit the data.

    Examples
    --------
    >>> import numpy as np
    >>> steps = np.repeat([[0, 10, 100]], 20, axis=1).repeat(20, axis=0)
    >>> tuning = tune(steps, steps == 10, Palette(radius=50))
    >>> tuning.before, tuning.after
    (0.5, 1.0)

    """
    given = Objects() if method is None else method
    if not isinstance(given, Objects | Regions | Palette):
        raise TypeError(
            f"method must be ms.Objects(), ms.Regions() or ms.Palette(), not {method!r}."
        )
    if min(max_frames, max_trials) < 1:
        raise ValueError("max_frames and max_trials must be 1 or more.")
    image = as_image(data, axes, spacing)
    lead_in = 0 if isinstance(given, Regions) else _LEAD_IN  # Regions carries nothing over
    painted = Example(example, image, mask, sparse=sparse, max_frames=max_frames, lead_in=lead_in)
    outcomes: dict[Settings, Outcome] = {}

    def tick() -> None:
        if progress:
            progress(len(outcomes), max_trials)

    def score(settings: Settings) -> float:
        if settings not in outcomes and len(outcomes) < max_trials:
            # A step may cross a limit of the method. A fault in the start is the caller's to see.
            with suppress(*[ValueError] if outcomes else []):
                outcomes[settings] = painted.attempt(settings, workers, tick)
        return outcomes[settings].score if settings in outcomes else 0.0

    def values(settings: Settings) -> dict[str, Any]:
        return dict(settings) | outcomes[settings].resolved

    start: Settings = given
    if painted.frames[-1] > lead_in:
        # A whole run settles these on its first frames, which the trials would not see.
        start = Clip.up_to(lead_in, lead_in, image, mask).run(given, workers, tick).settings
    before = score(start)
    knobs = knobs_for(start, values(start), image, painted.diameter())
    best = _climb(start, knobs, score, values, image)
    tick()

    chosen = given if best == start else best
    changes = {name: value for name, value in chosen if value != getattr(given, name)}
    varied = [n for n, value in start if any(getattr(tried, n) != value for tried in outcomes)]
    trials = pd.DataFrame(
        {"score": outcome.score, "regions": outcome.regions} | {n: values(tried)[n] for n in varied}
        for tried, outcome in outcomes.items()
    )
    return Tuning(chosen, before, score(best), changes, painted.frames, trials)


def _climb(
    start: Settings,
    knobs: Knobs,
    score: Callable[[Settings], float],
    values: Callable[[Settings], dict[str, Any]],
    image: Image,
) -> Settings:
    def better(settings: Settings, options: list[Changes]) -> Settings:
        rivals = (settings.model_copy(update=changes) for changes in options)
        rival = max(rivals, key=score, default=settings)
        return rival if score(rival) > score(settings) + _LEAST_GAIN else settings

    best = better(start, knobs.starts)
    for reach in _REACHES:
        before = None
        while best != before:
            before = best
            for name, step in knobs.steps.items():
                if (value := values(best)[name]) is not None:
                    moves = (nudged(name, value, step, way * reach, image) for way in (1, -1))
                    best = better(best, [{name: move} for move in moves])
    return best
