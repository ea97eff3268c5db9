"""Signals from the targets that the player has interacted with."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.data.decay import compute_decay
from m3rec_core.data.interactions import InteractionSummary
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter, SparseScores
from m3rec_core.signals.signal import Reading, Scope, Signal
from m3rec_core.signals.weighting import build_visit_matrix, count_recent_visits
from m3rec_core.sparse import encode_one_hot, normalize_rows

TIE_BREAK_WEIGHT = 0.01
"""The largest relative increase that a target's popularity adds to its `history` score."""


class HistorySignal(Signal):
    """The player's own visits to a target, in this task and in its sibling tasks."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.popularity = np.zeros(scope.size, np.float32)

    def observe(self, players: Players) -> None:
        pairs = players.tasks[self.scope.task].pairs
        pairs.accumulate_popularity(self.popularity, players.cutoff_day, half_life_days=12)

    def fit(self, sample: Players) -> None:
        self.popularity /= self.popularity.max(initial=1e-30)

    def read(self, players: Players) -> Iterator[Reading]:
        if self.scope.task_config.repeats:
            pairs = players.tasks[self.scope.task].pairs
            yield from self._read_decayed_visits(pairs)
            yield from self._read_visit_statistics(pairs)
        for task in self.scope.sibling_tasks:
            yield from self._read_sibling_task(task, players.tasks[task].pairs)

    def _read_decayed_visits(self, pairs: InteractionSummary) -> Iterator[Reading]:
        cutoff_day = self.scope.cutoff_day
        # Targets that were always visited together would tie, so popularity orders them.
        tie_break = 1 + TIE_BREAK_WEIGHT * self.popularity[pairs.target]
        visits = pairs.compute_decayed_visits(cutoff_day, half_life_days=90)
        yield self._build_reading("history", pairs, visits * tie_break, proposes=60)
        for half_life_days in (3, 20):
            visits = pairs.compute_decayed_visits(cutoff_day, half_life_days)
            yield self._build_reading(f"decayed_visits_{half_life_days}d", pairs, visits)
        active_days = pairs.active_days[pairs.row]
        for half_life, proposes in ((2, 15), (8, 0)):  # half-lives in active days
            visits = count_recent_visits(pairs, half_life)
            # The geometric series for a visit on every active day.
            max_visits = (1 - compute_decay(active_days, half_life)) / (1 - 0.5 ** (1 / half_life))
            name = f"visit_rate_{half_life}_active_days"
            yield self._build_reading(name, pairs, visits / (max_visits + 0.5), proposes)

    def _read_visit_statistics(self, pairs: InteractionSummary) -> Iterator[Reading]:
        days_since_first = self.scope.cutoff_day + 1 - pairs.day[pairs.first_visit]
        days_since_last = self.scope.cutoff_day + 1 - pairs.day[pairs.last_visit]
        active_days_since_first = pairs.active_days_ago[pairs.first_visit]
        active_days_since_last = pairs.active_days_ago[pairs.last_visit]
        mean_gap_days = (days_since_first - days_since_last + 1) / np.maximum(pairs.visits - 1, 1)
        features = {
            "visit_count": pairs.visits,
            "events_per_visit": pairs.event_counts / pairs.visits,
            "visit_rate": pairs.visits / (pairs.active_days[pairs.row] + 1),
            "visit_rate_since_first_visit": pairs.visits / (active_days_since_first + 2),
            "recency": 1 / days_since_last,
            "recency_in_active_days": 1 / (1 + active_days_since_last),
            "current_to_mean_gap": np.where(pairs.visits > 1, days_since_last / mean_gap_days, 0),
        }
        for name, pair_values in features.items():
            yield self._build_reading(name, pairs, pair_values)

    def _read_sibling_task(self, task: str, pairs: InteractionSummary) -> Iterator[Reading]:
        visits = pairs.compute_decayed_visits(self.scope.cutoff_day, half_life_days=30)
        yield self._build_reading(f"history[{task}]", pairs, visits, proposes=15)
        days_since_last = self.scope.cutoff_day + 1 - pairs.day[pairs.last_visit]
        yield self._build_reading(f"recency[{task}]", pairs, 1 / days_since_last)

    def _build_reading(
        self, name: str, pairs: InteractionSummary, pair_values: Floats | Ints, proposes: int = 0
    ) -> Reading:
        scores = SparseScores(pairs.to_csr(pair_values, self.scope.size))
        return Reading(name, scores, reason="history", proposes=proposes)


class CategoryAffinitySignal(Signal):
    """The share of the player's decayed visits that are in the item's category."""

    def read(self, players: Players) -> Iterator[Reading]:
        scope = self.scope
        category = scope.catalog.category
        category_count = int(category.max(initial=-1)) + 1
        if category_count < 2:
            return
        pairs = players.tasks[scope.task].pairs
        visits = build_visit_matrix(pairs, scope.size, scope.cutoff_day, half_life_days=60)
        affinity = normalize_rows(visits @ encode_one_hot(category, category_count), prior=1)
        yield Reading("category_affinity", _CategoryScores(affinity, category), reason="similar")


@dataclass(frozen=True)
class _CategoryScores:
    """Gives each target its category's score. It has no top targets, because they would tie."""

    values: csr_array  # [rows, categories]
    category: Ints  # [targets]

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        return np.full((len(candidate_filter), k), -1, np.int32)

    def gather_scores(self, targets: Ints) -> Floats:
        categories = np.where(targets >= 0, self.category[targets], -1)
        return SparseScores(self.values).gather_scores(categories)
