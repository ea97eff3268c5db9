"""Compiled index operations on the hot path of building a batch."""

import numba
import numpy as np

from m3rec_core.data.arrays import Ints

HASH_MULTIPLIER_64 = 0x61C8864680B583EB
"""The 64-bit Fibonacci hashing constant."""


@numba.njit(cache=True, nogil=True)
def factorize_values(values: Ints) -> tuple[Ints, Ints]:
    """Return the distinct int64 `values` in order of appearance, and each value's index in them.

    It uses a hash table with linear probing, where `np.unique` would sort.
    """
    bit_count = int(np.log2(len(values) + 1)) + 2
    table = np.full(1 << bit_count, -1, np.int32)
    mask = (1 << bit_count) - 1
    uniques = np.empty(len(values), np.int64)
    codes = np.empty(len(values), np.int64)
    unique_count = 0
    for index, value in enumerate(values):
        bucket = (value * HASH_MULTIPLIER_64 >> 64 - bit_count) & mask
        while table[bucket] >= 0 and uniques[table[bucket]] != value:
            bucket = (bucket + 1) & mask
        if table[bucket] < 0:
            table[bucket] = unique_count
            uniques[unique_count] = value
            unique_count += 1
        codes[index] = table[bucket]
    return uniques[:unique_count], codes


@numba.njit(cache=True, nogil=True)
def search_row_ends(offsets: Ints, day: Ints, rows: Ints, cutoff_days: Ints) -> Ints:
    """Return, for each i, the index after the last entry of `rows[i]` up to `cutoff_days[i]`.

    `offsets` and `day` are the fields of a `RaggedTimeSeries`.
    """
    ends = np.empty(len(rows), np.int64)
    for query in range(len(rows)):
        low = offsets[rows[query]]
        high = offsets[rows[query] + 1]
        while low < high:
            middle = (low + high) // 2
            if day[middle] <= cutoff_days[query]:
                low = middle + 1
            else:
                high = middle
        ends[query] = low
    return ends
