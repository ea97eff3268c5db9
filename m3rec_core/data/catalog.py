"""The attributes of the targets of one type."""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Catalog:
    """Every field is [targets], in vocabulary order. A missing index is -1, a missing value NaN."""

    is_listed: Bools  # present in the game's catalog file
    category: Ints
    creator: Ints  # an index into the player vocabulary
    price: Floats
    release_day: Floats  # `available_from`, or else the first day in the logs
    available_from: Floats
    available_until: Floats

    @classmethod
    def from_release_days(cls, release_day: Floats) -> Catalog:
        """Return a catalog in which only the [targets] `release_day` is known."""
        missing_indices = np.full(len(release_day), -1)
        missing_values = np.full(len(release_day), np.nan)
        return cls(
            is_listed=np.zeros(len(release_day), bool),
            category=missing_indices,
            creator=missing_indices,
            price=missing_values,
            release_day=release_day,
            available_from=missing_values,
            available_until=missing_values,
        )

    def __len__(self) -> int:
        return len(self.is_listed)

    def is_available_on(self, day: int) -> Bools:
        """Return a [targets] mask for `day`. A missing bound does not restrict availability."""
        return ~((day < self.available_from) | (day > self.available_until))
