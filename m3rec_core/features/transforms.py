"""Elementwise transforms that models apply to their features."""

import numpy as np

from m3rec_core.data.arrays import Floats

MIN_PROBABILITY = 1e-6
"""Probabilities are clipped to this distance from 0 and 1, so that their log odds are finite."""


def apply_signed_log1p(values: Floats) -> Floats:
    """Return sign(`values`) * log(1 + |`values`|), with the shape and dtype of `values`."""
    return np.sign(values) * np.log1p(np.abs(values))


def compute_log_odds(probabilities: Floats) -> Floats:
    """Return the float32 log odds of `probabilities`, clipped at `MIN_PROBABILITY`."""
    clipped = probabilities.astype(np.float32).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return np.log(clipped / (1 - clipped))
