"""Operations on CSR matrices that keep them sparse and 32-bit."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from m3rec_core.data.arrays import Floats, Ints, build_csr, compute_offsets
from m3rec_core.scores import CandidateFilter, SparseScores


def build_csr_from_lists(lists: Ints, values: Floats, column_count: int) -> csr_array:
    """Return a [rows, column_count] matrix of `values` at the columns `lists`.

    Both arrays are [rows, n]. Entries at which `lists` is -1 are padding.
    """
    is_entry = lists >= 0
    offsets = compute_offsets(is_entry.sum(axis=1))
    return build_csr(values[is_entry], lists[is_entry], offsets, column_count)


def keep_top_k_per_row(matrix: csr_array, k: int) -> csr_array:
    """Return `matrix` with only the `k` largest entries of each row."""
    if np.diff(matrix.indptr).max(initial=0) <= k:
        return matrix
    column_count = matrix.shape[1]
    scores = SparseScores(matrix)
    no_filter = CandidateFilter.from_exclusions(csr_array(matrix.shape))
    top_columns = scores.select_top_k(k, no_filter)
    return build_csr_from_lists(top_columns, scores.gather_scores(top_columns), column_count)


def normalize_rows(matrix: csr_array, prior: float = 1e-30) -> csr_array:
    """Return `matrix` with each row divided by its sum plus `prior`."""
    return diags_array((1 / (matrix.sum(axis=1) + prior)).astype(np.float32)) @ matrix


def encode_one_hot(columns: Ints, column_count: int) -> csr_array:
    """Return the [len(columns), column_count] one-hot matrix. A column of -1 gives an empty row."""
    return build_csr_from_lists(columns[:, None], np.ones((len(columns), 1)), column_count)


class SparseAccumulator:
    """The sum of many [row_count, column_count] sparse matrices.

    Adding each matrix to one total would take quadratic time, so partial sums are kept on a stack
    and merged when their sizes are similar.
    """

    def __init__(self, row_count: int, column_count: int) -> None:
        self._partial_sums = [csr_array((row_count, column_count), dtype=np.float32)]

    def add_matrix(self, matrix: csr_array) -> None:
        """Add `matrix` to the sum."""
        while self._partial_sums and self._partial_sums[-1].nnz <= 2 * matrix.nnz:
            matrix = self._partial_sums.pop() + matrix
        self._partial_sums.append(matrix)

    @property
    def total(self) -> csr_array:
        """The sum of all added matrices."""
        self._partial_sums = [sum(self._partial_sums[1:], self._partial_sums[0])]
        return self._partial_sums[0]
