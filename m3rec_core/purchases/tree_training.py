"""Fit Extremely Randomized Trees to one minibatch (the paper's section III.E).

The cost of a standard multi-output split is proportional to the number of items. These trees split
on a few random projections of the labels instead, which preserve the distances between baskets.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.purchases.minibatches import Minibatch
from m3rec_core.purchases.trees import RESIDUAL_SCALE, ExtraTrees

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree

PROJECTION_COUNT = 8
SPLIT_SAMPLE_SHARE = 1 / 3
"""Each tree chooses its splits on this share of the samples. Its leaf values use all samples."""
MIN_LEAF_SAMPLES = 4
MAX_LEAF_OUTPUTS = 16


@dataclass(frozen=True)
class _FlatTree:
    """One tree's segment of each array of `ExtraTrees`."""

    root: int
    split_features: Ints
    thresholds: Floats
    children: Ints
    leaf_outputs: NDArray[np.uint8]
    leaf_residuals: NDArray[np.int16]


def fit_trees(minibatch: Minibatch, tree_count: int, rng: np.random.Generator) -> ExtraTrees:
    """Fit `tree_count` trees to `minibatch`, with all randomness drawn from `rng`."""
    # Thresholds are uniform over a feature's range. Fourth roots keep outliers from dominating it.
    scaled_vectors = np.copysign(np.sqrt(np.sqrt(np.abs(minibatch.vectors))), minibatch.vectors)
    column_major_vectors = np.asfortranarray(scaled_vectors)
    base_rates = minibatch.base_rates
    importances = np.zeros(scaled_vectors.shape[1], np.float32)
    flat_trees = []
    split_count = 0
    leaf_count = 0
    for _ in range(tree_count):
        tree = _fit_tree(column_major_vectors, minibatch.labels, rng)
        importances += tree.compute_feature_importances().clip(0)
        flat_tree = _flatten_tree(
            tree, scaled_vectors, minibatch.labels, base_rates, split_count, leaf_count
        )
        flat_trees.append(flat_tree)
        split_count += len(flat_tree.thresholds)
        leaf_count += len(flat_tree.leaf_outputs)
    return ExtraTrees(
        schema=minibatch.schema,
        base_rates=base_rates,
        importances=importances,
        roots=np.array([tree.root for tree in flat_trees], np.int32),
        split_features=np.concatenate([tree.split_features for tree in flat_trees]),
        thresholds=np.concatenate([tree.thresholds for tree in flat_trees]),
        children=np.concatenate([tree.children for tree in flat_trees]),
        leaf_outputs=np.concatenate([tree.leaf_outputs for tree in flat_trees]),
        leaf_residuals=np.concatenate([tree.leaf_residuals for tree in flat_trees]),
    )


def _fit_tree(vectors: Floats, labels: csr_array, rng: np.random.Generator) -> Tree:
    from sklearn.tree import ExtraTreeRegressor  # slow to import, and only executors need it

    is_sampled = rng.permutation(len(vectors)) < SPLIT_SAMPLE_SHARE * len(vectors)
    regressor = ExtraTreeRegressor(
        min_samples_leaf=MIN_LEAF_SAMPLES, max_features="sqrt", random_state=rng.integers(2**31)
    )
    projections = _project_labels(labels, rng)
    return regressor.fit(vectors, projections, sample_weight=is_sampled, check_input=False).tree_


def _project_labels(labels: csr_array, rng: np.random.Generator) -> Floats:
    """Reduce the [samples, outputs] `labels` to at most `PROJECTION_COUNT` dense columns."""
    if labels.shape[1] <= PROJECTION_COUNT:
        return labels.toarray().astype(float)
    return labels @ rng.standard_normal((labels.shape[1], PROJECTION_COUNT))


def _flatten_tree(
    tree: Tree,
    scaled_vectors: Floats,
    labels: csr_array,
    base_rates: Floats,
    split_offset: int,
    leaf_offset: int,
) -> _FlatTree:
    """Convert `tree`, indexing its splits from `split_offset` and its leaves from `leaf_offset`."""
    is_split = tree.children_left >= 0
    split_index = np.cumsum(is_split) - 1
    leaf_index = np.cumsum(~is_split) - 1
    references = np.where(is_split, split_offset + split_index, ~(leaf_offset + leaf_index))
    children = references[np.column_stack([tree.children_left, tree.children_right])]
    thresholds = np.copysign(tree.threshold**4, tree.threshold)  # in the features' original units
    sample_leaves = leaf_index[tree.apply(scaled_vectors)]
    leaf_outputs, leaf_residuals = _compute_leaf_residuals(sample_leaves, labels, base_rates)
    return _FlatTree(
        root=references[0],
        split_features=tree.feature[is_split].astype(np.int32),
        thresholds=thresholds[is_split].astype(np.float32),
        children=children[is_split].astype(np.int32),
        leaf_outputs=leaf_outputs.astype(np.uint8),
        leaf_residuals=np.rint(RESIDUAL_SCALE * leaf_residuals).astype(np.int16),
    )


def _compute_leaf_residuals(
    sample_leaves: Ints, labels: csr_array, base_rates: Floats
) -> tuple[Ints, Floats]:
    """Return the outputs with the largest absolute residuals in each leaf, and those residuals.

    `sample_leaves` is each sample's leaf index. Both results are [leaves, outputs per leaf].
    """
    sample_counts = np.bincount(sample_leaves)
    output_count = labels.shape[1]
    cells = np.repeat(sample_leaves, np.diff(labels.indptr)) * output_count + labels.indices
    label_counts = np.bincount(cells, minlength=len(sample_counts) * output_count)
    rates = label_counts.reshape(-1, output_count) / sample_counts[:, None]
    residuals = (rates - base_rates).astype(np.float32)
    leaf_width = min(MAX_LEAF_OUTPUTS, output_count)
    outputs = np.argpartition(-np.abs(residuals), leaf_width - 1, axis=1)[:, :leaf_width]
    return outputs, np.take_along_axis(residuals, outputs, axis=1)
