"""The paper's building blocks: equations 1, 2 and 4. Parameters are named by its symbols."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from m3rec_core.data.arrays import Ints
from m3rec_core.m3rec.data.graphs import MessagePassingIndex, SequenceGraphs
from m3rec_core.nn.kernels import compute_gate, gather_rows, gather_sum
from m3rec_core.nn.matmul import apply_linear

PADDING_LOGIT = -1e9


class GatedGraphLayer(nn.Module):
    """Equation 1: a gated update of each node's state h from the states of its neighbors.

        c = [A_in incoming(h), A_out outgoing(h)] + b
        z = sigmoid(W_z c + V_z h)
        r = sigmoid(W_r c + V_r h)
        h = (1 - z) * h + z * tanh(W_h c + V_h (r * h))

    `w` stacks W_z, W_r and W_h, and `v` stacks V_z and V_r.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.incoming = nn.Linear(dimensions, dimensions, bias=False)
        self.outgoing = nn.Linear(dimensions, dimensions, bias=False)
        self.b = nn.Parameter(torch.zeros(2 * dimensions))
        self.w = nn.Linear(2 * dimensions, 3 * dimensions, bias=False)
        self.v = nn.Linear(dimensions, 2 * dimensions, bias=False)
        self.v_h = nn.Linear(dimensions, dimensions, bias=False)

    def forward(self, states: Tensor, index: MessagePassingIndex) -> Tensor:
        """Return the [output states, dimensions] update of `states` along the edges in `index`."""
        update_input, reset_input, candidate_input = self._aggregate_messages(states, index)
        previous = gather_rows(states, torch.as_tensor(index.previous_state))
        reset_term = apply_linear(reset_input.sigmoid_() * previous, self.v_h.weight)
        candidate = (candidate_input + reset_term).tanh_()
        return torch.lerp(previous, candidate, update_input.sigmoid_())

    def _aggregate_messages(self, states: Tensor, index: MessagePassingIndex) -> list[Tensor]:
        """Return W_z c + V_z h, W_r c + V_r h and W_h c, each [output states, dimensions].

        These are linear in `states`, so the weights are applied before the gather: once per
        distinct state instead of once per node. The self-loop's message carries V h and W b.
        """
        dimensions = states.shape[1]
        source = torch.as_tensor(index.source)
        destination = torch.as_tensor(index.destination)
        edge_weight = torch.as_tensor(index.weight)
        output_count = len(index.previous_state)

        w_incoming, w_outgoing = self.w.weight.chunk(2, dim=1)
        self_loop_weight = pad(self.v.weight, (0, 0, 0, dimensions))  # V_h applies after the reset
        incoming_weight = w_incoming @ self.incoming.weight
        outgoing_weight = w_outgoing @ self.outgoing.weight
        self_loop_bias = self.w(self.b)

        sums = []
        for *edge_type_weights, bias in zip(
            incoming_weight.chunk(3),
            outgoing_weight.chunk(3),
            self_loop_weight.chunk(3),
            self_loop_bias.chunk(3),
            strict=True,
        ):
            messages = apply_linear(states, torch.cat(edge_type_weights))
            messages = (messages + pad(bias, (2 * dimensions, 0))).view(-1, dimensions)
            sums.append(gather_sum(messages, source, destination, edge_weight, output_count))
        return sums


class SoftAttention(nn.Module):
    """Equation 2: the global embedding s_g of a window whose last state is h_l.

    alpha_i = g . sigmoid(W_1 h_l + W_2 h_i + c), and s_g = sum(alpha_i * h_i). The bias of `w1`
    is c.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.w1 = nn.Linear(dimensions, dimensions)
        self.w2 = nn.Linear(dimensions, dimensions, bias=False)
        self.g = nn.Parameter(torch.empty(dimensions).uniform_(-1, 1) / dimensions**0.5)

    def forward(
        self, states: Tensor, graphs: SequenceGraphs, attention_scale: Tensor | None = None
    ) -> Tensor:
        """Return [windows, 2 * dimensions]: s_g and h_l of `graphs`, or zeros for an empty window.

        `states` is the last layer's output. The [positions] `attention_scale` multiplies alpha.
        """
        nonempty_windows = np.flatnonzero(np.diff(graphs.offsets))
        last_states = gather_sum(
            states,
            source=torch.as_tensor(graphs.state[graphs.offsets[nonempty_windows + 1] - 1]),
            destination=torch.as_tensor(nonempty_windows),
            weight=states.new_ones(len(nonempty_windows)),
            row_count=graphs.window_count,
        )
        window = torch.as_tensor(graphs.window)
        state_index = torch.as_tensor(graphs.state)
        alpha = compute_gate(
            self.w1(last_states), apply_linear(states, self.w2.weight), self.g, window, state_index
        )
        if attention_scale is not None:
            alpha = alpha * attention_scale
        global_states = gather_sum(states, state_index, window, alpha, graphs.window_count)
        return torch.cat([global_states, last_states], dim=1)


class MemberAttention(nn.Module):
    """Equation 4: the embedding p_g of a group whose members have the states h_i.

    beta = softmax(W_b relu(W_e h + b_e)), and p_g = relu(W_p sum(beta_i * h_i)).
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.w_e = nn.Linear(dimensions, dimensions)
        self.w_b = nn.Linear(dimensions, 1, bias=False)  # the softmax would cancel a bias
        self.w_p = nn.Linear(dimensions, dimensions, bias=False)

    def forward(self, member_states: Tensor, member_points: Ints) -> Tensor:
        """Return the [groups, dimensions] embeddings.

        `member_points` is [groups, sampled members]: rows of `member_states`, padded with -1.
        """
        padded = torch.cat([member_states, member_states.new_zeros(1, member_states.shape[1])])
        indices = torch.as_tensor(member_points)
        states = padded[indices]
        logits = self.w_b(torch.relu(self.w_e(states)))
        beta = logits.masked_fill(indices[..., None] < 0, PADDING_LOGIT).softmax(dim=1)
        return torch.relu(self.w_p((beta * states).sum(dim=1)))
