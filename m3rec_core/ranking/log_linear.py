"""The ranker's first stage: a linear model of log-transformed features."""

import math
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from scipy.optimize import minimize

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.ranking.candidates import MISSING_VALUE
from m3rec_core.ranking.examples import RankerExamples

L2_PENALTY = 100
MAX_LBFGS_ITERATIONS = 50
LOG_SCALE_FRACTION = 0.15
"""A feature's `log_scale`, as a fraction of the median of its positive values."""
MAX_MEDIAN_SAMPLE_SIZE = 50_000


@dataclass(frozen=True)
class LogLinearModel:
    """A linear model of sign(x) * log2(1 + |x| / log_scale). All fields are [features, 1]."""

    log_scale: Floats
    mean: Floats  # of the transformed feature
    weight: Floats

    @classmethod
    def fit(cls, examples: RankerExamples) -> LogLinearModel:
        """Minimize the L2-regularized softmax cross-entropy of `examples`."""
        log_scale = _estimate_log_scales(examples.features)
        # Standardized in place, because the feature matrix is large.
        inputs = _compute_signed_log(examples.features, log_scale)
        mean = inputs.mean(axis=1, keepdims=True)
        inputs -= mean
        std = np.sqrt(np.einsum("ij,ij->i", inputs, inputs) / inputs.shape[1])[:, None] + 1e-3
        inputs /= std
        label_distribution = examples.label_distribution

        def compute_loss_and_gradient(weight: Floats) -> tuple[float, Floats]:
            probabilities = examples.compute_softmax(weight.astype(np.float32) @ inputs)
            cross_entropy = -(label_distribution * np.log(probabilities + 1e-30)).sum(dtype=float)
            gradient = inputs @ (probabilities - label_distribution)
            return cross_entropy + L2_PENALTY * weight @ weight / 2, gradient + L2_PENALTY * weight

        solution = minimize(
            compute_loss_and_gradient,
            np.zeros(len(inputs)),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": MAX_LBFGS_ITERATIONS},
        )
        return cls(log_scale, mean, (solution.x[:, None] / std).astype(np.float32))

    def predict(self, features: Floats) -> Floats:
        """Return the [candidates] logits for the [features, candidates] `features`."""
        return self.compute_contributions(features, np.zeros(len(features), int), 1)[:, 0]

    def compute_contributions(self, features: Floats, feature_sets: Ints, set_count: int) -> Floats:
        """Return [candidates, set_count]: what each set of features adds to the mean logit.

        `features` is [features, candidates], and `feature_sets` holds each feature's set index.
        """
        contributions = np.zeros((set_count, features.shape[1]), np.float32)
        for index, values in enumerate(features):
            terms = _compute_signed_log(values, self.log_scale[index])
            terms -= self.mean[index]
            terms *= self.weight[index]
            contributions[feature_sets[index]] += terms
        return contributions.T


def _estimate_log_scales(features: Floats) -> Floats:
    """Return the [features, 1] scales from a sample of the [features, candidates] `features`."""
    stride = 1 + features.shape[1] // MAX_MEDIAN_SAMPLE_SIZE
    scales = []
    for values in features[:, ::stride]:
        positive_values = values[values > 0]
        scales.append(
            LOG_SCALE_FRACTION * np.median(positive_values) if len(positive_values) else 1
        )
    return np.maximum(np.array(scales)[:, None], 1e-12).astype(np.float32)


@numba.vectorize(cache=True)
def _compute_signed_log(value: Any, scale: Any) -> Any:
    """Approximate sign(`value`) * log2(1 + |`value`| / `scale`). A missing value gives 0.

    Read as an integer, a float32 is its biased logarithm, interpolated linearly between powers of
    two. The exponent bias is 127, and the mantissa has 23 bits.
    """
    value = value if value > MISSING_VALUE else np.float32(0)
    bits = np.float32(np.float32(1) + abs(value) / scale).view(np.int32)
    return math.copysign(np.float32(bits - np.int32(127 << 23)) * np.float32(2**-23), value)
