"""Equation 6: the cross-entropy of one task, under a full or a sampled softmax."""

import torch
from torch import Tensor

from m3rec_core.m3rec.data.batches import TrainingBatch
from m3rec_core.m3rec.data.softmax_columns import OOV_COLUMN
from m3rec_core.m3rec.network.towers import TowerOutput
from m3rec_core.nn.kernels import gather_rows
from m3rec_core.nn.matmul import compute_log_partition

MASKED_LOGIT = -1e4
"""A logit whose probability is zero, but whose gradients are finite."""
MIN_RELATIVE_LOGIT = -60


def compute_loss(batch: TrainingBatch, output: TowerOutput) -> Tensor:
    """Return the weighted mean cross-entropy of the labels of `batch`, given a tower's `output`."""
    column_keys = gather_rows(output.keys, torch.as_tensor(batch.inputs.column_input_rows))
    log_partition = compute_log_partition(
        output.query, column_keys, batch.columns.logit_correction, batch.excluded_cells
    )
    label_point = torch.as_tensor(batch.labels.point)
    label_queries = gather_rows(output.query, label_point)
    label_keys = gather_rows(column_keys, torch.as_tensor(batch.columns.label_column))
    label_logits = (label_queries * label_keys).sum(dim=1)

    pairs = batch.inputs.pairs
    if not pairs.is_excluded.all():
        is_excluded = torch.as_tensor(pairs.is_excluded)
        repeat_logits = output.repeat_logits.masked_fill(is_excluded, MASKED_LOGIT)
        log_partition = _add_repeats_to_partition(
            log_partition, repeat_logits, torch.as_tensor(pairs.point)
        )
        label_logits = _add_repeats_to_labels(label_logits, repeat_logits, batch)

    weights = batch.labels.weight / batch.labels.weight.sum()
    cross_entropy = log_partition[label_point] - label_logits
    return cross_entropy @ torch.as_tensor(weights, dtype=log_partition.dtype)


def _add_repeats_to_partition(
    log_partition: Tensor, repeat_logits: Tensor, pair_point: Tensor
) -> Tensor:
    """Return the logsumexp of the [points] `log_partition` and each point's `repeat_logits`."""
    max_logit = log_partition.detach().scatter_reduce(0, pair_point, repeat_logits.detach(), "amax")
    repeat_terms = (repeat_logits - max_logit[pair_point]).clamp(min=MIN_RELATIVE_LOGIT).exp()
    partition = (log_partition - max_logit).exp().index_add(0, pair_point, repeat_terms)
    return max_logit + partition.log()


def _add_repeats_to_labels(
    label_logits: Tensor, repeat_logits: Tensor, batch: TrainingBatch
) -> Tensor:
    """Return the logsumexp of the [labels] `label_logits` and each label's repeat logit."""
    label_pair = torch.as_tensor(batch.label_pair)
    label_repeat_logits = repeat_logits[label_pair].masked_fill(label_pair < 0, MASKED_LOGIT)
    # As in scoring, a repeated target without its own column has only its repeat logit.
    is_oov_repeat = (label_pair >= 0) & (torch.as_tensor(batch.columns.label_column) == OOV_COLUMN)
    label_logits = label_logits.masked_fill(is_oov_repeat, MASKED_LOGIT)
    return torch.logaddexp(label_logits, label_repeat_logits)
