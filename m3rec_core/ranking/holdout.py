"""Players' labels after a cutoff day, for ranker training and for the backtest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Ints
from m3rec_core.data.baskets import Baskets
from m3rec_core.data.time_series import Sequences
from m3rec_core.evaluation.labels import LABEL_WINDOW_DAYS, NextDayLabels
from m3rec_core.players import Players
from m3rec_core.ranking.rules import RuleEngine


@dataclass(frozen=True)
class HoldoutLabels:
    """The players that have a label at a cutoff day, with those labels."""

    players: Players  # without any event after the cutoff day
    label_actions: Sequences  # the basket of each player's next active day; no row is empty

    @classmethod
    def from_players(
        cls, at_cutoff: Players, at_run_date: Players, rules: RuleEngine, max_players: int
    ) -> HoldoutLabels:
        """Return the first `max_players` players that have a label in the task of `rules`.

        `at_cutoff` and `at_run_date` are the same rows, with their events up to the cutoff day and
        up to the run date. An action whose target `rules` exclude for that player is not a label,
        such as a repeated target in a task without repeats.
        """
        scope = rules.scope
        actions = at_run_date.tasks[scope.task].select_window(scope.cutoff_day, LABEL_WINDOW_DAYS)
        known_indices = np.flatnonzero(actions.target < scope.size)
        is_excluded = np.zeros(len(actions.day), bool)
        if len(known_indices):
            exclusions = rules.build_exclusion_matrix(at_cutoff)
            known_pairs = actions.row[known_indices], actions.target[known_indices]
            is_excluded[known_indices] = exclusions[known_pairs] > 0
        baskets = Baskets.from_days(actions.filter_entries(~is_excluded))
        labels = NextDayLabels(baskets, at_run_date.first_day).select_actions(scope.cutoff_day)
        rows = np.flatnonzero(labels.lengths)[:max_players]
        return cls(at_cutoff.take_rows(rows), labels.take_rows(rows))

    @classmethod
    def concat(cls, batches: Sequence[HoldoutLabels]) -> HoldoutLabels:
        """Return the players of all `batches`, in order."""
        players = Players.concat([batch.players for batch in batches])
        return cls(players, Sequences.concat([batch.label_actions for batch in batches]))

    def __len__(self) -> int:
        return len(self.players)

    def to_csr(self, target_count: int) -> csr_array:
        """Return the [players, targets] matrix with a 1 for each label.

        It has more than `target_count` columns if a label first appeared after the cutoff day.
        """
        return self.label_actions.to_csr(
            max(target_count, int(self.label_actions.target.max(initial=0)) + 1)
        )

    def take_rows(self, rows: Ints) -> HoldoutLabels:
        """Return the players at the indices `rows`, in that order."""
        return HoldoutLabels(self.players.take_rows(rows), self.label_actions.take_rows(rows))
