"""The player features that k-means clusters.

Their names are stored data: they are published in `group_profiles`, and stored centroids are
matched to features by name.
"""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.data.time_series import Sequences
from m3rec_core.features.moments import (
    MAXIMUM_INDEX,
    MEAN_INDEX,
    RECENCY_FEATURES,
    RECENT_MEAN_INDEX,
    STATISTIC_COUNT,
)
from m3rec_core.features.series import EVENTS_SERIES, LIFETIME_SERIES, SeriesSchema
from m3rec_core.features.transforms import apply_signed_log1p
from m3rec_core.features.vectors import FeatureSchema
from m3rec_core.players import Players


@dataclass(frozen=True)
class ClusterFeatures:
    """The named features of a batch of players."""

    names: tuple[str, ...]
    values: Floats  # [players, features]

    @classmethod
    def from_players(cls, players: Players, series_schema: SeriesSchema) -> ClusterFeatures:
        """Compute the features of `players`, whose daily series follow `series_schema`.

        Most are totals rather than rates, so that an inactive player does not drift between groups.
        """
        columns = _summarize_series(players, series_schema) | _summarize_tasks(players)
        return cls(tuple(columns), np.column_stack(list(columns.values())))

    @property
    def log_values(self) -> Floats:
        """[players, features]: the signed log1p of `values`.

        Counts and amounts span orders of magnitude, so they are compared by ratio.
        """
        return apply_signed_log1p(self.values)


def _summarize_series(players: Players, series_schema: SeriesSchema) -> dict[str, Floats]:
    """Return the [players] features that come from the daily series, by name."""
    series_indices = series_schema.non_item_series
    schema = FeatureSchema.from_series(series_schema, series_indices)
    vectors = schema.compute_player_vectors(players.daily, players.cutoff_day).astype(float)
    recency, statistics = np.split(vectors, [len(RECENCY_FEATURES)], axis=1)
    statistics = statistics.reshape(-1, len(series_indices), STATISTIC_COUNT)
    series_length_days = recency[:, 0] + 1

    columns = dict(zip(RECENCY_FEATURES, recency.T, strict=True))
    columns["recent events a day"] = statistics[:, EVENTS_SERIES, RECENT_MEAN_INDEX]
    for index in series_indices:
        name = series_schema.get_name(index)
        if not schema.is_forward_filled[index]:
            columns[f"total {name}"] = statistics[:, index, MEAN_INDEX] * series_length_days
        elif index != LIFETIME_SERIES:
            columns[f"peak {name}"] = statistics[:, index, MAXIMUM_INDEX]
    return columns


def _summarize_tasks(players: Players) -> dict[str, Ints]:
    """Return each task's [players] counts of distinct targets, by feature name."""
    columns = {}
    for task, actions in players.tasks.items():
        if task in players.received:
            received = players.received[task]
            columns[f"friends in '{task}'"] = _count_distinct_targets(actions, received)
        else:
            columns[f"distinct targets in '{task}'"] = _count_distinct_targets(actions)
    return columns


def _count_distinct_targets(*sequences: Sequences) -> Ints:
    """Return each player's number of distinct targets over all `sequences`."""
    target_count = max(int(actions.target.max(initial=0)) for actions in sequences) + 1
    matrices = [actions.to_csr(target_count) for actions in sequences]
    return np.diff(sum(matrices[1:], start=matrices[0]).indptr)
