"""The decayed popularity of one task's targets on a given day."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.data.decay import accumulate_popularity, compute_decay

HALF_LIVES_DAYS = np.array([2, 10, 50, 400])
POPULARITY_FEATURE_COUNT = len(HALF_LIVES_DAYS) + 2
PRIOR_COUNT = np.float32(0.1)
HALF_CONFIDENCE_COUNT = 20
"""The decayed count at which the confidence in a target's embedding is 0.5."""
SAMPLING_EXPONENT = 0.75
MIN_COUNT = 1e-20
"""Smaller counts are set to zero, because arithmetic on subnormal numbers is slow."""


@dataclass(frozen=True)
class PopularitySnapshot:
    """The popularity of each row of an embedding table in one task, at the end of one day."""

    counts: Floats  # [half-lives, table rows], decayed
    age_days: Ints  # [table rows]: the days since the first action; negative if there is none

    @property
    def table_size(self) -> int:
        """The number of rows in the embedding table."""
        return len(self.age_days)

    @cached_property
    def observed_rows(self) -> Ints:
        """[observed rows]: the table rows of the targets with at least one action."""
        return np.flatnonzero(self.age_days >= 0)

    @cached_property
    def sampling_probabilities(self) -> Floats:
        """[observed rows]: a flattened mix of short-term and long-term popularity, summing to 1."""
        relative_counts = self.counts[:, self.observed_rows] / (self._mean_counts + 1e-9)
        weights = relative_counts.sum(axis=0) ** SAMPLING_EXPONENT + 1e-9
        return weights / weights.sum()

    def compute_features(self, table_rows: Ints) -> Floats:
        """Return the [table_rows, POPULARITY_FEATURE_COUNT] features, within a few units of zero.

        The columns are the log relative count at each half-life, the novelty, and last the
        confidence in the embedding, from 0 to 1.
        """
        smoothed_counts = self.counts[:, table_rows] + PRIOR_COUNT
        log_relative_counts = np.log(smoothed_counts / (self._mean_counts + PRIOR_COUNT))
        novelty = 4 / np.sqrt(np.maximum(self.age_days[table_rows], 0) + 2, dtype=np.float32)
        long_term_counts = self.counts[-1, table_rows]
        confidence = long_term_counts / (long_term_counts + HALF_CONFIDENCE_COUNT)
        return np.vstack([log_relative_counts / 2, novelty / 2, confidence]).T

    @cached_property
    def _mean_counts(self) -> Floats:
        return self.counts.sum(axis=1, keepdims=True) / max(len(self.observed_rows), 1)


def iter_popularity_snapshots(
    snapshot_days: Ints, action_days: Ints, action_rows: Ints, table_size: int
) -> Iterator[PopularitySnapshot]:
    """Yield the popularity at the end of each of the ascending `snapshot_days`.

    `action_days` and `action_rows` are [actions], sorted by day: each action's day, and its
    target's row in an embedding table of `table_size` rows.
    """
    first_day = np.full(table_size, snapshot_days[-1] + 1, np.int32)
    np.minimum.at(first_day, action_rows, action_days)
    ends = np.searchsorted(action_days, snapshot_days, side="right")
    counts = np.zeros((len(HALF_LIVES_DAYS), table_size), np.float32)
    start = 0
    previous_day = snapshot_days[0]
    for day, end in zip(snapshot_days, ends, strict=True):
        decay = compute_decay(day - previous_day, HALF_LIVES_DAYS[:, None], np.float64)
        counts = counts * decay.astype(np.float32)
        age_days = day - action_days[start:end]
        for half_life_counts, half_life_days in zip(counts, HALF_LIVES_DAYS, strict=True):
            half_life_counts += accumulate_popularity(
                np.zeros(table_size),
                action_rows[start:end],
                age_days,
                half_life_days,
                dtype=np.float64,
            )
        counts[counts < MIN_COUNT] = 0
        yield PopularitySnapshot(counts, (day - first_day).astype(np.int32))
        start = end
        previous_day = day
