import numpy as np

from m3rec_core.m3rec.data.graphs import EDGE_TYPE_COUNT, SequenceGraphs
from tests.support.m3rec_data import build_all_prefixes_batch, build_paper_dataset
from tests.support.paper_reference import build_connection_matrices


def test_from_windows_gives_connection_matrix_of_figure_3():
    sequence = [1, 2, 3, 2, 4]
    expected_outgoing = [[0, 1, 0, 0], [0, 0, 0.5, 0.5], [0, 1, 0, 0], [0, 0, 0, 0]]
    expected_incoming = [[0, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 1, 0, 0], [0, 1, 0, 0]]

    graphs = SequenceGraphs.from_windows(np.array(sequence), np.array([5]), layer_count=1)

    (index,) = graphs.layer_indexes
    sender, edge_type = np.divmod(index.source, EDGE_TYPE_COUNT)
    matrices = np.zeros((EDGE_TYPE_COUNT, 4, 4))
    matrices[edge_type, index.previous_state[index.destination], sender] = index.weight
    assert graphs.table_rows[index.previous_state[graphs.state]].tolist() == sequence
    assert matrices.tolist() == [expected_incoming, expected_outgoing, np.eye(4).tolist()]

    _, reference_outgoing, reference_incoming = build_connection_matrices(sequence)
    assert reference_outgoing.tolist() == expected_outgoing
    assert reference_incoming.tolist() == expected_incoming


def test_from_windows_shares_nodes_between_prefixes():
    dataset = build_paper_dataset({"main": [range(200)]}, window=50)

    graphs = build_all_prefixes_batch(dataset).inputs.graphs

    assert len(graphs.state) > 8000
    assert len(graphs.layer_indexes[0].previous_state) <= 3 * 200
