"""The paper's deep neural network (section III.E), in NumPy arrays. Only training imports torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from m3rec_core.data.arrays import Floats, Ints, find_positions
from m3rec_core.features.transforms import apply_signed_log1p, compute_log_odds
from m3rec_core.players import Players
from m3rec_core.purchases.estimator import EstimatorSchema
from m3rec_core.purchases.minibatches import Minibatch

if TYPE_CHECKING:
    from torch import Tensor

MIN_INPUT_STD = 0.1
INITIAL_PROBABILITY_RANGE = (1e-3, 0.999)
"""An output's initial bias is the log odds of its base rate, clipped to this range."""


def compute_logits[Array: (np.ndarray, Tensor)](
    inputs: Array,
    weights: Sequence[Array],
    biases: Sequence[Array],
    apply_linear: Callable[[Array, Array], Array],
    apply_activation: Callable[[Array], Array],
) -> Array:
    """Return the [samples, outputs] logits: the forward pass of both training and prediction.

    Args:
        inputs: [samples, features], standardized.
        weights: Each layer's [outputs, inputs] matrix. The last is the output layer's.
        biases: Each layer's [outputs] vector.
        apply_linear: Computes `values @ weight.T` from `(values, weight)`.
        apply_activation: Follows each hidden layer. In training, it includes dropout.
    """
    values = inputs
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        values = apply_activation(apply_linear(values, weight) + bias)
    return apply_linear(values, weights[-1]) + biases[-1]


@dataclass(frozen=True)
class PurchaseDNN:
    """A `PurchaseEstimator` with two hidden ReLU layers and a sigmoid output per item."""

    schema: EstimatorSchema
    input_mean: Floats  # [features], after the signed log1p
    input_std: Floats  # [features], after the signed log1p
    base_rates: Floats  # [outputs]: the mean label of one minibatch
    weights: tuple[Floats, ...]  # per layer: [outputs, inputs]
    biases: tuple[Floats, ...]  # per layer: [outputs]

    @classmethod
    def from_minibatch(
        cls, minibatch: Minibatch, hidden_units: int, rng: np.random.Generator
    ) -> PurchaseDNN:
        """Initialize a network that predicts the base rates of `minibatch`, in its schema.

        Each hidden layer has `hidden_units` units, whose weights are drawn from `rng`.
        """
        log_vectors = apply_signed_log1p(minibatch.vectors)
        base_rates = minibatch.base_rates
        return cls(
            schema=minibatch.schema,
            input_mean=log_vectors.mean(axis=0),
            input_std=np.maximum(log_vectors.std(axis=0), MIN_INPUT_STD),
            base_rates=base_rates,
            weights=(
                _initialize_weight(log_vectors.shape[1], hidden_units, rng),
                _initialize_weight(hidden_units, hidden_units, rng),
                np.zeros((len(base_rates), hidden_units), np.float32),
            ),
            biases=(
                np.zeros(hidden_units, np.float32),
                np.zeros(hidden_units, np.float32),
                compute_log_odds(base_rates.clip(*INITIAL_PROBABILITY_RANGE)),
            ),
        )

    def transfer_parameters(self, source: PurchaseDNN) -> PurchaseDNN:
        """Return this network with the parameters of `source`, matched by series and by item.

        A feature or item that `source` lacks gets zero weights, and keeps its scaling or bias.
        """
        source_features = source.schema.features.find_columns(self.schema.features)
        source_outputs = find_positions(self.schema.items, source.schema.items)
        has_feature = source_features >= 0
        has_output = source_outputs >= 0
        input_weight, hidden_weight, output_weight = source.weights
        input_bias, hidden_bias, output_bias = source.biases
        return replace(
            self,
            input_mean=np.where(has_feature, source.input_mean[source_features], self.input_mean),
            input_std=np.where(has_feature, source.input_std[source_features], self.input_std),
            weights=(
                input_weight[:, source_features] * has_feature,
                hidden_weight,
                output_weight[source_outputs] * has_output[:, None],
            ),
            biases=(
                input_bias,
                hidden_bias,
                np.where(has_output, output_bias[source_outputs], self.biases[-1]),
            ),
        )

    def standardize_vectors(self, vectors: Floats) -> Floats:
        """Return the network's inputs for the [samples, features] `vectors`."""
        return (apply_signed_log1p(vectors) - self.input_mean) / self.input_std

    def predict(self, players: Players, items: Ints) -> tuple[Floats, Floats]:
        """Return the [players, items] probabilities of `items`, and their [items] base rates."""
        inputs = self.standardize_vectors(
            self.schema.features.compute_player_vectors(players.daily, players.cutoff_day)
        )
        outputs = find_positions(items, self.schema.items)
        logits = compute_logits(
            inputs,
            weights=(*self.weights[:-1], self.weights[-1][outputs]),
            biases=(*self.biases[:-1], self.biases[-1][outputs]),
            apply_linear=lambda values, weight: values @ weight.T,
            apply_activation=lambda values: np.maximum(values, 0),
        )
        has_output = outputs >= 0
        return expit(logits) * has_output, self.base_rates[outputs] * has_output


def _initialize_weight(input_count: int, output_count: int, rng: np.random.Generator) -> Floats:
    return rng.standard_normal((output_count, input_count), np.float32) * input_count**-0.5
