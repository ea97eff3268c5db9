"""The stacker's inputs for a batch of players, and the training examples sampled from them.

There are two kinds of (player, item) pair. In a repeat pair, the player has bought the item. In a
new pair, they have not, and the item is a best seller.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Bools, Floats, Ints, find_positions
from m3rec_core.data.baskets import Baskets
from m3rec_core.features.transforms import compute_log_odds
from m3rec_core.players import Players
from m3rec_core.purchases.count_features import (
    ItemPriors,
    compute_pair_features,
    compute_player_features,
)
from m3rec_core.purchases.estimator import PurchaseEstimator

PROBABILITY_SMOOTHING = 0.01
"""Added to an estimator's probabilities, because leaves are too small to resolve lower ones."""
MAX_EXAMPLES = 40_000
"""The maximum expected number of examples sampled from one holdout, for each kind of pair."""
PLAYER_WEIGHT_QUANTILE = 0.99
"""Players' total weights are capped at this quantile, or a single bot could determine the fit."""


@dataclass(frozen=True)
class LabeledPairs:
    """Weighted examples of one kind of pair."""

    features: Floats  # [examples, features]
    labels: Bools  # [examples]: whether the item was bought on the next purchase day
    weights: Floats  # [examples]


@dataclass(frozen=True)
class StackingExamples:
    """The training examples from one holdout."""

    repeat_pairs: LabeledPairs
    new_pairs: LabeledPairs


@dataclass(frozen=True)
class StackingFeatures:
    """The features of all repeat pairs and new pairs of a batch of players, in factored form."""

    item_priors: ItemPriors
    player_features: Floats  # [players, PLAYER_FEATURE_COUNT]
    lift: Floats  # [players, best sellers]: the estimator's log odds minus those of its base rate
    repeat_rows: Ints  # [repeat pairs]: the player's index in the batch
    repeat_items: Ints  # [repeat pairs]
    repeat_columns: Ints  # [repeat pairs]: the item's index in the best sellers, or -1
    pair_features: Floats  # [repeat pairs, PAIR_FEATURE_COUNT]

    @classmethod
    def from_players(
        cls, players: Players, task: str, item_priors: ItemPriors, estimator: PurchaseEstimator
    ) -> StackingFeatures:
        """Compute the features of `players` in `task`, from `item_priors` and `estimator`."""
        purchases = players.tasks[task]
        baskets = Baskets.from_days(purchases)
        probabilities, base_rates = estimator.predict(players, item_priors.best_sellers)
        return cls(
            item_priors=item_priors,
            player_features=compute_player_features(baskets, players.cutoff_day),
            lift=_compute_smoothed_log_odds(probabilities) - _compute_smoothed_log_odds(base_rates),
            repeat_rows=purchases.pairs.row,
            repeat_items=purchases.pairs.target,
            repeat_columns=find_positions(purchases.pairs.target, item_priors.best_sellers),
            pair_features=compute_pair_features(baskets, item_priors, players.cutoff_day),
        )

    def build_shared_matrix(self, rows: Ints, items: Ints, columns: Ints) -> Floats:
        """Return the [pairs, features] that both kinds of pair have: player, item, then lift.

        Pair i is player `rows[i]` and item `items[i]`, whose index in the best sellers is
        `columns[i]`, or -1.
        """
        lift = np.where(columns >= 0, self.lift[rows, columns], 0)
        return np.column_stack([self.player_features[rows], self.item_priors.features[items], lift])

    def build_repeat_matrix(self) -> Floats:
        """Return the [repeat pairs, features] matrix: `pair_features`, then the shared features."""
        shared_matrix = self.build_shared_matrix(
            self.repeat_rows, self.repeat_items, self.repeat_columns
        )
        return np.column_stack([self.pair_features, shared_matrix])

    def build_new_pair_mask(self) -> Bools:
        """Return the [players, best sellers] mask of the items that the player has not bought."""
        is_new = np.ones(self.lift.shape, bool)
        is_best_seller = self.repeat_columns >= 0
        is_new[self.repeat_rows[is_best_seller], self.repeat_columns[is_best_seller]] = False
        return is_new

    def sample_examples(self, labels: csr_array, rng: np.random.Generator) -> StackingExamples:
        """Sample examples with `rng`, and label them from the [players, items] `labels`."""
        return StackingExamples(
            repeat_pairs=self._sample_repeat_pairs(labels, rng),
            new_pairs=self._sample_new_pairs(labels, rng),
        )

    def _sample_repeat_pairs(self, labels: csr_array, rng: np.random.Generator) -> LabeledPairs:
        if len(self.repeat_rows):
            is_bought = labels[self.repeat_rows, self.repeat_items] > 0
        else:
            is_bought = np.zeros(0, bool)  # with empty indices, SciPy returns a sparse array
        indices, weights = _downsample_pairs(is_bought, rng)
        weights *= _cap_player_weights(self.repeat_rows)[indices]
        return LabeledPairs(self.build_repeat_matrix()[indices], is_bought[indices], weights)

    def _sample_new_pairs(self, labels: csr_array, rng: np.random.Generator) -> LabeledPairs:
        best_sellers = self.item_priors.best_sellers
        rows, columns = self.build_new_pair_mask().nonzero()
        is_bought = labels[:, best_sellers].toarray()[rows, columns] > 0
        indices, weights = _downsample_pairs(is_bought, rng)
        features = self.build_shared_matrix(
            rows[indices], best_sellers[columns[indices]], columns[indices]
        )
        return LabeledPairs(features, is_bought[indices], weights)


def _compute_smoothed_log_odds(probabilities: Floats) -> Floats:
    smoothed = (probabilities + PROBABILITY_SMOOTHING) / (1 + 2 * PROBABILITY_SMOOTHING)
    return compute_log_odds(smoothed)


def _downsample_pairs(is_bought: Bools, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Sample up to about `MAX_EXAMPLES` / 2 pairs of each class of the [pairs] `is_bought`.

    Return their indices, and the inverse probability weights that correct for the sampling.
    """
    class_sizes = np.where(is_bought, is_bought.sum(), len(is_bought) - is_bought.sum())
    probabilities = np.minimum(MAX_EXAMPLES / 2 / class_sizes, 1)
    indices = np.flatnonzero(rng.random(len(is_bought)) < probabilities)
    return indices, 1 / probabilities[indices]


def _cap_player_weights(rows: Ints) -> Floats:
    """Return [pairs] weights that cap the total of each player in `rows` at a quantile."""
    _, player_index, pair_counts = np.unique(rows, return_inverse=True, return_counts=True)
    cap = np.quantile(pair_counts, PLAYER_WEIGHT_QUANTILE, method="lower") if len(rows) else 0
    return np.minimum(cap / pair_counts, 1)[player_index]
