"""A tower's output as log-probabilities, in memory that does not grow with the vocabulary."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints, select_largest
from m3rec_core.m3rec.data.embedding_index import OOV_INDEX, EmbeddingIndex
from m3rec_core.m3rec.data.inputs import HistoryPairs
from m3rec_core.m3rec.data.popularity import PopularitySnapshot
from m3rec_core.m3rec.data.softmax_columns import OOV_COLUMN
from m3rec_core.m3rec.network.towers import TowerOutput
from m3rec_core.nn.kernels import compute_dot_products
from m3rec_core.scores import CandidateFilter, DenseScores, SparseScores

SHORTLIST_SIZE = 8192
MIN_LOG_PROBABILITY = -50.0
MAX_PAIR_LOG_PROBABILITY = -1e-9
"""Below zero, because `SparseScores` returns zero for a missing pair."""


@dataclass(frozen=True)
class TargetKeys:
    """One tower's keys for all targets that have an embedding."""

    embedding_index: EmbeddingIndex
    keys: Floats  # [table rows, width]
    popularity: PopularitySnapshot

    @cached_property
    def shortlist_rows(self) -> Ints:
        """[columns]: the table rows scored at every point: `OOV_INDEX`, and the most popular."""
        indices = select_largest(self.popularity.sampling_probabilities, SHORTLIST_SIZE)
        popular_rows = self.popularity.observed_rows[indices]
        return np.append(OOV_INDEX, np.sort(popular_rows))

    @cached_property
    def shortlist_targets(self) -> Ints:
        """[columns]: the target of each shortlist row, with the placeholder 0 for `OOV_INDEX`."""
        return np.append(0, self.embedding_index.targets)[self.shortlist_rows]

    def find_columns(self, targets: Ints) -> Ints:
        """Return the shortlist column of each of `targets`, or `OOV_COLUMN`."""
        return self._column_lookup[self.embedding_index.find_rows(targets)]

    def compute_logits(self, query: Floats, points: Ints, targets: Ints) -> Floats:
        """Return the logit of `targets[i]` for `query[points[i]]`, with `query` [points, width].

        The logit is minus infinity for a target without an embedding or an action in this task.
        """
        table_rows = self.embedding_index.find_rows(targets)
        logits = compute_dot_products(query, self.keys, points, table_rows)
        return np.where(self.popularity.age_days[table_rows] >= 0, logits, -np.inf)

    @cached_property
    def _column_lookup(self) -> Ints:
        columns = np.full(len(self.embedding_index), OOV_COLUMN, np.int64)
        columns[self.shortlist_rows] = np.arange(len(self.shortlist_rows))
        return columns


class SoftmaxScores:
    """The `Scores` of a tower's `output`: a softmax over the shortlist and the history `pairs`."""

    def __init__(self, target_keys: TargetKeys, output: TowerOutput, pairs: HistoryPairs) -> None:
        self._target_keys = target_keys
        self._query = output.query.numpy()

        first_logits = target_keys.compute_logits(self._query, pairs.point, pairs.target)
        pair_logits = np.logaddexp(first_logits, output.repeat_logits.numpy())
        pair_logits[pairs.is_excluded] = -np.inf

        shortlist_keys = torch.from_numpy(target_keys.keys[target_keys.shortlist_rows])
        shortlist_logits = (output.query @ shortlist_keys.T).numpy()
        # A pair's logit includes its shortlist logit, which must not count twice.
        pair_columns = target_keys.find_columns(pairs.target)
        is_shortlisted = pair_columns != OOV_COLUMN
        shortlist_logits[pairs.point[is_shortlisted], pair_columns[is_shortlisted]] = -np.inf

        self._log_partition = torch.from_numpy(shortlist_logits).logsumexp(dim=1).numpy()
        np.logaddexp.at(self._log_partition, pairs.point, pair_logits)

        # The out-of-vocabulary column has a probability, but it cannot be recommended.
        shortlist_logits[:, OOV_COLUMN] = -np.inf
        self._shortlist_scores = DenseScores(shortlist_logits, target_keys.shortlist_targets)
        self._pair_log_probabilities = self._normalize_pair_logits(pair_logits, pairs)

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        """Return the [points, k] most probable eligible targets of the shortlist and the pairs."""
        candidates = np.hstack(
            [
                self._shortlist_scores.select_top_k(k, candidate_filter),
                SparseScores(self._pair_log_probabilities).select_top_k(k, candidate_filter),
            ]
        )
        ranking = np.argsort(-self.gather_scores(candidates), kind="stable")
        return np.take_along_axis(candidates, ranking[:, :k], axis=1)

    def gather_scores(self, targets: Ints) -> Floats:
        """Return the log-probabilities of the [points, n] `targets`, or NaN without a logit."""
        points = np.repeat(np.arange(len(targets)), targets.shape[1])
        logits = self._target_keys.compute_logits(self._query, points, targets.ravel())
        logits = logits.reshape(targets.shape)
        log_probabilities = np.clip(logits - self._log_partition[:, None], MIN_LOG_PROBABILITY, 0)
        key_scores = np.where(logits > -np.inf, log_probabilities, np.nan)

        pair_matrix = self._pair_log_probabilities
        pair_targets = np.where(targets < pair_matrix.shape[1], targets, -1)
        pair_scores = SparseScores(pair_matrix).gather_scores(pair_targets)
        return np.where(pair_scores < 0, pair_scores, key_scores)

    def _normalize_pair_logits(self, pair_logits: Floats, pairs: HistoryPairs) -> csr_array:
        """Return the [points, targets] matrix of the log-probabilities of `pairs`."""
        log_probabilities = np.clip(
            pair_logits - self._log_partition[pairs.point],
            MIN_LOG_PROBABILITY,
            MAX_PAIR_LOG_PROBABILITY,
        )
        point_count = len(self._query)
        offsets = np.searchsorted(pairs.point, np.arange(point_count + 1))
        shape = (point_count, pairs.target.max(initial=0) + 1)
        return csr_array((log_probabilities, pairs.target, offsets), shape)
