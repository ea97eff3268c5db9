import numpy as np

from tests.support.m3rec_data import (
    PLAYER_COUNT,
    PLAYERS,
    TASKS,
    gather_all_scores,
    reload_model,
    serialize_model,
)


def test_checkpoint_round_trip_preserves_model_and_scores(trained_model):
    loaded_model = reload_model(trained_model)

    assert serialize_model(loaded_model) == serialize_model(trained_model)
    for task in TASKS:
        actual = loaded_model.score_players(PLAYERS, task)
        expected = trained_model.score_players(PLAYERS, task)
        np.testing.assert_array_equal(
            gather_all_scores(actual, PLAYER_COUNT, PLAYER_COUNT),
            gather_all_scores(expected, PLAYER_COUNT, PLAYER_COUNT),
        )
