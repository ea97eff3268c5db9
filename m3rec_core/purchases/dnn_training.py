"""Train the DNN (the paper's section III.E.3) on the same minibatches as the trees."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from m3rec_core.nn.matmul import apply_linear
from m3rec_core.purchases.dnn import PurchaseDNN, compute_logits
from m3rec_core.purchases.minibatches import Minibatch

EPOCHS_PER_MINIBATCH = 5
INPUT_DROPOUT_RATE = 0.2
HIDDEN_DROPOUT_RATE = 0.5
SAMPLES_PER_STEP = 512
LEARNING_RATE = 3e-4


def train_dnn(
    dnn: PurchaseDNN, minibatches: Iterable[Minibatch], rng: np.random.Generator
) -> PurchaseDNN:
    """Return a copy of `dnn` trained on `minibatches`, which must all have its schema.

    `rng` shuffles the samples and draws the dropout masks.
    """
    weights = [torch.tensor(weight, requires_grad=True) for weight in dnn.weights]
    biases = [torch.tensor(bias, requires_grad=True) for bias in dnn.biases]
    optimizer = torch.optim.AdamW(weights + biases, LEARNING_RATE, weight_decay=0, fused=True)
    for minibatch in minibatches:
        inputs = torch.from_numpy(dnn.standardize_vectors(minibatch.vectors))
        labels = torch.from_numpy(minibatch.labels.toarray())
        for _ in range(EPOCHS_PER_MINIBATCH):
            for rows in torch.from_numpy(rng.permutation(len(inputs))).split(SAMPLES_PER_STEP):
                _compute_loss(inputs[rows], labels[rows], weights, biases, rng).backward()
                optimizer.step()
                optimizer.zero_grad()
    return replace(
        dnn,
        weights=tuple(weight.detach().numpy() for weight in weights),
        biases=tuple(bias.detach().numpy() for bias in biases),
    )


def _compute_loss(
    inputs: Tensor,
    labels: Tensor,
    weights: list[Tensor],
    biases: list[Tensor],
    rng: np.random.Generator,
) -> Tensor:
    """Return one step's binary cross-entropy, with dropout, divided by `SAMPLES_PER_STEP`."""
    logits = compute_logits(
        _apply_dropout(inputs, INPUT_DROPOUT_RATE, rng),
        weights,
        biases,
        apply_linear=apply_linear,
        apply_activation=lambda values: _apply_dropout(F.relu(values), HIDDEN_DROPOUT_RATE, rng),
    )
    return F.binary_cross_entropy_with_logits(logits, labels, reduction="sum") / SAMPLES_PER_STEP


def _apply_dropout(values: Tensor, dropout_rate: float, rng: np.random.Generator) -> Tensor:
    """Draw the mask from `rng`, because torch's dropout would use the process-wide generator."""
    mask = rng.random(values.shape, np.float32) >= dropout_rate
    return values * torch.from_numpy(mask * np.float32(1 / (1 - dropout_rate)))
