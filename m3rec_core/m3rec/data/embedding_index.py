"""The mapping from targets to the rows of an embedding table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from m3rec_core.data.arrays import Ints, select_largest
from m3rec_core.data.decay import accumulate_popularity
from m3rec_core.data.time_series import Sequences

OOV_INDEX = 0
"""The out-of-vocabulary row, which all targets without their own embedding share."""
MAX_EMBEDDED_TARGETS = 2**17
SELECTION_HALF_LIFE_DAYS = 100


@dataclass(frozen=True)
class EmbeddingIndex:
    """The rows of one embedding table: row i + 1 is the embedding of `targets[i]`."""

    targets: Ints  # [table rows - 1]

    @classmethod
    def from_sequences(cls, sequences: list[Sequences], cutoff_day: int) -> EmbeddingIndex:
        """Index the targets of `sequences`, at most the `MAX_EMBEDDED_TARGETS` most popular.

        Popularity is the action count, decayed to `cutoff_day`.
        """
        targets = np.concatenate([actions.target for actions in sequences])
        age_days = cutoff_day - np.concatenate([actions.day for actions in sequences])
        counts = np.zeros(targets.max(initial=0) + 1)
        accumulate_popularity(counts, targets, age_days, SELECTION_HALF_LIFE_DAYS, dtype=np.float64)
        return cls(np.sort(select_largest(counts, MAX_EMBEDDED_TARGETS)))

    def __len__(self) -> int:
        return len(self.targets) + 1

    def find_rows(self, targets: Ints) -> Ints:
        """Return the table row of each of `targets`; `OOV_INDEX` if unknown or padding (-1)."""
        return self._row_lookup.take(targets + 1, mode="clip").astype(np.int64)

    @cached_property
    def _row_lookup(self) -> Ints:
        """The row of target t, at t + 1. Clipping maps all larger targets to the last entry."""
        rows = np.full(self.targets.max(initial=0) + 3, OOV_INDEX, np.int32)
        rows[self.targets + 1] = np.arange(1, len(self))
        rows[0] = OOV_INDEX  # `targets` holds -1 for a target that left the vocabulary
        return rows
