"""The fitted weights of the merge cost, and the choice between them.

People outline whole things in a photograph, and each nucleus in a micrograph, so each kind of
scene has its own weights. scripts/fit_regions.py writes them.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np

FILE = files(__package__) / "fitted.json"


@cache
def _fitted() -> dict[str, np.ndarray]:
    named = json.loads(FILE.read_text(encoding="utf-8"))
    return {name: np.array(list(terms.values()), np.float32) for name, terms in named.items()}


def cost_weights(scene: str, is_luv: bool, is_volume: bool) -> np.ndarray:
    """Return a row for each cost that must allow a merge: a constant, then the terms' weights."""
    # Alone, the cost fitted on flat micrographs loses the soft tops and bottoms of nuclei.
    scenes = {scene, "photograph"} if is_volume else {scene}
    return np.stack([_fitted()[f"{name} in Luv" if is_luv else name] for name in scenes])


def scene_of_color(traits: np.ndarray) -> str:
    """Tell stained tissue from a photograph by the `traits` of its cues."""
    weights = _fitted()["scene"]
    return "micrograph" if weights[0] + weights[1:] @ traits > 0 else "photograph"
