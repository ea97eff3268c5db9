"""Ranking metrics per row. A row without a recommendation list scores zero."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Bools, Floats, Ints
from m3rec_core.scores import SparseScores


@dataclass(frozen=True)
class Estimate:
    """A sample mean with its 95% confidence interval."""

    value: float
    interval: float | None  # the interval's half-width; None for a single observation
    sample_size: int


def estimate_mean(values: Floats) -> Estimate:
    """Return the mean of the [rows] `values`, with a normal confidence interval."""
    sample_size = len(values)
    interval = float(1.96 * values.std(ddof=1) / sample_size**0.5) if sample_size > 1 else None
    return Estimate(float(values.mean()), interval, sample_size)


@dataclass(frozen=True)
class Hits:
    """The positions of each row's list that contain a relevant target."""

    is_hit: Bools  # [rows, positions]
    relevant_counts: Ints  # [rows]: the number of relevant targets, in the list or not

    @classmethod
    def from_lists(cls, lists: Ints, relevant: csr_array) -> Hits:
        """Compare the [rows, positions] `lists` with the [rows, targets] matrix `relevant`.

        `relevant` may be wider than the lists' vocabulary: an unknown target counts as a miss.
        """
        return cls(SparseScores(relevant).gather_scores(lists) > 0, np.diff(relevant.indptr))

    def compute_hit_rate(self, k: int) -> Floats:
        """Return [rows]: 1 if any of the first `k` positions is a hit, otherwise 0."""
        return self.is_hit[:, :k].any(axis=1).astype(float)

    def compute_mrr(self, k: int) -> Floats:
        """Return [rows]: the reciprocal rank of the first hit within `k` positions, or 0."""
        return self.compute_hit_rate(k) / (1 + self.is_hit[:, :k].argmax(axis=1))

    def compute_ndcg(self, k: int) -> Floats:
        """Return [rows]: the NDCG of the first `k` positions, with binary relevance."""
        discounts = 1 / np.log2(np.arange(2, k + 2))
        is_hit = self.is_hit[:, :k]
        ideal_dcg = np.cumsum(discounts)[np.clip(self.relevant_counts, 1, k) - 1]
        return is_hit @ discounts[: is_hit.shape[1]] / ideal_dcg
