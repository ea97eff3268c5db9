"""Baskets: the targets of one player that share a day or a timestamp."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints, build_csr, expand_ranges, mark_changes
from m3rec_core.data.indexing import factorize_values
from m3rec_core.data.time_series import Sequences


@dataclass(frozen=True)
class Baskets:
    """A batch of players' baskets, ordered by player and then oldest first."""

    actions: Sequences
    action_index: Ints  # [entries]: the actions that the baskets contain
    offsets: Ints  # [baskets + 1], into entries

    @classmethod
    def from_days(cls, actions: Sequences, repeats: bool = True) -> Baskets:
        """Build a basket of the distinct targets of each player's active day in `actions`.

        With `repeats=False`, only a player's first action with each target is included.
        """
        day_index = np.cumsum(mark_changes(actions.row, actions.day))
        keys, codes = factorize_values(
            (day_index if repeats else actions.row) << 32 | actions.target
        )
        first_action = np.full(len(keys), len(codes))
        np.minimum.at(first_action, codes, np.arange(len(codes)))
        return cls._group_actions(actions, first_action, actions.day)

    @classmethod
    def from_timestamps(cls, actions: Sequences) -> Baskets:
        """Build a basket for each player and timestamp in `actions`. Most hold one action."""
        return cls._group_actions(actions, np.arange(len(actions.day)), actions.time)

    @classmethod
    def _group_actions(cls, actions: Sequences, action_index: Ints, key: Ints) -> Baskets:
        starts = np.flatnonzero(mark_changes(actions.row[action_index], key[action_index]))
        return cls(actions, action_index, np.append(starts, len(action_index)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def row(self) -> Ints:
        """[baskets]: the player's index in the batch."""
        return self.actions.row[self._first_action]

    @cached_property
    def day(self) -> Ints:
        """[baskets]: the day."""
        return self.actions.day[self._first_action]

    @cached_property
    def day_order(self) -> Ints:
        """[baskets]: the basket indices, stably sorted by day."""
        return np.argsort(self.day, kind="stable")

    @cached_property
    def history_length(self) -> Ints:
        """[baskets]: the number of the player's actions that precede the basket."""
        return self._first_action - self.actions.offsets[self.row]

    @cached_property
    def player_offsets(self) -> Ints:
        """[players + 1]: the boundaries of each player's baskets."""
        return np.searchsorted(self.row, np.arange(len(self.actions) + 1))

    @cached_property
    def baskets_ago(self) -> Ints:
        """[baskets]: the number of the player's later baskets."""
        return self.player_offsets[self.row + 1] - np.arange(len(self)) - 1

    @cached_property
    def visit_basket(self) -> Ints:
        """[visits]: the basket of each visit in `actions.pairs`. Requires `from_days(actions)`."""
        pairs = self.actions.pairs
        return self.player_offsets[pairs.row + 1].repeat(pairs.visits) - 1 - pairs.active_days_ago

    def sum_by_player(self, basket_values: Floats) -> Floats:
        """Return the [players] sums of the [baskets] `basket_values`."""
        return np.bincount(self.row, basket_values, len(self.actions)).astype(float)

    def gather_targets(self, indices: Ints, max_size: int) -> tuple[Ints, Ints]:
        """Return the concatenated targets of the baskets at `indices`, and each basket's count.

        A basket gives at most its first `max_size` targets.
        """
        starts = self.offsets[indices]
        sizes = np.minimum(self.offsets[indices + 1] - starts, max_size)
        return self.actions.target[self.action_index[expand_ranges(starts, sizes)]], sizes

    def select_actions(self, indices: Ints) -> Sequences:
        """Return all players, each with only the actions of the baskets at `indices`."""
        starts = self.offsets[indices]
        mask = np.zeros(len(self.actions.day), bool)
        mask[self.action_index[expand_ranges(starts, self.offsets[indices + 1] - starts)]] = True
        return self.actions.filter_entries(mask)

    def to_csr(self, target_count: int) -> csr_array:
        """Return the [baskets, target_count] matrix with a 1 for each basket's targets."""
        targets = self.actions.target[self.action_index]
        matrix = build_csr(np.ones(len(targets)), targets, self.offsets, target_count)
        matrix.sort_indices()
        return matrix

    @cached_property
    def _first_action(self) -> Ints:
        return self.action_index[self.offsets[:-1]]
