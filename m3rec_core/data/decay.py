"""Exponential time decay, and the decayed popularity that all signals and models count."""

import numpy as np

from m3rec_core.data.arrays import Floats, Ints

MIN_LOG2_WEIGHT = -60
"""Keeps the weight of a very old action above zero, so that sparse matrices retain its entry."""


def compute_decay(age: Ints | Floats, half_life: float | Ints, dtype: type = np.float32) -> Floats:
    """Return 0.5 ** (`age` / `half_life`) as `dtype`. Both arguments have the same unit."""
    return np.exp2(np.maximum(-age / half_life, MIN_LOG2_WEIGHT), dtype=dtype)


def accumulate_popularity(
    counts: Floats,
    targets: Ints,
    age_days: Ints,
    half_life_days: float,
    segment_starts: Ints | None = None,
    dtype: type = np.float32,
) -> Floats:
    """Add each action's decayed weight to its target's entry in `counts`, and return `counts`.

    Args:
        counts: [targets], updated in place, so that shards can accumulate into it.
        targets: The target of each action or, with `segment_starts`, of each segment.
        age_days: [actions], the days from each action to the cutoff day.
        half_life_days: The age at which an action counts 0.5.
        segment_starts: The start indices of runs of consecutive actions that share a target.
        dtype: The precision of the weights.
    """
    weights = compute_decay(age_days, half_life_days, dtype)
    if segment_starts is not None:
        weights = np.add.reduceat(weights, segment_starts)
    np.add.at(counts, targets, weights.astype(counts.dtype, copy=False))
    return counts
