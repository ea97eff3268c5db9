from datetime import date

import pyarrow as pa
import pytest

from m3rec_jobs.experiments.assignment import get_arm_models, split_by_arm
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.game import load_game
from tests.support.experiment_data import find_arm_player_ids, write_experiment_game


@pytest.mark.parametrize(
    ("day_of_month", "is_active"), [(8, False), (9, True), (10, True), (11, False)]
)
def test_split_by_arm_applies_to_the_run_before_each_experiment_day(
    tmp_path, day_of_month, is_active
):
    game = load_game(write_experiment_game(tmp_path))
    context = RunContext(game, date(2024, 3, day_of_month), "r")
    player_ids = pa.array([*find_arm_player_ids(1, 2), *find_arm_player_ids(0, 1)])

    arms = [
        (arm_rows.arm_name, arm_rows.model, arm_rows.rows.tolist())
        for arm_rows in split_by_arm(context, "get", player_ids)
    ]

    if is_active:
        assert arms == [("old", "popular", [2]), ("new", "m3rec", [0, 1])]
        assert get_arm_models(context, "get") == {"popular", "m3rec"}
    else:
        assert arms == []
        assert get_arm_models(context, "get") == set()
    assert split_by_arm(context, "other", pa.array(["p"])) == []
