"""The numba kernels against their torch implementations."""

import torch

from m3rec_core.nn import kernels
from tests.support.gradients import assert_values_and_gradients_close, create_leaf_tensors

PAIR_COUNT = 30


def test_gather_sum_matches_torch():
    torch.manual_seed(0)
    table, weight = create_leaf_tensors((7, 5), PAIR_COUNT)
    source = torch.randint(7, (PAIR_COUNT,))
    destination = torch.randint(3, (PAIR_COUNT,))

    actual = kernels.gather_sum(table, source, destination, weight, row_count=4)

    expected = kernels.gather_sum_in_torch(table, source, destination, weight, row_count=4)
    assert_values_and_gradients_close(actual, expected, [table, weight])


def test_compute_gate_matches_torch():
    torch.manual_seed(0)
    left, right, vector = create_leaf_tensors((3, 5), (7, 5), 5)
    left_index = torch.randint(3, (PAIR_COUNT,))
    right_index = torch.randint(7, (PAIR_COUNT,))

    actual = kernels.compute_gate(left, right, vector, left_index, right_index)

    expected = kernels.compute_gate_in_torch(left, right, vector, left_index, right_index)
    assert_values_and_gradients_close(actual, expected, [left, right, vector])
