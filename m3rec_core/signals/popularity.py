"""The popularity of each target among all players."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.data.decay import compute_decay
from m3rec_core.data.interactions import InteractionSummary
from m3rec_core.players import Players
from m3rec_core.scores import RowScores, SharedScores
from m3rec_core.signals.signal import Reading, Scope, Signal

HALF_LIVES_DAYS = (1, 4, 12, 40, 150)
TREND_HALF_LIVES_DAYS = ((4, 12), (12, 40), (40, 150))
"""A trend is the ratio of a target's shares at a shorter and a longer half-life."""
INTERMEDIATE_COUNTS = ("visits_12d", "repeats", "repeat_opportunities")
"""The counts that enter other readings, and have no `popularity_*` reading of their own."""
REPEAT_RATE_PRIOR_WEIGHT = 10
"""The weight of the task's mean repeat rate in each target's rate, in repeat opportunities."""
MAX_IDLE_DAYS = 1e4


class PopularitySignal(Signal):
    """Counts per target, as shares of their total so that they are comparable across cutoff days.

    After `fit`, `recent_scores` holds the `popular` model's scores, and `newcomer_scores` holds
    the popularity among players on their first active day.
    """

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.counts = defaultdict[str, Floats](partial(np.zeros, scope.size))
        self.last_visit_day = np.full(scope.size, -np.inf)

    def observe(self, players: Players) -> None:
        cutoff_day = self.scope.cutoff_day
        pairs = players.tasks[self.scope.task].pairs
        for half_life_days in HALF_LIVES_DAYS:
            counts = self.counts[f"visits_{half_life_days}d"]
            pairs.accumulate_popularity(counts, cutoff_day, half_life_days)
        for name, weights in _compute_pair_weights(pairs, cutoff_day).items():
            np.add.at(self.counts[name], pairs.target, weights.astype(float))
        for task in self.scope.sibling_tasks:
            counts = self.counts[f"visits[{task}]"]
            players.tasks[task].pairs.accumulate_popularity(counts, cutoff_day, half_life_days=7)
        np.maximum.at(self.last_visit_day, pairs.target, pairs.day[pairs.last_visit].astype(float))

    def fit(self, sample: Players) -> None:
        shares = {
            name: counts / max(float(counts.sum()), 1e-30) for name, counts in self.counts.items()
        }
        # The all-time player counts order the targets that have no recent visits.
        self.recent_scores = SharedScores(shares["visits_12d"] + 1e-6 * shares["players"])
        newcomer_counts = self.counts["newcomers"]
        self.newcomer_scores = SharedScores(newcomer_counts + 10 * self.recent_scores.values)
        self.log_popularity = np.log(shares["visits_40d"] + 1e-7)
        self.target_features = {
            name: SharedScores(values.astype(np.float32))
            for name, values in self._compute_target_features(shares).items()
        }
        self.counts.clear()  # The fitted signal is sent to every executor, which needs no counts.

    def read(self, players: Players) -> Iterator[Reading]:
        yield Reading("popular", self.recent_scores, reason="popular", proposes=40)
        for name, scores in self.target_features.items():
            proposes = 15 if name == "popularity_visits_1d" else 0
            yield Reading(name, scores, reason="popular", proposes=proposes)
        pairs = players.tasks[self.scope.task].pairs
        mean_log_popularity = pairs.average_by_player(self.log_popularity[pairs.target])
        yield Reading("player_mean_log_popularity", RowScores(mean_log_popularity))

    def _compute_target_features(self, shares: dict[str, Floats]) -> dict[str, Floats]:
        """Return [targets] features by name. `shares` holds each of `counts` over its sum."""
        features = {
            f"popularity_{name}": values
            for name, values in shares.items()
            if name not in INTERMEDIATE_COUNTS
        }
        for short_days, long_days in TREND_HALF_LIVES_DAYS:
            prior = 2 / max(float(self.counts[f"visits_{short_days}d"].sum()), 1)
            short_term = shares[f"visits_{short_days}d"] + prior
            long_term = shares[f"visits_{long_days}d"] + prior
            features[f"trend_{short_days}d_to_{long_days}d"] = short_term / long_term
        features["target_repeat_rate"] = self._compute_repeat_rates()
        idle_days = self.scope.cutoff_day - self.last_visit_day
        features["target_idle_days"] = np.minimum(idle_days, MAX_IDLE_DAYS)
        return features

    def _compute_repeat_rates(self) -> Floats:
        """Return the [targets] repeats per opportunity, smoothed toward the task's mean."""
        repeats = self.counts["repeats"]
        opportunities = self.counts["repeat_opportunities"]
        mean_rate = repeats.sum() / max(float(opportunities.sum()), 1)
        prior_repeats = REPEAT_RATE_PRIOR_WEIGHT * mean_rate
        return (repeats + prior_repeats) / (opportunities + REPEAT_RATE_PRIOR_WEIGHT)


def _compute_pair_weights(pairs: InteractionSummary, cutoff_day: int) -> dict[str, Floats | Ints]:
    """Return, by count name, the [pairs] amounts that each pair adds to its target's count."""
    days_since_first = cutoff_day - pairs.day[pairs.first_visit]
    active_days_since_first = pairs.active_days_ago[pairs.first_visit]
    is_on_first_active_day = active_days_since_first == pairs.active_days[pairs.row] - 1
    recency_weights = compute_decay(cutoff_day - pairs.day[pairs.last_visit], half_life=120)
    return {
        "first_visits_10d": compute_decay(days_since_first, half_life=10),
        "first_visits_60d": compute_decay(days_since_first, half_life=60),
        "newcomers": compute_decay(days_since_first, half_life=30) * is_on_first_active_day,
        "players": np.ones(len(pairs.target)),
        "repeats": (pairs.visits - 1) * recency_weights,
        # Each active day after the first visit is an opportunity to repeat it.
        "repeat_opportunities": active_days_since_first * recency_weights,
    }
