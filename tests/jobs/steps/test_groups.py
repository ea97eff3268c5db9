"""The `groups` step on Spark, from raw logs.

`test_train_purchases.py` also checks group ids, in the tests that need a second run.
"""

import numpy as np

from m3rec_jobs.datasets.shards import read_player_ids
from m3rec_jobs.runs.plan import RunPlan
from m3rec_schemas.tables.groups import GROUP_PROFILES, PLAYER_GROUPS
from tests.support.purchase_runs import (
    LEVEL_LOG,
    RUN_DAY,
    read_known_players,
    select_log_until,
)


def test_groups_assigns_each_player_at_every_cutoff_day_from_their_first_day(level_run):
    players = read_known_players(level_run, RUN_DAY)
    cutoff_days = RunPlan.load_from_run(level_run).cutoff_days
    expected_days = [
        cutoff_day
        for first_day in players.first_day
        for cutoff_day in cutoff_days
        if cutoff_day >= first_day
    ]
    assert players.memberships.day.tolist() == expected_days


def test_groups_publishes_latest_assignment_of_every_player(level_run):
    players = read_known_players(level_run, RUN_DAY)
    player_ids = (
        read_player_ids(level_run, 0).to_pylist() + read_player_ids(level_run, 1).to_pylist()
    )
    group_ids = level_run.read_table(PLAYER_GROUPS).to_pandas().set_index("player_id").group_id
    np.testing.assert_array_equal(group_ids[player_ids], players.group)
    assert len(group_ids) == select_log_until(LEVEL_LOG, RUN_DAY).row.nunique()

    group_sizes = level_run.read_table(GROUP_PROFILES)["size"].to_pylist()
    assert group_sizes == np.bincount(players.group).tolist()


def test_groups_puts_three_players_in_one_group(single_day_run):
    assert single_day_run.read_table(GROUP_PROFILES)["size"].to_pylist() == [3]
