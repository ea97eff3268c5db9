"""Validation of the game file's `experiments` section."""

import pytest

from m3rec_schemas.errors import InputError
from m3rec_schemas.game import load_game
from tests.support.experiment_data import ARMS, EXPERIMENT, write_experiment_game


def add_arm(**arm):
    return EXPERIMENT | {"arms": ARMS | {"extra": arm}}


@pytest.mark.parametrize(
    ("experiments", "expected_message"),
    [
        ({"x": EXPERIMENT | {"task": "nope"}}, "'nope' is not one of the tasks"),
        ({"x": EXPERIMENT | {"until": "2024-03-01"}}, "is after 'until'"),
        ({"x": add_arm(model="trees")}, "needs `purchases`"),
        ({"x": add_arm(model="history")}, "needs repeats in 'get'"),
        ({"x": add_arm(model="als", weight=0)}, "greater than 0"),
        (
            {"x": EXPERIMENT, "y": EXPERIMENT | {"task": "get"}},
            "both set the lists of 'get' on 2024-03-10",
        ),
    ],
)
def test_load_game_rejects_invalid_experiments(tmp_path, experiments, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_game(write_experiment_game(tmp_path, experiments=experiments))
