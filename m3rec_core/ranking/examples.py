"""The ranker's training examples, and the per-list terms of its loss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from m3rec_core.data.arrays import Bools, Floats, Ints, compute_offsets


@dataclass(frozen=True)
class RankerExamples:
    """Concatenated candidate lists. Each list has at least one positive label."""

    feature_names: tuple[str, ...]
    features: Floats  # [features, candidates]
    labels: Bools  # [candidates]
    list_lengths: Ints  # [lists]

    def compute_softmax(self, logits: Floats) -> Floats:
        """Return the softmax of the [candidates] `logits` within each list."""
        exponentials = np.exp(logits - self._reduce_by_list(np.maximum, logits))
        return exponentials / self._reduce_by_list(np.add, exponentials)

    @cached_property
    def label_distribution(self) -> Floats:
        """[candidates]: the labels, normalized to sum to 1 within each list."""
        return self.labels / self._positive_counts

    @cached_property
    def loss_weights(self) -> Floats:
        """[candidates]: the weight of the candidate's list. The mean over lists is 1.

        It grows with the square root of the list's positive labels, because a basket of n targets
        is more informative than a single target, but not n times as informative.
        """
        counts = self._positive_counts
        return np.sqrt(counts) / np.sqrt(counts[self._list_starts]).mean()

    @cached_property
    def _positive_counts(self) -> Floats:
        return self._reduce_by_list(np.add, self.labels.astype(np.float32))

    @cached_property
    def _list_starts(self) -> Ints:
        return compute_offsets(self.list_lengths)[:-1]

    def _reduce_by_list(self, operation: np.ufunc, values: Floats) -> Floats:
        """Reduce the [candidates] `values` by list, and repeat each result for its candidates."""
        return np.repeat(operation.reduceat(values, self._list_starts), self.list_lengths)
