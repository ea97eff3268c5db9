"""Evaluate purchase probabilities: the paper's metrics (section IV), Brier score, calibration."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.data.baskets import Baskets
from m3rec_core.data.time_series import Sequences
from m3rec_core.evaluation.labels import LABEL_WINDOW_DAYS, NextDayLabels
from m3rec_core.evaluation.metrics import Hits
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter, SparseScores

LIST_LENGTHS = (1, 2, 3)
CALIBRATION_BIN_EDGES = np.array(
    [0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
)


@dataclass(frozen=True)
class CalibrationCurve:
    """Every field is [bins], for the probability bins that contain a (player, item) pair."""

    lower_edges: Floats
    upper_edges: Floats
    pair_counts: Ints
    mean_probabilities: Floats
    observed_rates: Floats


@dataclass(frozen=True)
class PurchaseHoldout:
    """The players who have a label at a cutoff day, and their purchases after it."""

    players: Players  # with their history up to the cutoff day
    window_purchases: Sequences  # all purchases in the label window
    labels: csr_array  # [players, items]: 1 for each item bought on the next purchase day

    @classmethod
    def from_players(
        cls,
        players: Players,
        task: str,
        cutoff_day: int,
        item_count: int,
        max_players: int,
        window_days: int = LABEL_WINDOW_DAYS,
    ) -> PurchaseHoldout:
        """Select the players who are known at `cutoff_day` and make a purchase in the window.

        Args:
            players: The players to select from, with their history through the window.
            task: The purchase task.
            cutoff_day: The last day that a model may read.
            item_count: The size of the item vocabulary.
            max_players: The first this many labeled players are selected.
            window_days: The length of the label window, which starts after `cutoff_day`.
        """
        purchases = players.tasks[task].select_window(cutoff_day, window_days)
        labels = NextDayLabels(Baskets.from_days(purchases), players.first_day, window_days)
        next_day_purchases = labels.select_actions(cutoff_day)
        rows = np.flatnonzero(next_day_purchases.lengths)[:max_players]
        return cls(
            players=players.take_rows(rows).select_until(cutoff_day),
            window_purchases=purchases.take_rows(rows),
            labels=next_day_purchases.take_rows(rows).to_csr(item_count),
        )

    @property
    def item_count(self) -> int:
        """The size of the item vocabulary."""
        return self.labels.shape[1]

    def compute_hit_rates(
        self, probabilities: csr_array, excluded: csr_array
    ) -> dict[tuple[str, int], Floats]:
        """Return the [players] hit indicators for each of the paper's metrics and `LIST_LENGTHS`.

        A player's list is their top items in `probabilities` that have no entry in `excluded`.
        Both matrices are [players, items].
        """
        orders = Baskets.from_timestamps(self.window_purchases)
        first_orders = orders.select_actions(np.flatnonzero(orders.history_length == 0))
        relevant_by_metric = {
            "isOnNextPurchaseDate": self.labels,
            "isNextPurchase": first_orders.to_csr(self.item_count),
            "isWithinWindow": self.window_purchases.to_csr(self.item_count),
        }
        candidate_filter = CandidateFilter.from_exclusions(excluded)
        lists = SparseScores(probabilities).select_top_k(max(LIST_LENGTHS), candidate_filter)
        hit_rates = {}
        for metric, relevant in relevant_by_metric.items():
            hits = Hits.from_lists(lists, relevant)
            for k in LIST_LENGTHS:
                hit_rates[metric, k] = hits.compute_hit_rate(k)
        return hit_rates

    def compute_brier_scores(self, probabilities: csr_array) -> Floats:
        """Return the [players] squared errors of `probabilities`, summed over all items.

        An item without an entry in the [players, items] `probabilities` has probability 0.
        """
        return (probabilities.astype(float) - self.labels).power(2).sum(axis=1)

    def compute_calibration(self, probabilities: csr_array) -> CalibrationCurve:
        """Bin the entries of the [players, items] `probabilities`, and compare them with labels."""
        edges = CALIBRATION_BIN_EDGES
        values = probabilities.data
        pair_counts, _ = np.histogram(values, edges)
        probability_sums, _ = np.histogram(values, edges, weights=values.astype(float))
        purchase_counts, _ = np.histogram(probabilities.multiply(self.labels).data, edges)
        bins = np.flatnonzero(pair_counts)
        return CalibrationCurve(
            lower_edges=edges[bins],
            upper_edges=edges[bins + 1],
            pair_counts=pair_counts[bins],
            mean_probabilities=probability_sums[bins] / pair_counts[bins],
            observed_rates=purchase_counts[bins] / pair_counts[bins],
        )
