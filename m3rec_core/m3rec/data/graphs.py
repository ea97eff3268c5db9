"""The sequence graphs of a batch of windows (the paper's Figure 3), with equal nodes merged.

After a layer, a node's state depends only on its previous state and on those of its in-neighbors
and out-neighbors. Nodes that agree on these are computed once, in whichever windows they occur.
Advancing a window by one action changes at most four nodes, so L windows of one sequence cost about
3L node updates in the first layer. A graph per window costs L times the window length.
"""

from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Floats, Ints, compute_offsets
from m3rec_core.data.indexing import factorize_values

INCOMING = 0
OUTGOING = 1
SELF_LOOP = 2
EDGE_TYPE_COUNT = 3


@dataclass(frozen=True)
class MessagePassingIndex:
    """The edges along which one layer computes its distinct output states from its input states."""

    previous_state: Ints  # [output states]: the input state that each one updates
    source: Ints  # [edges]: EDGE_TYPE_COUNT * the sending input state + the edge type
    destination: Ints  # [edges]: the receiving output state
    weight: Floats  # [edges]: 1 / the destination's degree in that edge type


@dataclass(frozen=True)
class SequenceGraphs:
    """The graphs of a batch's windows. There is one window per prediction point."""

    table_rows: Ints  # [input states]: the embeddings that enter the first layer
    layer_indexes: tuple[MessagePassingIndex, ...]  # by layer
    offsets: Ints  # [windows + 1], into positions
    window: Ints  # [positions]
    state: Ints  # [positions]: the output state of the last layer

    @classmethod
    def from_windows(cls, table_rows: Ints, lengths: Ints, layer_count: int) -> SequenceGraphs:
        """Build the graphs for a network with `layer_count` layers.

        `table_rows` is [positions], the concatenated windows, and `lengths` is [windows].
        """
        window = np.repeat(np.arange(len(lengths)), lengths)
        distinct_rows, row_code = factorize_values(table_rows)
        node_keys, node = factorize_values(window * len(distinct_rows) + row_code)
        node_state = node_keys % max(len(distinct_rows), 1)

        is_same_window = window[1:] == window[:-1]
        edge_keys, _ = factorize_values((node[:-1] << 32 | node[1:])[is_same_window])
        tail = edge_keys >> 32
        head = edge_keys & 0xFFFFFFFF

        layer_indexes = []
        for _ in range(layer_count):
            output_state, state_count = _merge_equal_nodes(node_state, tail, head)
            layer_indexes.append(_index_messages(node_state, output_state, state_count, tail, head))
            node_state = output_state
        return cls(
            table_rows=distinct_rows,
            layer_indexes=tuple(layer_indexes),
            offsets=compute_offsets(lengths),
            window=window,
            state=node_state[node],
        )

    @property
    def window_count(self) -> int:
        """The number of windows, including the empty ones."""
        return len(self.offsets) - 1


def _merge_equal_nodes(input_state: Ints, tail: Ints, head: Ints) -> tuple[Ints, int]:
    """Return the [nodes] output states of a layer, and the number of distinct ones.

    Nodes are compared by a sum of random 64-bit hashes: one for the node's own `input_state`, and
    one for the neighbor's on each of its edges (`tail` to `head`).
    """
    shape = (EDGE_TYPE_COUNT, input_state.max(initial=0) + 1)
    self_hash, incoming_hash, outgoing_hash = np.random.default_rng(0).integers(
        -(2**63), 2**63, shape
    )
    signature = self_hash[input_state]
    np.add.at(signature, head, incoming_hash[input_state[tail]])
    np.add.at(signature, tail, outgoing_hash[input_state[head]])
    distinct_signatures, output_state = factorize_values(signature)
    return output_state, len(distinct_signatures)


def _index_messages(
    input_state: Ints, output_state: Ints, output_state_count: int, tail: Ints, head: Ints
) -> MessagePassingIndex:
    """Return the edges of one representative node for each output state."""
    representative = np.empty(output_state_count, np.int64)
    representative[output_state] = np.arange(len(input_state))
    is_representative = np.zeros(len(input_state), bool)
    is_representative[representative] = True
    incoming = np.flatnonzero(is_representative[head])
    outgoing = np.flatnonzero(is_representative[tail])

    previous_state = input_state[representative]
    source = np.concatenate(
        [
            EDGE_TYPE_COUNT * input_state[tail[incoming]] + INCOMING,
            EDGE_TYPE_COUNT * input_state[head[outgoing]] + OUTGOING,
            EDGE_TYPE_COUNT * previous_state + SELF_LOOP,
        ]
    )
    destination = output_state[np.concatenate([head[incoming], tail[outgoing], representative])]
    degree_key = EDGE_TYPE_COUNT * destination + source % EDGE_TYPE_COUNT
    weight = (1 / np.bincount(degree_key)[degree_key]).astype(np.float32)
    return MessagePassingIndex(previous_state, source, destination, weight)
