"""The matrix products against torch, in float32 and in bfloat16."""

import numpy as np
import pytest
import torch

from m3rec_core.nn import matmul
from tests.support.gradients import assert_values_and_gradients_close, create_leaf_tensors


@pytest.fixture(params=["float32", "bfloat16"])
def tolerance(request, monkeypatch):
    """Force each precision in turn, and provide the tolerance that it needs."""
    use_bfloat16 = request.param == "bfloat16"
    monkeypatch.setattr(matmul, "HAS_BFLOAT16", use_bfloat16)
    monkeypatch.setattr(matmul, "MIN_BFLOAT16_MULTIPLICATIONS", 0)
    return {"atol": 0.1 if use_bfloat16 else 1e-5, "rtol": 0}


def test_apply_linear_matches_torch(tolerance):
    torch.manual_seed(0)
    rows, weight = create_leaf_tensors((9, 4), (11, 4))

    actual = matmul.apply_linear(rows, weight)

    assert_values_and_gradients_close(actual, rows @ weight.T, [rows, weight], **tolerance)


def test_compute_log_partition_matches_torch(tolerance):
    torch.manual_seed(0)
    query, keys = create_leaf_tensors((9, 4), (11, 4))
    offset = np.linspace(0, 1, 11, dtype=np.float32)
    excluded_cells = (np.arange(9), np.arange(9) + 1)

    actual = matmul.compute_log_partition(query, keys, offset, excluded_cells)

    logits = query @ keys.T + torch.from_numpy(offset)
    logits[excluded_cells] = -torch.inf
    assert_values_and_gradients_close(actual, logits.logsumexp(dim=1), [query, keys], **tolerance)
