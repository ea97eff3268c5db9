"""Equation 7: Adam on the weighted sum of the tasks' losses."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import nn

from m3rec_core.m3rec.data.batches import TrainingBatch, WeightedBatch
from m3rec_core.m3rec.network.loss import compute_loss
from m3rec_core.m3rec.network.multi_task import MultiTaskNetwork
from m3rec_core.m3rec.variants import ModelVariant
from m3rec_core.m3rec.weight_tracking import UPDATE_INTERVAL_STEPS


class Trainer:
    """Trains `network` with the warm-up, weight decay and weight tracking of `variant`."""

    def __init__(
        self, network: MultiTaskNetwork, variant: ModelVariant, learning_rate: float
    ) -> None:
        self.step_count = 0
        self._network = network.train()
        self._learning_rate = learning_rate
        self._warmup_steps = variant.warmup_steps
        self._weight_tracker = variant.weight_tracker_class(network)
        self._optimizers = _create_optimizers(network, learning_rate, variant.weight_decay)

    def train_step(self, batches: Iterable[WeightedBatch]) -> None:
        """Take one optimizer step on the joint loss of `batches`."""
        for weighted_batch in batches:
            batch = weighted_batch.batch
            output = self._network(weighted_batch.tower_index, batch.inputs, batch.members)
            (weighted_batch.weight * compute_loss(batch, output)).backward()
        self.step_count += 1
        learning_rate = self._learning_rate * min(self.step_count / self._warmup_steps, 1)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
            optimizer.zero_grad()
        if self.step_count % UPDATE_INTERVAL_STEPS == 0:
            self._weight_tracker.update_weights(self.step_count)

    def finish_training(self) -> MultiTaskNetwork:
        """Return the network with the resulting weights."""
        if self.step_count % UPDATE_INTERVAL_STEPS != 0:
            self._weight_tracker.update_weights(self.step_count)
        return self._weight_tracker.get_network()

    @torch.no_grad()
    def evaluate_loss(self, task_index: int, batches: list[TrainingBatch]) -> float:
        """Return the resulting weights' mean loss on `batches` of a task, or 0 without batches."""
        if not batches:
            return 0
        network = self._weight_tracker.get_network()
        losses = [
            float(compute_loss(batch, network(task_index, batch.inputs))) for batch in batches
        ]
        weights = [batch.labels.weight.sum() for batch in batches]
        return float(np.average(losses, weights=weights))


def _create_optimizers(
    network: MultiTaskNetwork, learning_rate: float, weight_decay: float
) -> list[torch.optim.Optimizer]:
    """Return AdamW for the dense parameters, and SparseAdam for any sparse embedding tables."""
    sparse_parameters = [
        table.weight
        for table in network.tables.values()
        if isinstance(table, nn.Embedding) and table.sparse
    ]
    dense_parameters = [
        parameter
        for parameter in network.parameters()
        if not any(parameter is sparse_parameter for sparse_parameter in sparse_parameters)
    ]
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(dense_parameters, learning_rate, weight_decay=weight_decay, fused=True)
    ]
    if sparse_parameters:
        optimizers.append(torch.optim.SparseAdam(sparse_parameters, learning_rate))
    return optimizers
