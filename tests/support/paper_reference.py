"""The M3Rec paper's equations as written: one dense graph per prefix, with no shared nodes."""

from itertools import pairwise

import torch
from torch.nn.functional import cross_entropy


def build_connection_matrices(sequence):
    """Return the nodes in order of appearance, and Figure 3's outgoing and incoming matrices."""
    nodes = list(dict.fromkeys(sequence))
    edges = torch.zeros(len(nodes), len(nodes))
    for tail, head in pairwise(sequence):
        edges[nodes.index(tail), nodes.index(head)] = 1
    outgoing = edges / edges.sum(1, keepdim=True).clamp(min=1)
    incoming = edges.T / edges.T.sum(1, keepdim=True).clamp(min=1)
    return nodes, outgoing, incoming


def apply_gated_layer(layer, h, outgoing, incoming):
    """Equation 1: update the [nodes, dimensions] states `h` with the weights of `layer`."""
    c = torch.cat([incoming @ layer.incoming(h), outgoing @ layer.outgoing(h)], dim=1) + layer.b
    w_z, w_r, w_h = layer.w.weight.chunk(3)
    v_z, v_r = layer.v.weight.chunk(2)
    z = torch.sigmoid(c @ w_z.T + h @ v_z.T)
    r = torch.sigmoid(c @ w_r.T + h @ v_r.T)
    candidate = torch.tanh(c @ w_h.T + layer.v_h(r * h))
    return (1 - z) * h + z * candidate


def encode_sequence(tower, table, sequence):
    """Equations 1 to 3, up to the product with the embeddings. `sequence` holds rows of `table`."""
    nodes, outgoing, incoming = build_connection_matrices(sequence)
    h = table[nodes]
    for layer in tower.layers:
        h = apply_gated_layer(layer, h, outgoing, incoming)
    h = h[[nodes.index(table_row) for table_row in sequence]]
    attention = tower.attention
    alpha = torch.sigmoid(attention.w1(h[-1]) + attention.w2(h)) @ attention.g
    return tower.w3(torch.cat([alpha @ h, h[-1]]))


def aggregate_members(attention, member_states):
    """Equation 4: the embedding of a group with the [members, dimensions] `member_states`."""
    beta = attention.w_b(torch.relu(attention.w_e(member_states)))[:, 0].softmax(dim=0)
    return torch.relu(attention.w_p(beta @ member_states))


def compute_states_and_loss(network, task_index, histories, window_length):
    """Equations 5 and 6 over every prefix of `histories`. Target t has the table row t + 1."""
    tower = network.get_tower(task_index)
    table = network.get_table(tower.spec.target_type).weight
    states = []
    labels = []
    for history in histories:
        sequence = [target + 1 for target in history]
        for end in range(1, len(sequence)):
            states.append(encode_sequence(tower, table, sequence[:end][-window_length:]))
            labels.append(sequence[end])
    states = torch.stack(states)
    return states, cross_entropy(states @ table.T, torch.tensor(labels))
