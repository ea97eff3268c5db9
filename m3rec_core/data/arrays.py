"""Array type aliases, and index operations on ragged arrays."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Ints = NDArray[np.signedinteger]
Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]


def compute_offsets(lengths: Ints) -> Ints:
    """Return the [segments + 1] boundaries of consecutive segments with the given `lengths`."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def expand_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return the concatenation of `range(starts[i], starts[i] + lengths[i])` over all i."""
    offsets = compute_offsets(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def mark_changes(*columns: Ints) -> Bools:
    """Return a mask of the first entry and each entry at which any of `columns` changes value."""
    is_change = np.ones(len(columns[0]), bool)
    is_change[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return is_change


def find_positions(values: Ints, reference: Ints) -> Ints:
    """Return the index in `reference` of each of `values`, or -1. Both hold non-negative ids."""
    positions = np.full(max(values.max(initial=0), reference.max(initial=0)) + 1, -1)
    positions[reference] = np.arange(len(reference))
    return positions[values]


def select_largest(weights: Floats | Ints, count: int) -> Ints:
    """Return the indices of at most `count` nonzero `weights`, largest first, ties by index."""
    return np.argsort(-weights, kind="stable")[: min(count, np.count_nonzero(weights))]


def build_csr(values: Floats | Ints, columns: Ints, offsets: Ints, column_count: int) -> csr_array:
    """Return a [len(offsets) - 1, column_count] matrix of `values` at `columns`, row by row.

    All three arrays are cast to 32 bits, because SciPy widens both index arrays to the wider one.
    """
    arrays = values.astype(np.float32), columns.astype(np.int32), offsets.astype(np.int32)
    return csr_array(arrays, (len(offsets) - 1, column_count))
