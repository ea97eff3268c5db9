"""A model's scores of all targets for a batch of rows (players or groups).

Scores support two operations: select each row's top eligible targets, and gather the scores of
given targets. Each model can therefore use the cheapest representation. Target -1 is padding.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numba
import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class CandidateFilter:
    """The targets that may be recommended to each row."""

    eligible: Bools  # [targets]: applies to every row
    excluded: csr_array  # [rows, targets]: each row's exceptions

    @classmethod
    def from_exclusions(cls, excluded: csr_array) -> CandidateFilter:
        """Return the filter that passes all but the entries of the [rows, targets] `excluded`."""
        return cls(np.ones(excluded.shape[1], bool), excluded)

    def __len__(self) -> int:
        return self.excluded.shape[0]


class Scores(Protocol):
    """The interface of all score representations."""

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        """Return the [rows, k] best targets that pass `candidate_filter`, best first.

        A row with fewer than `k` scored targets is padded with -1.
        """

    def gather_scores(self, targets: Ints) -> Floats:
        """Return the scores of the [rows, n] `targets`; NaN for padding and missing scores."""


@dataclass(frozen=True)
class SharedScores:
    """`Scores` that are the same for every row. NaN is a missing score."""

    values: Floats  # [targets]

    @cached_property
    def order(self) -> Ints:
        """The targets that have a score, best first."""
        scored_count = np.count_nonzero(~np.isnan(self.values))
        return np.argsort(-self.values, kind="stable")[:scored_count].astype(np.int32)

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        """Return the [rows, k] best targets that pass `candidate_filter`."""
        excluded = candidate_filter.excluded
        return _select_first_k(
            self.order, k, candidate_filter.eligible, excluded.indptr, excluded.indices
        )

    def gather_scores(self, targets: Ints) -> Floats:
        """Return the scores of the [rows, n] `targets`."""
        values = np.broadcast_to(self.values, (len(targets), len(self.values)))
        return _gather_dense(values, targets)


@dataclass(frozen=True)
class RowScores:
    """`Scores` with one value per row, which is the same for all of its targets."""

    values: Floats | Ints  # [rows]

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        """Return [rows, k] padding, because all targets tie."""
        return np.full((len(self.values), k), -1, np.int32)

    def gather_scores(self, targets: Ints) -> Floats:
        """Return each row's value for its [rows, n] `targets`."""
        return np.where(targets >= 0, self.values[:, None].astype(np.float32), np.float32("nan"))


@dataclass(frozen=True)
class SparseScores:
    """`Scores` of a few targets per row. All other targets score 0 and are never selected."""

    values: csr_array  # [rows, targets], without duplicate entries

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        """Return the [rows, k] best targets that pass `candidate_filter`."""
        return _select_top_k(
            offsets=self.values.indptr,
            targets=self.values.indices,
            values=self.values.data,
            rows_share_targets=False,
            k=k,
            eligible=candidate_filter.eligible,
            excluded_offsets=candidate_filter.excluded.indptr,
            excluded_targets=candidate_filter.excluded.indices,
        )

    def gather_scores(self, targets: Ints) -> Floats:
        """Return the scores of the [rows, n] `targets`."""
        values = self.values
        return _gather_sparse(values.indptr, values.indices, values.data, values.shape[1], targets)


@dataclass(frozen=True)
class DenseScores:
    """`Scores` of the same subset of targets for every row. NaN is a missing score."""

    values: Floats  # [rows, columns]
    targets: Ints  # [columns]

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        """Return the [rows, k] best targets that pass `candidate_filter`."""
        return _select_top_k(
            offsets=np.arange(len(self.values) + 1) * len(self.targets),
            targets=self.targets,
            values=self.values.ravel(),
            rows_share_targets=True,
            k=k,
            eligible=candidate_filter.eligible,
            excluded_offsets=candidate_filter.excluded.indptr,
            excluded_targets=candidate_filter.excluded.indices,
        )

    def gather_scores(self, targets: Ints) -> Floats:
        """Return the scores of the [rows, n] `targets`."""
        target_count = max(self.targets.max(initial=0), targets.max(initial=0)) + 1
        target_columns = np.full(target_count + 1, -1, np.int32)  # the last entry is for padding
        target_columns[self.targets] = np.arange(len(self.targets))
        return _gather_dense(self.values, target_columns[targets])


