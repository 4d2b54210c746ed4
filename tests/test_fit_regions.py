import json
import runpy
from pathlib import Path

import numpy as np

from napari_meanshift.kernels.merge_cost import TERMS
from napari_meanshift.methods.regions.cues import TRAITS
from napari_meanshift.methods.regions.fitted import FILE, cost_weights

SCRIPT = Path(__file__).parents[1] / "scripts" / "fit_regions.py"


def test_the_weights_are_stored_in_the_order_in_which_they_are_used():
    for name, weights in json.loads(FILE.read_text(encoding="utf-8")).items():
        assert tuple(weights)[1:] == (TRAITS if name == "scene" else TERMS)


def test_the_script_fits_a_cost_that_separates_what_it_was_shown():
    script = runpy.run_path(str(SCRIPT))
    generator, examples = np.random.default_rng(0), []
    for _ in range(4):
        truth = np.kron(generator.permutation(9).reshape(3, 3), np.ones((50, 50), int))
        texture = np.kron(generator.normal(0, 5, (30, 30)), np.ones((5, 5)))
        examples.append(script["prepare"](script["Labelled"](30.0 * truth + texture, [truth])))
    fitted = script["fit_cost"](examples, lambda scores: scores.covering)
    weights = np.array(list(fitted.values()), np.float32)
    assert weights.shape == cost_weights("micrograph", is_luv=False, is_volume=False)[0].shape
    assert max(scores.covering for scores in script["mean_scores"](examples, weights)) > 0.8
