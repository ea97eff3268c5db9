"""Features that describe how active a player is."""

from collections.abc import Iterator

import numpy as np

from m3rec_core.data.arrays import Floats
from m3rec_core.data.decay import compute_decay
from m3rec_core.players import Players
from m3rec_core.scores import RowScores
from m3rec_core.signals.signal import Reading, Signal

SHORT_TERM_ACTIVITY = "short_term_activity"
"""The name prefix of the features that `ContactsSignal` proposes candidates from."""
ACTIVITY_HALF_LIFE_DAYS = {"medium_term_activity": 14, SHORT_TERM_ACTIVITY: 1.5}


def compute_player_activity(players: Players) -> dict[str, Floats]:
    """Return [players] features by name: tenure, and the idle days and volume in each task."""
    features = {"tenure_days": (players.cutoff_day - players.first_day).astype(float)}
    for task, sequences in players.tasks.items():
        last_action = sequences.select_last(1)
        idle_days = np.full(len(players), np.nan)
        idle_days[last_action.row] = players.cutoff_day - last_action.day
        features[f"idle_days[{task}]"] = idle_days
        features[f"action_count[{task}]"] = sequences.lengths.astype(float)
        age_days = players.cutoff_day - sequences.day
        for name, half_life_days in ACTIVITY_HALF_LIFE_DAYS.items():
            weights = compute_decay(age_days, half_life_days)
            features[f"{name}[{task}]"] = np.bincount(sequences.row, weights, len(players))
    return features


class ActivitySignal(Signal):
    """Describes the player to the ranker. It proposes no candidates."""

    def read(self, players: Players) -> Iterator[Reading]:
        pairs = players.tasks[self.scope.task].pairs
        target_counts = np.diff(pairs.offsets)
        visit_counts = np.bincount(pairs.row, pairs.visits, len(players))
        repeat_share = 1 - target_counts / np.maximum(visit_counts, 1)
        features = compute_player_activity(players) | {
            "active_days": pairs.active_days,
            "targets_per_active_day": visit_counts / np.maximum(pairs.active_days, 1),
            "repeat_share": np.where(pairs.active_days > 1, repeat_share, np.nan),
        }
        for name, values in features.items():
            yield Reading(name, RowScores(values))
