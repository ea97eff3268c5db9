"""A training batch: one tower's inputs, labels and softmax columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.m3rec.data.group_inputs import MemberInputs
from m3rec_core.m3rec.data.inputs import ModelInputs
from m3rec_core.m3rec.data.softmax_columns import OOV_COLUMN, SoftmaxColumns


@dataclass(frozen=True)
class BatchLabels:
    """The targets to predict. Every field is [labels], and a point can have several labels."""

    point: Ints
    target: Ints
    weight: Floats

    def __len__(self) -> int:
        return len(self.target)


@dataclass(frozen=True)
class TrainingBatch:
    """One tower's examples for one training step."""

    inputs: ModelInputs
    labels: BatchLabels
    columns: SoftmaxColumns
    members: MemberInputs | None = None  # only for the group tower

    @cached_property
    def label_pair(self) -> Ints:
        """[labels]: the index of the history pair with the label's point and target, or -1."""
        pairs = self.inputs.pairs
        if len(self.labels) == 0 or len(pairs.target) == 0:
            return np.full(len(self.labels), -1)
        point_count = self.inputs.graphs.window_count
        target_count = max(pairs.target.max(), self.labels.target.max()) + 1
        offsets = np.searchsorted(pairs.point, np.arange(point_count + 1))
        # The stored indices start at 1, because a missing entry reads as 0.
        pair_lookup = csr_array(
            (np.arange(offsets[-1]) + 1, pairs.target, offsets), (point_count, target_count)
        )
        return pair_lookup[self.labels.point, self.labels.target] - 1

    @cached_property
    def excluded_cells(self) -> tuple[Ints, Ints]:
        """The point and the softmax column of each excluded pair that has its own column."""
        inputs = self.inputs
        input_row_column = np.full(len(inputs.table_rows), OOV_COLUMN, np.int64)
        input_row_column[inputs.column_input_rows] = np.arange(len(inputs.column_input_rows))
        pair_column = input_row_column[inputs.pairs.input_row]
        is_excluded = inputs.pairs.is_excluded & (pair_column != OOV_COLUMN)
        return inputs.pairs.point[is_excluded], pair_column[is_excluded]


@dataclass(frozen=True)
class WeightedBatch:
    """One term of the joint loss (equation 7)."""

    tower_index: int
    weight: float
    batch: TrainingBatch
