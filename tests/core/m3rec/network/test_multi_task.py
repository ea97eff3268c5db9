"""The network with `paper: true`, against the paper's equations."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from m3rec_core.m3rec.network.loss import compute_loss
from m3rec_core.m3rec.training import assemble_model
from tests.support.m3rec_data import (
    GROUP_COUNT,
    build_all_prefixes_batch,
    build_paper_dataset,
    create_seeded_network,
    gather_all_scores,
    generate_random_histories,
)
from tests.support.paper_reference import (
    aggregate_members,
    compute_states_and_loss,
    encode_sequence,
)

ITEM_COUNT = 6


def compute_gradients(network, loss):
    network.zero_grad()
    loss.backward()
    return {
        name: parameter.grad
        for name, parameter in network.named_parameters()
        if parameter.grad is not None
    }


@pytest.mark.parametrize("layer_count", [1, 2, 3])
def test_task_tower_outputs_and_gradients_match_graph_per_prefix(layer_count):
    random_histories = generate_random_histories(8, ITEM_COUNT, max_length=20, seed=layer_count)
    histories = [[0, 1, 2, 1, 3], [4, 4, 4, 4], [5], *random_histories]
    dataset = build_paper_dataset({"main": histories}, layers=layer_count)
    network = create_seeded_network(dataset)
    for layer in network.get_tower(0).layers:
        torch.nn.init.normal_(layer.b)
    batch = build_all_prefixes_batch(dataset)

    output = network(0, batch.inputs)
    loss = compute_loss(batch, output)

    expected_states, expected_loss = compute_states_and_loss(
        network, 0, histories, dataset.config.window
    )
    assert_close(output.query, expected_states)
    assert_close(loss, expected_loss)
    assert_close(compute_gradients(network, loss), compute_gradients(network, expected_loss))


def test_group_tower_adds_member_attention_to_merged_sequence():
    histories = [[0, 1], [2, 2], [5, 4], [3, 0], [1, 4], [2, 5]]
    dataset = build_paper_dataset({"main": histories})
    network = create_seeded_network(dataset)
    model = assemble_model(dataset, network, trained_through_day=1, step_counts=(0,))

    scores = model.score_groups(dataset.players, GROUP_COUNT)

    actual = gather_all_scores(scores, GROUP_COUNT, ITEM_COUNT)
    table = network.get_table("item").weight
    task_tower, group_tower = network.towers
    for group in range(GROUP_COUNT):
        member_sequences = np.array(histories[group::GROUP_COUNT]) + 1
        member_states = torch.stack(
            [encode_sequence(task_tower, table, sequence) for sequence in member_sequences.tolist()]
        )
        group_embedding = aggregate_members(network.member_attention, member_states)
        merged_state = encode_sequence(group_tower, table, member_sequences.T.ravel().tolist())
        state = merged_state + network.group_projection(group_embedding)
        expected = (table @ state).log_softmax(dim=0)[1:].detach()
        np.testing.assert_allclose(actual[group], expected, atol=1e-5)
