"""Combine an estimator's output with count features into probabilities, by logistic regression.

Trees alone average a player's repeat purchases with those of similar players, and lag behind
current sales. So the estimator's output enters as a correction to the player's and the item's own
purchase rates, with coefficients that are fitted on days after the estimator's training data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from m3rec_core.data.arrays import Floats
from m3rec_core.purchases.count_features import (
    ITEM_FEATURE_COUNT,
    PAIR_FEATURE_COUNT,
    PLAYER_FEATURE_COUNT,
)
from m3rec_core.purchases.stacking_features import LabeledPairs, StackingExamples, StackingFeatures

L2_PENALTY = 10.0
"""Shrinks the coefficients toward those of `from_own_rates`, which matters with few examples."""
GRADIENT_TOLERANCE = 0.1


@dataclass(frozen=True)
class LogisticStacker:
    """Two logistic regressions: for items that the player has bought, and for new items."""

    repeat_coefficients: Floats  # for the columns of `StackingFeatures.build_repeat_matrix`
    new_coefficients: Floats  # for the columns of `StackingFeatures.build_shared_matrix`

    @classmethod
    def from_own_rates(cls) -> LogisticStacker:
        """Return the stacker that predicts each player's rates, smoothed toward the item priors."""
        new_coefficients = np.zeros(PLAYER_FEATURE_COUNT + ITEM_FEATURE_COUNT + 1)
        new_coefficients[0] = -1  # the reduction in log rate that smoothing causes
        new_coefficients[PLAYER_FEATURE_COUNT] = 1  # the log odds of the item's basket share
        repeat_coefficients = np.zeros(PAIR_FEATURE_COUNT + len(new_coefficients))
        repeat_coefficients[0] = 1  # the log odds of the player's smoothed rate
        return cls(repeat_coefficients, new_coefficients)

    @classmethod
    def fit(cls, example_sets: Sequence[StackingExamples]) -> LogisticStacker:
        """Fit both regressions to all `example_sets`. With none, return `from_own_rates()`."""
        prior = cls.from_own_rates()
        if not example_sets:
            return prior
        repeat_pairs = [examples.repeat_pairs for examples in example_sets]
        new_pairs = [examples.new_pairs for examples in example_sets]
        return cls(
            repeat_coefficients=_fit_logistic_regression(repeat_pairs, prior.repeat_coefficients),
            new_coefficients=_fit_logistic_regression(new_pairs, prior.new_coefficients),
        )

    def predict(self, features: StackingFeatures) -> csr_array:
        """Return the [players, items] probabilities of the new and repeat pairs of `features`."""
        shape = (len(features.lift), len(features.item_priors.basket_share))
        return self._predict_new(features, shape) + self._predict_repeats(features, shape)

    def _predict_new(self, features: StackingFeatures, shape: tuple[int, int]) -> csr_array:
        """Evaluate the player, item and lift terms separately, which avoids a row per pair."""
        best_sellers = features.item_priors.best_sellers
        player_coefficients, item_coefficients, lift_coefficient = np.split(
            self.new_coefficients.astype(np.float32), [PLAYER_FEATURE_COUNT, -1]
        )
        item_logits = _dot_rows(features.item_priors.features[best_sellers], item_coefficients)
        logits = lift_coefficient * features.lift + item_logits
        logits += _dot_rows(features.player_features, player_coefficients)[:, None]
        probabilities = expit(logits) * features.build_new_pair_mask()
        player_count = len(probabilities)
        items = np.tile(best_sellers, player_count)
        offsets = np.arange(player_count + 1) * len(best_sellers)
        return csr_array((probabilities.ravel(), items, offsets), shape)

    def _predict_repeats(self, features: StackingFeatures, shape: tuple[int, int]) -> csr_array:
        coefficients = self.repeat_coefficients.astype(np.float32)
        probabilities = expit(_dot_rows(features.build_repeat_matrix(), coefficients))
        return csr_array((probabilities, (features.repeat_rows, features.repeat_items)), shape)


def _dot_rows(matrix: Floats, coefficients: Floats) -> Floats:
    """Return `matrix @ coefficients` without BLAS, whose rounding depends on the batch of rows."""
    return (matrix * coefficients).sum(axis=1)


def _fit_logistic_regression(pair_sets: Sequence[LabeledPairs], prior: Floats) -> Floats:
    """Minimize the weighted log loss on `pair_sets`, with an L2 penalty centered on `prior`."""
    features = np.concatenate([pairs.features for pairs in pair_sets], dtype=float)
    labels = np.concatenate([pairs.labels for pairs in pair_sets])
    weights = np.concatenate([pairs.weights for pairs in pair_sets])

    def compute_loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        logits = features @ coefficients
        deviation = coefficients - prior
        log_loss = weights @ (np.logaddexp(0, logits) - labels * logits)
        penalty = L2_PENALTY / 2 * deviation @ deviation
        gradient = (weights * (expit(logits) - labels)) @ features + L2_PENALTY * deviation
        return log_loss + penalty, gradient

    def compute_hessian(coefficients: Floats) -> Floats:
        probabilities = expit(features @ coefficients)
        curvatures = weights * probabilities * (1 - probabilities)
        return features.T * curvatures @ features + L2_PENALTY * np.eye(len(prior))

    result = minimize(
        compute_loss_and_gradient,
        prior,
        jac=True,
        hess=compute_hessian,
        method="trust-exact",
        tol=GRADIENT_TOLERANCE,
    )
    return result.x
