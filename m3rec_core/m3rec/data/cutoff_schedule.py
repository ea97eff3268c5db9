"""The cutoff days at which training examples are built."""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Ints
from m3rec_core.evaluation.labels import LABEL_WINDOW_DAYS
from m3rec_core.players import Players

MAX_CUTOFF_COUNT = 64
SPACING_EXPONENT = 1.5
LABEL_WINDOWS_PER_HISTORY = 12


@dataclass(frozen=True)
class CutoffSchedule:
    """The cutoff days of a dataset, and the label window that follows each."""

    days: Ints  # ascending; the last is the model's own cutoff day
    label_window_days: int
    """A player whose next active day is later than this after a cutoff day is not an example."""

    @classmethod
    def from_players(cls, players: Players) -> CutoffSchedule:
        """Spread cutoff days over the history of `players`, more densely toward its end."""
        cutoff_day = players.cutoff_day
        history_days = cutoff_day - int(players.first_day.min(initial=cutoff_day))
        age_days = np.ceil(history_days * np.linspace(0, 1, MAX_CUTOFF_COUNT) ** SPACING_EXPONENT)
        label_window_days = max(history_days // LABEL_WINDOWS_PER_HISTORY, 1)
        return cls(
            days=np.unique(cutoff_day - age_days.astype(int)),
            label_window_days=min(label_window_days, LABEL_WINDOW_DAYS),
        )
