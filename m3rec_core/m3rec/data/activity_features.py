"""Features of a prediction point: the activity in each stream, and the player's account age."""

import numpy as np

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.m3rec.data.histories import Histories, PredictionPoints

LOOKBACK_DAYS = np.array([1, 4, 16, 64, 256])
LOG_AGE_CENTERS = np.arange(0, 8, 0.5)
YEAR_PHASE_COUNT = 12
DAYS_PER_YEAR = 365.25


def count_activity_features(stream_count: int) -> int:
    """Return the number of columns that `compute_activity_features` gives for `stream_count`."""
    # Besides the lookback counts: the total count, the idle days and whether there is any action.
    features_per_stream = len(LOOKBACK_DAYS) + 3
    return stream_count * features_per_stream + len(LOG_AGE_CENTERS) + YEAR_PHASE_COUNT


def compute_activity_features(
    histories: Histories, stream_count: int, points: PredictionPoints
) -> Floats:
    """Return the [points, features] activity at `points` in the first `stream_count` streams."""
    account_age_days = np.maximum(points.day - histories.first_day[points.row], 0)
    blocks = [
        *_compute_stream_features(histories, np.arange(stream_count), points),
        *_encode_account_age(account_age_days[:, None]),
    ]
    return np.hstack(blocks).astype(np.float32) / 2


def _compute_stream_features(
    histories: Histories, streams: Ints, points: PredictionPoints
) -> list[np.ndarray]:
    """Return one [points, streams] block per feature."""
    starts, ends = histories.find_ranges(streams, points.row, points.day)
    recent_counts = []
    for lookback_days in LOOKBACK_DAYS:
        _, earlier_ends = histories.find_ranges(streams, points.row, points.day - lookback_days)
        recent_counts.append(np.log1p(ends - earlier_ends))

    has_actions = ends > starts
    last_action_day = histories.actions.day[ends[has_actions] - 1]
    idle_days = np.zeros(has_actions.shape)
    idle_days[has_actions] = points.day[np.nonzero(has_actions)[0]] - last_action_day
    return [*recent_counts, np.log1p(ends - starts), np.log1p(idle_days) / 2, 2 * has_actions]


def _encode_account_age(age_days: Ints) -> list[np.ndarray]:
    """Expand the [points, 1] `age_days` in radial basis functions of log age and of year phase."""
    log_age_basis = 2 * np.exp(-4 * (np.log1p(age_days) - LOG_AGE_CENTERS) ** 2)
    # Games reward anniversaries, and seasonal content returns every year.
    year_phase = age_days / DAYS_PER_YEAR - np.arange(YEAR_PHASE_COUNT) / YEAR_PHASE_COUNT
    year_phase_basis = 2 * np.exp(8 * (np.cos(2 * np.pi * year_phase) - 1))
    return [log_age_basis, year_phase_basis]
