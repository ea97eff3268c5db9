"""Merge the trees of several minibatches, whose items and features may differ, into one forest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from m3rec_core.data.arrays import Floats, Ints, find_positions
from m3rec_core.data.decay import compute_decay
from m3rec_core.features.vectors import FeatureSchema
from m3rec_core.players import Players
from m3rec_core.purchases.trees import ExtraTrees

WEIGHT_HALF_LIFE_DAYS = 60
"""The half-life of an ensemble's weight, by the age of its training cutoff day."""


@dataclass(frozen=True)
class Forest:
    """A `PurchaseEstimator` that is the weighted mean of `ensembles`. With none, it predicts 0."""

    ensembles: tuple[ExtraTrees, ...]  # one per minibatch

    @cached_property
    def features(self) -> FeatureSchema:
        """The union of the ensembles' features."""
        return FeatureSchema.from_union([trees.schema.features for trees in self.ensembles])

    @cached_property
    def weights(self) -> Floats:
        """[ensembles]: weights that sum to 1."""
        cutoff_days = np.array([trees.schema.training_cutoff_day for trees in self.ensembles])
        age_days = cutoff_days.max(initial=0) - cutoff_days
        weights = compute_decay(age_days, WEIGHT_HALF_LIFE_DAYS, np.float64)
        return (weights / weights.sum()).astype(np.float32)

    def select_until(self, cutoff_day: int) -> Forest:
        """Return the forest of the ensembles that were trained on no day after `cutoff_day`."""
        ensembles = [
            trees for trees in self.ensembles if trees.schema.training_cutoff_day <= cutoff_day
        ]
        return Forest(tuple(ensembles))

    def compute_importances(self) -> Floats:
        """Return each feature's share of the splits' variance reduction, as [features]."""
        importances = np.zeros(self.features.feature_count)
        for trees, weight in zip(self.ensembles, self.weights, strict=True):
            columns = self.features.find_columns(trees.schema.features)
            importances[columns] += weight * trees.importances
        return importances / (importances.sum() or 1)

    def predict(self, players: Players, items: Ints) -> tuple[Floats, Floats]:
        """Return the [players, items] probabilities of `items`, and their [items] base rates.

        An ensemble that lacks an item contributes 0 to both.
        """
        feature_values = np.ascontiguousarray(
            self.features.compute_player_vectors(players.daily, players.cutoff_day).T
        )
        # One extra column receives the outputs that are not in `items`, and is then dropped.
        column_count = len(items) + 1
        residual_sums = np.zeros((len(players), column_count), np.float32)
        base_rates = np.zeros(column_count, np.float32)
        for trees, weight in zip(self.ensembles, self.weights, strict=True):
            output_map = find_positions(trees.schema.items, items) % column_count
            feature_map = self.features.find_columns(trees.schema.features)
            trees.accumulate_residuals(
                feature_values, feature_map, output_map, weight, residual_sums
            )
            base_rates[output_map] += weight * trees.base_rates
        return (base_rates + residual_sums)[:, :-1].clip(0, 1), base_rates[:-1]
