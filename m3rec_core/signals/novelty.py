"""Features from a target's release day and price."""

from collections.abc import Iterator

import numpy as np

from m3rec_core.players import Players
from m3rec_core.scores import RowScores, SharedScores
from m3rec_core.signals.signal import Reading, Signal


class NoveltySignal(Signal):
    """A target's age and price, and their means over the targets in the player's history."""

    def fit(self, sample: Players) -> None:
        scope = self.scope
        self.age_scores = SharedScores(scope.age_days)
        remaining_new_days = np.where(scope.is_new, scope.new_days - scope.age_days, np.nan)
        self.newness_scores = SharedScores(remaining_new_days)

    def read(self, players: Players) -> Iterator[Reading]:
        yield Reading("newness", self.newness_scores, reason="new", proposes=10)
        yield Reading("age_days", self.age_scores, reason="new")
        catalog = self.scope.catalog
        pairs = players.tasks[self.scope.task].pairs
        age_at_first_visit = pairs.day[pairs.first_visit] - catalog.release_day[pairs.target]
        log_age = np.log1p(np.nan_to_num(age_at_first_visit).clip(0))
        yield Reading("player_mean_log_age", RowScores(pairs.average_by_player(log_age)))
        if not np.isnan(catalog.price).all():
            log_price = np.log1p(catalog.price.clip(0))
            yield Reading("log_price", SharedScores(log_price))
            mean_log_price = pairs.average_by_player(np.nan_to_num(log_price[pairs.target]))
            yield Reading("player_mean_log_price", RowScores(mean_log_price))
