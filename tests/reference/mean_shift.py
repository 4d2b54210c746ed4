"""The mean-shift filter, straight from its definition, in float64 and over all pairs of pixels."""

import numpy as np


def mean_shift(
    values, spatial, range_, *, variant, kernel, valid=None, iterations=20, tolerance=0.1
):
    """Filter (..., C) values. `spatial` has one bandwidth for each of the other axes."""
    valid = np.ones(values.shape[:-1], bool) if valid is None else valid
    spatial = np.asarray(spatial, float)
    first_positions, first_values = np.argwhere(valid).astype(float), values[valid].astype(float)
    positions, current = first_positions.copy(), first_values.copy()
    moving = set(range(len(positions)))
    for _ in range(iterations):
        other_positions = positions.copy() if variant == "fhms" else first_positions
        other_values = first_values if variant == "cmms" else current.copy()
        for i in sorted(moving):
            apart = np.floor(other_positions + 0.5) - np.floor(positions[i] + 0.5)
            in_reach = (np.abs(apart) <= np.ceil(spatial)).all(axis=1)
            d2 = (((other_positions - positions[i]) / spatial) ** 2).sum(axis=1)
            d2 += (((other_values - current[i]) / range_) ** 2).sum(axis=1)
            weights = np.exp(-d2 / 2) * (d2 <= 9) if kernel == "normal" else 1.0 * (d2 <= 1 + 1e-12)
            weights *= in_reach
            if weights.sum() == 0:
                moving.remove(i)
                continue
            position = weights @ other_positions / weights.sum()
            value = weights @ other_values / weights.sum()
            step = np.concatenate(
                [(position - positions[i]) / spatial, (value - current[i]) / range_]
            )
            positions[i], current[i] = position, value
            if np.linalg.norm(step) < tolerance:
                moving.remove(i)
    result = values.astype(float)
    result[valid] = current
    return result
