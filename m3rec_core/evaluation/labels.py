"""The label that all models predict and all backtests measure.

At a cutoff day, the label of a known player is the basket of their next active day in the task,
if that day is within the label window. Any other player has no label, and is not a negative.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from m3rec_core.data.arrays import Ints, mark_changes
from m3rec_core.data.baskets import Baskets
from m3rec_core.data.time_series import Sequences

LABEL_WINDOW_DAYS = 50
"""The maximum distance from a cutoff day to its label, as in Bertens et al. (2018)."""


@dataclass(frozen=True)
class NextDayLabels:
    """The labels of a batch of players at every cutoff day."""

    baskets: Baskets  # from `Baskets.from_days`
    first_day: Ints  # [players]: the day from which each player is known
    window_days: int = LABEL_WINDOW_DAYS

    @cached_property
    def cutoff_counts(self) -> Ints:
        """[baskets]: a basket is the label at this many cutoff days, directly before its day."""
        row = self.baskets.row
        day = self.baskets.day
        earliest_cutoff_day = np.where(mark_changes(row), self.first_day[row], np.roll(day, 1))
        return np.minimum(day - earliest_cutoff_day, self.window_days)

    def find_baskets(self, cutoff_day: int) -> Ints:
        """Return the indices of the baskets that are labels at `cutoff_day`, ordered by day."""
        # With any other dtype, searchsorted would convert all of `_sorted_days`.
        bounds = np.array([cutoff_day, cutoff_day + self.window_days], self._sorted_days.dtype)
        start, end = np.searchsorted(self._sorted_days, bounds, side="right")
        in_window = self.baskets.day_order[start:end]
        return in_window[self.baskets.day[in_window] - cutoff_day <= self.cutoff_counts[in_window]]

    def select_actions(self, cutoff_day: int) -> Sequences:
        """Return each player's label at `cutoff_day`. A player without one has an empty row."""
        return self.baskets.select_actions(self.find_baskets(cutoff_day))

    @cached_property
    def _sorted_days(self) -> Ints:
        return self.baskets.day[self.baskets.day_order]
