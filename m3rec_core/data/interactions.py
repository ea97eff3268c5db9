"""Sequences grouped by player and target, the form that the counting signals read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints, build_csr, mark_changes
from m3rec_core.data.decay import accumulate_popularity, compute_decay


@dataclass(frozen=True)
class InteractionSummary:
    """The distinct (player, target) pairs of a batch of players, and each pair's visits.

    A visit is a day with at least one action of the pair. Counting visits instead of actions keeps
    one long session from outweighing repeated use.
    """

    offsets: Ints  # [players + 1], into pairs
    row: Ints  # [pairs]: the player's index in the batch
    target: Ints  # [pairs]
    event_counts: Ints  # [pairs]
    visit_offsets: Ints  # [pairs + 1], into visits
    day: Ints  # [visits], ascending within a pair
    active_days_ago: Ints  # [visits]: the number of the player's later active days
    active_days: Ints  # [players]

    @classmethod
    def from_actions(cls, offsets: Ints, target: Ints, day: Ints) -> InteractionSummary:
        """Summarize the `offsets`, `target` and `day` fields of a `Sequences`."""
        row_boundaries = np.arange(len(offsets))
        row = np.repeat(row_boundaries[:-1], np.diff(offsets))
        cumulative_days = np.concatenate([[0], np.cumsum(mark_changes(row, day))])
        active_days_ago = cumulative_days[offsets[row + 1]] - cumulative_days[1:]
        pair_key = row << 32 | target
        order = np.argsort(pair_key, kind="stable")
        starts_pair = mark_changes(pair_key[order])
        starts_visit = starts_pair | mark_changes(day[order])
        pair_actions = order[starts_pair]
        visit_actions = order[starts_visit]
        return cls(
            offsets=np.searchsorted(row[pair_actions], row_boundaries),
            row=row[pair_actions],
            target=target[pair_actions],
            event_counts=np.diff(np.flatnonzero(starts_pair), append=len(order)),
            visit_offsets=np.append(np.flatnonzero(starts_pair[starts_visit]), len(visit_actions)),
            day=day[visit_actions],
            active_days_ago=active_days_ago[visit_actions],
            active_days=np.diff(cumulative_days[offsets]),
        )

    @cached_property
    def visits(self) -> Ints:
        """[pairs]: the number of visits."""
        return np.diff(self.visit_offsets)

    @cached_property
    def first_visit(self) -> Ints:
        """[pairs]: the index of the first visit."""
        return self.visit_offsets[:-1]

    @cached_property
    def last_visit(self) -> Ints:
        """[pairs]: the index of the last visit."""
        return self.visit_offsets[1:] - 1

    def sum_by_pair(self, visit_values: Floats) -> Floats:
        """Return the [pairs] sums of the [visits] `visit_values`."""
        return np.add.reduceat(visit_values, self.first_visit)

    def average_by_player(self, pair_values: Floats) -> Floats:
        """Return the [players] means of the [pairs] `pair_values`; NaN for a player with none."""
        pair_counts = np.diff(self.offsets)
        sums = np.bincount(self.row, pair_values, len(pair_counts))
        return sums / np.where(pair_counts, pair_counts, np.nan)

    def compute_decayed_visits(self, cutoff_day: int, half_life_days: float) -> Floats:
        """Return the [pairs] visit counts at `cutoff_day`, decayed with `half_life_days`."""
        return self.sum_by_pair(compute_decay(cutoff_day - self.day, half_life_days))

    def accumulate_popularity(
        self, counts: Floats, cutoff_day: int, half_life_days: float
    ) -> Floats:
        """Add the visits, decayed to `cutoff_day`, to the [targets] `counts`, and return them."""
        age_days = cutoff_day - self.day
        return accumulate_popularity(
            counts, self.target, age_days, half_life_days, self.first_visit
        )

    def to_csr(self, pair_values: Floats | Ints, target_count: int) -> csr_array:
        """Return the [pairs] `pair_values` as a [players, target_count] matrix."""
        return build_csr(pair_values, self.target, self.offsets, target_count)
