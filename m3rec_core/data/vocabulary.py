"""The mapping between the ids of one target type and the indices that models use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from m3rec_core.data.arrays import Ints


@dataclass(frozen=True)
class Vocabulary:
    """Targets ordered by first day, so that the vocabulary of an earlier day is a prefix."""

    ids: pa.Array  # [targets]
    first_day: Ints  # [targets]

    def __len__(self) -> int:
        return len(self.ids)

    def select_until(self, cutoff_day: int) -> Vocabulary:
        """Return the targets that are known on `cutoff_day`."""
        size = int(np.searchsorted(self.first_day, cutoff_day, side="right"))
        return Vocabulary(self.ids[:size], self.first_day[:size])

    def find_indices(self, ids: pa.Array | Sequence[str]) -> Ints:
        """Return the index of each of `ids`, or -1 for an unknown id."""
        return pc.index_in(pa.array(ids, pa.string()), self.ids).fill_null(-1).to_numpy()
