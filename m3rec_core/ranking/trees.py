"""LightGBM's trees as plain arrays, which are stored without pickle and evaluated much faster."""

from collections.abc import Iterator
from dataclasses import dataclass

import numba
import numpy as np

from m3rec_core.data.arrays import Floats, Ints

BLOCK_SIZE = 512
"""The number of candidates that traverse a tree together, in SIMD instructions."""


@dataclass(frozen=True)
class BoostedTrees:
    """The nodes of all trees, in preorder. A node's left child is the next node."""

    tree_offsets: Ints  # [trees + 1]: a tree's first node is its root
    split_feature: Ints  # [nodes]: -1 at a leaf
    threshold: Floats  # [nodes]: a value up to and including it goes to the left child
    right_child: Ints  # [nodes]
    value: Floats  # [nodes]

    @classmethod
    def from_lightgbm_dump(cls, dump: dict) -> BoostedTrees:
        """Convert `dump`, the result of `Booster.dump_model()`."""
        tree_offsets = [0]
        nodes: list[tuple[float, ...]] = []
        for tree in dump["tree_info"]:
            nodes.extend(_flatten_subtree(tree["tree_structure"], tree_offsets[-1]))
            tree_offsets.append(len(nodes))
        split_feature, threshold, right_child, value = np.array(nodes).reshape(-1, 4).T
        return cls(
            tree_offsets=np.array(tree_offsets, np.int32),
            split_feature=split_feature.astype(np.int32),
            # Rounding down preserves the outcome of the comparison for every float32 feature.
            threshold=_round_down_to_float32(threshold),
            right_child=right_child.astype(np.int32),
            value=value.astype(np.float32),
        )

    def predict(self, features: Floats) -> Floats:
        """Return the [candidates] sums of leaf values for the [features, candidates] `features`."""
        return self._evaluate_trees(features, self.value[:, None])[:, 0]

    def compute_contributions(self, features: Floats, feature_sets: Ints, set_count: int) -> Floats:
        """Return [candidates, set_count]: how much the splits on each feature set change the sum.

        `features` is [features, candidates], and `feature_sets` holds each feature's set index.
        """
        path_contributions = _compute_path_contributions(
            self.split_feature, self.right_child, self.value, feature_sets, set_count
        )
        return self._evaluate_trees(np.ascontiguousarray(features), path_contributions)

    def _evaluate_trees(self, features: Floats, node_outputs: Floats) -> Floats:
        return _sum_leaf_outputs(
            features,
            node_outputs,
            self.tree_offsets,
            self.split_feature,
            self.threshold,
            self.right_child,
        )


def _flatten_subtree(node: dict, node_index: int) -> Iterator[tuple[float, ...]]:
    """Yield (split_feature, threshold, right_child, value) for `node` and its descendants."""
    if "leaf_value" in node:
        yield -1, 0, -1, node["leaf_value"]
        return
    left_nodes = list(_flatten_subtree(node["left_child"], node_index + 1))
    right_child = node_index + 1 + len(left_nodes)
    yield node["split_feature"], node["threshold"], right_child, node["internal_value"]
    yield from left_nodes
    yield from _flatten_subtree(node["right_child"], right_child)


def _round_down_to_float32(values: Floats) -> Floats:
    nearest = values.astype(np.float32)
    return np.where(nearest > values, np.nextafter(nearest, -np.inf), nearest)


@numba.njit(cache=True, nogil=True)
def _sum_leaf_outputs(
    features: Floats,
    node_outputs: Floats,
    tree_offsets: Ints,
    split_feature: Ints,
    threshold: Floats,
    right_child: Ints,
) -> Floats:
    """Return the [candidates, outputs] sums of the [nodes, outputs] `node_outputs` at the leaves.

    It tests every node for every candidate. That is many times the work of following one path per
    tree, but it has no branches.
    """
    sums = np.zeros((features.shape[1], node_outputs.shape[1]), np.float32)
    current_node = np.empty(BLOCK_SIZE, np.int32)
    for start in range(0, len(sums), BLOCK_SIZE):
        block_sums = sums[start : start + BLOCK_SIZE]
        for tree in range(len(tree_offsets) - 1):
            current_node[:] = tree_offsets[tree]
            for node in range(tree_offsets[tree], tree_offsets[tree + 1]):
                if split_feature[node] >= 0:
                    values = features[split_feature[node], start : start + BLOCK_SIZE]
                    node_threshold = threshold[node]
                    node_int32 = np.int32(node)
                    left_step = np.int32(1)
                    right_step = np.int32(right_child[node] - node)
                    # Candidates at other nodes add 0: a masked store is 4x slower on some CPUs.
                    for i in range(len(values)):
                        step = left_step if values[i] <= node_threshold else right_step
                        current_node[i] += step if current_node[i] == node_int32 else np.int32(0)
            for column in range(block_sums.shape[1]):
                for i in range(len(block_sums)):
                    block_sums[i, column] += node_outputs[np.uint32(current_node[i]), column]
    return sums


@numba.njit(cache=True, nogil=True)
def _compute_path_contributions(
    split_feature: Ints, right_child: Ints, value: Floats, feature_sets: Ints, set_count: int
) -> Floats:
    """Return [nodes, set_count]: the changes of `value` from the root, by the splits' sets."""
    contributions = np.zeros((len(split_feature), set_count), np.float32)
    for node in np.flatnonzero(split_feature >= 0):
        for child in (node + 1, np.int64(right_child[node])):
            contributions[child] = contributions[node]
            contributions[child, feature_sets[split_feature[node]]] += value[child] - value[node]
    return contributions
