"""Dated entries of a batch of players, as ragged arrays. Days count from 1970-01-01."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Bools, Floats, Ints, build_csr, compute_offsets, expand_ranges
from m3rec_core.data.interactions import InteractionSummary


@dataclass(frozen=True)
class RaggedTimeSeries:
    """Player i has the entries `offsets[i]:offsets[i + 1]` of every other field, oldest first."""

    offsets: Ints  # [players + 1]
    day: Ints  # [entries]

    @classmethod
    def create_empty(cls, player_count: int) -> Self:
        """Return `player_count` rows without entries."""
        columns = (np.zeros(0, np.int32) for _ in cls.get_column_names())
        return cls(np.zeros(player_count + 1, np.int64), *columns)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all `parts`, in order."""
        offsets = compute_offsets(np.concatenate([part.lengths for part in parts]))
        columns = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in cls.get_column_names()
        )
        return cls(offsets, *columns)

    @classmethod
    def get_column_names(cls) -> list[str]:
        """Return the names of the per-entry fields, which are also their names in Arrow."""
        return [field.name for field in fields(cls)[1:]]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        """[players]: the number of entries."""
        return np.diff(self.offsets)

    @cached_property
    def row(self) -> Ints:
        """[entries]: the player's index in the batch."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def filter_entries(self, mask: Bools) -> Self:
        """Return the same players with the entries where the [entries] `mask` is true."""
        indices = np.flatnonzero(mask)
        return self._take_entries(np.searchsorted(indices, self.offsets), indices)

    def select_until(self, cutoff_day: int) -> Self:
        """Return the entries on or before `cutoff_day`."""
        return self.filter_entries(self.day <= cutoff_day)

    def select_window(self, cutoff_day: int, window_days: int) -> Self:
        """Return the entries of the `window_days` days after `cutoff_day`."""
        return self.filter_entries((self.day > cutoff_day) & (self.day <= cutoff_day + window_days))

    def select_last(self, count: int) -> Self:
        """Return each player's newest `count` entries."""
        lengths = np.minimum(self.lengths, count)
        indices = expand_ranges(self.offsets[1:] - lengths, lengths)
        return self._take_entries(compute_offsets(lengths), indices)

    def take_rows(self, rows: Ints) -> Self:
        """Return the players at the indices `rows`, in that order."""
        lengths = self.lengths[rows]
        indices = expand_ranges(self.offsets[rows], lengths)
        return self._take_entries(compute_offsets(lengths), indices)

    def _take_entries(self, offsets: Ints, indices: Ints) -> Self:
        columns = (getattr(self, name)[indices] for name in self.get_column_names())
        return type(self)(offsets, *columns)


@dataclass(frozen=True)
class Sequences(RaggedTimeSeries):
    """One task's actions, ordered by time and then by a hash of player, time and target."""

    target: Ints  # [entries]: an index into the task's vocabulary
    time: Ints  # [entries]: microseconds since 1970

    @cached_property
    def pairs(self) -> InteractionSummary:
        """The same actions, grouped by player and target."""
        return InteractionSummary.from_actions(self.offsets, self.target, self.day)

    def to_csr(self, target_count: int) -> csr_array:
        """Return the [players, target_count] matrix of action counts."""
        matrix = build_csr(
            np.ones(len(self.day), np.float32), self.target, self.offsets, target_count
        )
        matrix.sum_duplicates()
        return matrix


@dataclass(frozen=True)
class DailySeries(RaggedTimeSeries):
    """Daily series, with an entry for each day and series that has a value."""

    series: Ints  # [entries]: an index in the `SeriesSchema`
    value: Floats  # [entries]


@dataclass(frozen=True)
class GroupAssignments(RaggedTimeSeries):
    """Each player's group at each cutoff day."""

    group: Ints  # [entries]