@numba.njit(cache=True, nogil=True)
def _select_first_k(
    order: Ints, k: int, eligible: Bools, excluded_offsets: Ints, excluded_targets: Ints
) -> Ints:
    """Return each row's first `k` targets of `order` that are eligible and not excluded."""
    top_targets = np.full((len(excluded_offsets) - 1, k), -1, np.int32)
    # No row needs more candidates than this, whatever the length of `order`.
    candidates = np.empty(k + len(excluded_targets), np.int32)
    candidate_count = 0
    for target in order:
        if candidate_count == len(candidates):
            break
        candidates[candidate_count] = target
        candidate_count += eligible[target]
    excluded_in_row = np.full(len(eligible), -1, np.int32)
    for row in range(len(top_targets)):
        excluded_in_row[excluded_targets[excluded_offsets[row] : excluded_offsets[row + 1]]] = row
        selected_count = 0
        for target in candidates[:candidate_count]:
            if selected_count == k:
                break
            if excluded_in_row[target] != row:
                top_targets[row, selected_count] = target
                selected_count += 1
    return top_targets


@numba.njit(cache=True, nogil=True)
def _select_top_k(
    offsets: Ints,
    targets: Ints,
    values: Floats,
    rows_share_targets: bool,
    k: int,
    eligible: Bools,
    excluded_offsets: Ints,
    excluded_targets: Ints,
) -> Ints:
    """Return each row's top `k` by insertion sort, in which most values need one comparison."""
    top_targets = np.full((len(offsets) - 1, k), -1, np.int32)
    excluded_in_row = np.full(len(eligible), -1, np.int32)
    top_values = np.empty(k, values.dtype)
    for row in range(len(top_targets)):
        excluded_in_row[excluded_targets[excluded_offsets[row] : excluded_offsets[row + 1]]] = row
        top_values[:] = -np.inf
        row_values = values[offsets[row] : offsets[row + 1]]
        row_targets = targets if rows_share_targets else targets[offsets[row] : offsets[row + 1]]
        threshold = top_values[k - 1]
        for entry in range(len(row_values)):
            value = row_values[entry]
            if value > threshold:
                target = row_targets[entry]
                if eligible[target] and excluded_in_row[target] != row:
                    rank = k - 1
                    while rank > 0 and top_values[rank - 1] < value:
                        top_values[rank] = top_values[rank - 1]
                        top_targets[row, rank] = top_targets[row, rank - 1]
                        rank -= 1
                    top_values[rank] = value
                    top_targets[row, rank] = target
                    threshold = top_values[k - 1]
    return top_targets


@numba.njit(cache=True, nogil=True)
def _gather_dense(values: Floats, columns: Ints) -> Floats:
    """Return each row's `values` at its `columns`, and NaN where the column is -1."""
    scores = np.empty(columns.shape, np.float32)
    for row in range(len(columns)):
        for index, column in enumerate(columns[row]):
            scores[row, index] = values[row, column] if column >= 0 else np.nan
    return scores


@numba.njit(cache=True, nogil=True)
def _gather_sparse(
    offsets: Ints, columns: Ints, values: Floats, column_count: int, targets: Ints
) -> Floats:
    """Return each CSR row's values at its `targets`, through one reused dense row."""
    scores = np.empty(targets.shape, np.float32)
    dense_row = np.zeros(column_count + 1, np.float32)
    dense_row[-1] = np.nan
    for row in range(len(targets)):
        for entry in range(offsets[row], offsets[row + 1]):
            dense_row[columns[entry]] = values[entry]
        for index in range(targets.shape[1]):
            scores[row, index] = dense_row[targets[row, index]]
        for entry in range(offsets[row], offsets[row + 1]):
            dense_row[columns[entry]] = 0
    return scores
