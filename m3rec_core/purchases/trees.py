"""One minibatch's Extremely Randomized Trees as flat arrays, and the kernel that evaluates them.

A standard multi-output tree stores a value for every item at every node. Here, a leaf stores only
the items whose rates in it differ most from the minibatch's base rates.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.purchases.estimator import EstimatorSchema

RESIDUAL_SCALE = 2**15 - 1
"""A leaf stores each residual multiplied by this and rounded, as an int16."""


@dataclass(frozen=True)
class ExtraTrees:
    """The trees of one minibatch.

    A node reference, in `roots` and `children`, is a split's index or the bitwise complement of a
    leaf's index. A residual is an item's rate in a leaf minus its base rate.
    """

    schema: EstimatorSchema
    base_rates: Floats  # [outputs]: the mean label of the minibatch
    importances: Floats  # [features]
    roots: Ints  # [trees]
    split_features: Ints  # [splits]
    thresholds: Floats  # [splits]
    children: Ints  # [splits, 2]: the node for values up to the threshold, and for values above it
    leaf_outputs: NDArray[np.uint8]  # [leaves, outputs per leaf]
    leaf_residuals: NDArray[np.int16]  # [leaves, outputs per leaf], scaled by RESIDUAL_SCALE

    def accumulate_residuals(
        self,
        feature_values: Floats,
        feature_map: Ints,
        output_map: Ints,
        weight: float,
        residual_sums: Floats,
    ) -> None:
        """Add `weight` times the trees' mean residuals to `residual_sums`.

        Args:
            feature_values: [any features, players], the transposed feature vectors.
            feature_map: [features], the row of `feature_values` for each feature of the schema.
            output_map: [outputs], the column of `residual_sums` for each output of the schema.
            weight: The weight of these trees in the forest.
            residual_sums: [players, any items], updated in place.
        """
        _accumulate_leaf_residuals(
            feature_values=feature_values,
            roots=self.roots,
            split_features=feature_map[self.split_features],
            thresholds=self.thresholds,
            children=self.children,
            leaf_outputs=self.leaf_outputs,
            leaf_residuals=self.leaf_residuals,
            output_map=output_map,
            scale=weight / len(self.roots) / RESIDUAL_SCALE,
            residual_sums=residual_sums,
        )


@numba.njit(cache=True, nogil=True)
def _accumulate_leaf_residuals(
    feature_values: Floats,
    roots: Ints,
    split_features: Ints,
    thresholds: Floats,
    children: Ints,
    leaf_outputs: NDArray[np.uint8],
    leaf_residuals: Ints,
    output_map: Ints,
    scale: float,
    residual_sums: Floats,
) -> None:
    """Traverse each tree once for all players: a split partitions its range of `rows` in two."""
    rows = np.empty(len(residual_sums), np.uint32)
    buffer = np.empty(len(residual_sums), np.uint32)
    leaf_width = leaf_outputs.shape[1]
    columns = np.empty(leaf_width, np.uint32)
    residuals = np.empty(leaf_width, np.float32)
    for root in roots:
        rows[:] = np.arange(len(rows))
        stack = [(np.int64(root), 0, len(rows))]
        while stack:
            node, start, end = stack.pop()
            while node >= 0 and start < end:
                values = feature_values[split_features[node]]
                middle = _partition_rows(rows, start, end, values, thresholds[node], buffer)
                if middle < end:
                    stack.append((np.int64(children[node, 1]), middle, end))
                node = children[node, 0]
                end = middle
            if start < end:
                for entry in range(leaf_width):
                    columns[entry] = output_map[leaf_outputs[~node, entry]]
                    residuals[entry] = scale * leaf_residuals[~node, entry]
                for index in range(start, end):
                    for entry in range(leaf_width):
                        residual_sums[rows[index], columns[entry]] += residuals[entry]


@numba.njit(inline="always")
def _partition_rows(
    rows: NDArray, start: int, end: int, values: Floats, threshold: float, buffer: NDArray
) -> Any:
    """Move the `rows[start:end]` whose `values` exceed `threshold` last, and return their start.

    The loop has no branch, and its indices are unsigned so that numba omits its sign checks.
    """
    left_end = np.uint64(start)
    right_count = np.uint64(0)
    for index in range(left_end, np.uint64(end)):
        row = rows[index]
        rows[left_end] = row
        buffer[right_count] = row
        is_right = values[row] > threshold
        left_end += np.uint64(not is_right)
        right_count += np.uint64(is_right)
    for index in range(right_count):
        rows[left_end + index] = buffer[index]
    return np.int64(left_end)
