"""Compare an optimized torch operation with its reference implementation."""

import torch
from torch.testing import assert_close


def create_leaf_tensors(*shapes):
    """Return a random tensor that requires gradients for each of `shapes`."""
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def assert_values_and_gradients_close(actual, expected, inputs, **tolerance):
    """Compare `actual` with `expected`, and their gradients with respect to `inputs`."""
    output_gradient = torch.randn_like(expected)
    assert_close(actual, expected, **tolerance)
    assert_close(
        torch.autograd.grad(actual, inputs, output_gradient),
        torch.autograd.grad(expected, inputs, output_gradient),
        **tolerance,
    )
