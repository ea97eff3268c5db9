"""Differentiable operations over pairs of rows, such as the edges of a graph.

In torch, each would allocate a [pairs, dimensions] tensor, and its memory traffic would be most of
the training time. On the CPU they are numba loops without that tensor. Other devices use torch.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from m3rec_core.data.arrays import Floats, Ints

MAX_GATE_INPUT = 40
"""Up to this magnitude, the product of two exponentials is finite in float32."""

_compile_loop = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def gather_sum(
    table: Tensor, source: Tensor, destination: Tensor, weight: Tensor, row_count: int
) -> Tensor:
    """Return [row_count, dimensions] weighted sums of the rows of `table`.

    `source`, `destination` and `weight` are [pairs]. Each pair adds `weight * table[source]` to
    the row `destination`.
    """
    if table.is_cpu:
        return _GatherSum.apply(table, source, destination, weight, row_count)
    return gather_sum_in_torch(table, source, destination, weight, row_count)


def gather_rows(table: Tensor, indices: Tensor) -> Tensor:
    """Return `table[indices]`, with a faster backward pass than torch's indexing."""
    destination = torch.arange(len(indices), device=table.device)
    return gather_sum(table, indices, destination, table.new_ones(len(indices)), len(indices))


def compute_gate(
    left: Tensor, right: Tensor, vector: Tensor, left_index: Tensor, right_index: Tensor
) -> Tensor:
    """Return the [pairs] values of `sigmoid(left[left_index] + right[right_index]) @ vector`."""
    if left.is_cpu:
        return _Gate.apply(left, right, vector, left_index, right_index)
    return compute_gate_in_torch(left, right, vector, left_index, right_index)


def gather_sum_in_torch(
    table: Tensor, source: Tensor, destination: Tensor, weight: Tensor, row_count: int
) -> Tensor:
    """Compute `gather_sum` with torch operations, on any device."""
    sums = table.new_zeros(row_count, table.shape[1])
    return sums.index_add(0, destination, table[source] * weight[:, None])


def compute_gate_in_torch(
    left: Tensor, right: Tensor, vector: Tensor, left_index: Tensor, right_index: Tensor
) -> Tensor:
    """Compute `compute_gate` with torch operations, on any device."""
    return torch.sigmoid(left[left_index] + right[right_index]) @ vector


def compute_dot_products(
    left: Floats, right: Floats, left_index: Ints, right_index: Ints
) -> Floats:
    """Return the [pairs] dot products of the rows `left[left_index]` and `right[right_index]`."""
    return _compute_dot_products(
        left, right, left_index.astype(np.int64), right_index.astype(np.int64)
    )


class _GatherSum(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, table: Tensor, source: Tensor, destination: Tensor, weight: Tensor, row_count: int
    ) -> Tensor:
        ctx.save_for_backward(table, source, destination, weight)
        values, sources, destinations, weights = _to_arrays(table, source, destination, weight)
        return torch.from_numpy(_gather_sum(values, sources, destinations, weights, row_count))

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        table, source, destination, weight, gradient = _to_arrays(
            *ctx.saved_tensors, *output_gradients
        )
        table_gradient = torch.from_numpy(
            _gather_sum(gradient, destination, source, weight, len(table))
        )
        weight_gradient = None
        if ctx.needs_input_grad[3]:
            weight_gradient = torch.from_numpy(
                _compute_dot_products(table, gradient, source, destination)
            )
        return table_gradient, None, None, weight_gradient, None


class _Gate(torch.autograd.Function):
    """Uses sigmoid(a + b) = 1 / (1 + exp(-a) exp(-b)): one exponential per row, none per pair."""

    @staticmethod
    def forward(
        ctx: Any,
        left: Tensor,
        right: Tensor,
        vector: Tensor,
        left_index: Tensor,
        right_index: Tensor,
    ) -> Tensor:
        left_exp = left.clamp(-MAX_GATE_INPUT, MAX_GATE_INPUT).neg_().exp_()
        right_exp = right.clamp(-MAX_GATE_INPUT, MAX_GATE_INPUT).neg_().exp_()
        tensors = (left_exp, right_exp, vector, left_index, right_index)
        ctx.save_for_backward(*tensors)
        return torch.from_numpy(_compute_gate(*_to_arrays(*tensors)))

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        gradients = _compute_gate_gradients(*_to_arrays(*ctx.saved_tensors, *output_gradients))
        return *map(torch.from_numpy, gradients), None, None


def _to_arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@_compile_loop
def _gather_sum(
    table: Floats, source: Ints, destination: Ints, weight: Floats, row_count: int
) -> Floats:
    sums = np.zeros((row_count, table.shape[1]), table.dtype)
    for pair in range(len(source)):
        sum_row = sums[destination[pair]]
        source_row = table[source[pair]]
        pair_weight = weight[pair]
        for column in range(len(source_row)):
            sum_row[column] += pair_weight * source_row[column]
    return sums


@_compile_loop
def _compute_dot_products(
    left: Floats, right: Floats, left_index: Ints, right_index: Ints
) -> Floats:
    products = np.empty(len(left_index), left.dtype)
    for pair in range(len(left_index)):
        left_row = left[left_index[pair]]
        right_row = right[right_index[pair]]
        total = np.float32(0)
        for column in range(len(left_row)):
            total += left_row[column] * right_row[column]
        products[pair] = total
    return products


@_compile_loop
def _compute_gate(
    left_exp: Floats, right_exp: Floats, vector: Floats, left_index: Ints, right_index: Ints
) -> Floats:
    gates = np.empty(len(left_index), left_exp.dtype)
    one = np.float32(1)  # a literal 1 would promote the arithmetic to float64
    for pair in range(len(left_index)):
        left_row = left_exp[left_index[pair]]
        right_row = right_exp[right_index[pair]]
        total = np.float32(0)
        for column in range(len(left_row)):
            total += vector[column] / (one + left_row[column] * right_row[column])
        gates[pair] = total
    return gates


@_compile_loop
def _compute_gate_gradients(
    left_exp: Floats,
    right_exp: Floats,
    vector: Floats,
    left_index: Ints,
    right_index: Ints,
    output_gradient: Floats,
) -> tuple[Floats, Floats, Floats]:
    left_gradient = np.zeros(left_exp.shape, left_exp.dtype)
    right_gradient = np.zeros(right_exp.shape, left_exp.dtype)
    vector_gradient = np.zeros(len(vector), left_exp.dtype)
    one = np.float32(1)
    for pair in range(len(left_index)):
        left_row = left_exp[left_index[pair]]
        right_row = right_exp[right_index[pair]]
        pair_gradient = output_gradient[pair]
        left_gradient_row = left_gradient[left_index[pair]]
        right_gradient_row = right_gradient[right_index[pair]]
        for column in range(len(left_row)):
            sigmoid = one / (one + left_row[column] * right_row[column])
            vector_gradient[column] += pair_gradient * sigmoid
            input_gradient = pair_gradient * vector[column] * sigmoid * (one - sigmoid)
            left_gradient_row[column] += input_gradient
            right_gradient_row[column] += input_gradient
    return left_gradient, right_gradient, vector_gradient
