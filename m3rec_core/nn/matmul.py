"""Matrix products, which are most of the training time.

Large products run in bfloat16 if the CPU supports it, which makes them about four times as fast.
Weights, gradients and all scoring stay in float32.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from m3rec_core.data.arrays import Floats, Ints

HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
MIN_BFLOAT16_MULTIPLICATIONS = 2**24
"""For a smaller product, the conversion costs more than it saves."""
PADDING_BLOCK_ROWS = 128


def apply_linear(rows: Tensor, weight: Tensor) -> Tensor:
    """Return `rows @ weight.T` for [rows, inputs] `rows` and an [outputs, inputs] `weight`."""
    if _should_use_bfloat16(rows, weight):
        return _BFloat16Linear.apply(rows, weight)
    return rows @ weight.T


def compute_log_partition(
    query: Tensor, keys: Tensor, offset: Floats, excluded_cells: tuple[Ints, Ints]
) -> Tensor:
    """Return the [rows] logsumexp over the columns of `query @ keys.T + offset`.

    Args:
        query: [rows, width].
        keys: [columns, width].
        offset: [columns], added to the logits of every row.
        excluded_cells: The row indices and column indices of the logits to omit from the sum.
    """
    use_bfloat16 = _should_use_bfloat16(query, keys)
    return _LogPartition.apply(query, keys, offset, excluded_cells, use_bfloat16)


def _should_use_bfloat16(rows: Tensor, weight: Tensor) -> bool:
    is_cpu_training = torch.is_grad_enabled() and rows.is_cpu
    is_large = len(rows) * weight.numel() >= MIN_BFLOAT16_MULTIPLICATIONS
    return HAS_BFLOAT16 and is_cpu_training and is_large


def _to_padded_bfloat16(rows: Tensor) -> Tensor:
    """Convert `rows`, and pad them with zeros, because oneDNN compiles a kernel per shape."""
    padded_count = len(rows) + -len(rows) % PADDING_BLOCK_ROWS
    padded = rows.new_empty(padded_count, rows.shape[1], dtype=torch.bfloat16)
    padded[: len(rows)] = rows
    padded[len(rows) :] = 0
    return padded


class _BFloat16Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor) -> Tensor:
        padded_rows = _to_padded_bfloat16(rows)
        weight = weight.bfloat16()
        ctx.save_for_backward(padded_rows, weight)
        return (padded_rows @ weight.T)[: len(rows)].float()

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor, Tensor]:
        padded_rows, weight = ctx.saved_tensors
        (gradient,) = output_gradients
        padded_gradient = _to_padded_bfloat16(gradient)
        rows_gradient = (padded_gradient @ weight)[: len(gradient)].float()
        weight_gradient = (padded_gradient.T @ padded_rows).float()
        return rows_gradient, weight_gradient


class _LogPartition(torch.autograd.Function):
    """Saves the softmax instead of the logits: the backward pass is two products with it."""

    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        keys: Tensor,
        offset: Floats,
        excluded_cells: tuple[Ints, Ints],
        use_bfloat16: bool,
    ) -> Tensor:
        ctx.column_count = len(keys)
        ctx.convert_operand = _to_padded_bfloat16 if use_bfloat16 else torch.detach
        keys = ctx.convert_operand(keys)
        offset = np.append(offset, np.full(len(keys) - len(offset), -np.inf))
        logits = torch.addmm(torch.as_tensor(offset).to(keys), ctx.convert_operand(query), keys.T)
        logits[tuple(map(torch.as_tensor, excluded_cells))] = -torch.inf
        max_logit = logits.amax(dim=1)
        probabilities = torch.softmax(logits, dim=1, out=logits)
        ctx.save_for_backward(query, keys, probabilities)
        log_partition = max_logit.to(query) - probabilities.amax(dim=1).to(query).log()
        return log_partition[: len(query)]

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        query, keys, probabilities = ctx.saved_tensors
        gradient = output_gradients[0][:, None]
        query_gradient = gradient * (probabilities @ keys)[: len(query)]
        keys_gradient = probabilities.T @ ctx.convert_operand(gradient * query)
        return query_gradient, keys_gradient[: ctx.column_count].to(query), None, None, None
