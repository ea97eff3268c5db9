from dataclasses import replace

from m3rec_core.clustering.features import ClusterFeatures
from tests.support.purchase_data import (
    SERIES_SCHEMA,
    build_players,
    build_purchase_log,
    build_sequences,
)


def test_cluster_features_count_each_friend_once_in_either_direction():
    players = build_players(build_purchase_log([(0, 1, 4), (0, 3, 4), (1, 2, -1), (2, 5, -1)]))
    sent = build_sequences([(0, 1, 1), (0, 3, 1), (1, 2, 0), (2, 5, 0)], player_count=3)
    received = build_sequences([(1, 1, 0), (1, 3, 0), (0, 2, 1), (0, 5, 2)], player_count=3)
    players = replace(players, tasks=players.tasks | {"pal": sent}, received={"pal": received})

    features = ClusterFeatures.from_players(players, SERIES_SCHEMA)

    columns = dict(zip(features.names, features.values.T.round(5).tolist(), strict=True))
    assert columns["friends in 'pal'"] == [2, 1, 1]
    assert columns["total purchases"] == [2, 0, 0]
    assert columns["distinct targets in 'buy'"] == [1, 0, 0]
    assert columns["days since the last active day"] == [2, 3, 0]
