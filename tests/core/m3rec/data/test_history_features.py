import numpy as np

from m3rec_core.m3rec.data.histories import Histories
from m3rec_core.m3rec.data.history_features import (
    ACTION_COUNT,
    FEATURES_PER_STREAM,
    compute_history_features,
)
from tests.support.m3rec_data import build_players, create_task, generate_random_histories


def test_compute_history_features_counts_actions_of_each_stream_up_to_day():
    player_count = 20
    target_count = 9
    day = 11
    streams = {
        "a": generate_random_histories(player_count, target_count, max_length=30, seed=1),
        "b": generate_random_histories(player_count, target_count, max_length=30, seed=2),
    }
    tasks = {name: create_task() for name in streams}
    histories = Histories.from_players(build_players(tasks, streams))
    points = histories.locate_points(0, np.arange(player_count), day)

    features = compute_history_features(histories, np.array([0, 1]), points)

    values_by_stream = features.values.reshape(-1, len(streams), FEATURES_PER_STREAM)
    counts = np.zeros((player_count, target_count, len(streams)))
    counts[features.point, features.target] = np.expm1(values_by_stream[:, :, ACTION_COUNT])
    expected = [
        [np.bincount(history[: day + 1], minlength=target_count) for history in stream]
        for stream in streams.values()
    ]
    np.testing.assert_allclose(counts, np.transpose(expected, (1, 2, 0)), rtol=1e-5)
