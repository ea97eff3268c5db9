"""Time-decayed weights of (player, target) pairs. Each matrix is [players, target_count]."""

from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats
from m3rec_core.data.decay import compute_decay
from m3rec_core.data.interactions import InteractionSummary


def build_visit_matrix(
    pairs: InteractionSummary, target_count: int, cutoff_day: int, half_life_days: float
) -> csr_array:
    """Return the visit counts of `pairs` at `cutoff_day`, decayed with `half_life_days`."""
    return pairs.to_csr(pairs.compute_decayed_visits(cutoff_day, half_life_days), target_count)


def build_recency_matrix(
    pairs: InteractionSummary, target_count: int, cutoff_day: int, half_life_days: float
) -> csr_array:
    """Return the weight of each pair's last visit at `cutoff_day`, with `half_life_days`."""
    age_days = cutoff_day - pairs.day[pairs.last_visit]
    return pairs.to_csr(compute_decay(age_days, half_life_days), target_count)


def count_recent_visits(pairs: InteractionSummary, half_life_active_days: float) -> Floats:
    """Return the [pairs] visit counts, decayed by the player's active days since each visit."""
    return pairs.sum_by_pair(compute_decay(pairs.active_days_ago, half_life_active_days))
