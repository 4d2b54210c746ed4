import runpy
from pathlib import Path

import numpy as np

from napari_meanshift.methods.regions.fitted import cost_weights

SCRIPT = Path(__file__).parents[1] / "scripts" / "fit_regions.py"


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
