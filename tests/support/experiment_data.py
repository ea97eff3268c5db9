"""Builders of a game with one A/B test and a literal log."""

import json
from datetime import datetime, timedelta

import numpy as np

from m3rec_core.experiments.assignment import assign_arms

EXPERIMENT_NAME = "x"
ARMS = {"old": {"model": "popular"}, "new": {"model": "m3rec"}}
EXPERIMENT = {"from": "2024-03-10", "until": "2024-03-11", "arms": ARMS}


def write_experiment_game(directory, events=(), experiments=None):
    """Write a log and a game file with the task `get` to `directory`, and return the game file.

    `events` are (player_id, hours since the start of EXPERIMENT, event, item_id, amount) tuples.
    `experiments` is the game file's section of that name, by default with only EXPERIMENT.
    """
    start_time = datetime.fromisoformat(EXPERIMENT["from"])
    lines = [
        f"{player_id},{start_time + timedelta(hours=hours)},{event},{item_id},{amount}\n"
        for player_id, hours, event, item_id, amount in events
    ]
    (directory / "log.csv").write_text("player_id,ts,event,item_id,amount\n" + "".join(lines))
    settings = {
        "game": "g",
        "logs": "log.csv",
        "warehouse": "warehouse",
        "tasks": {"get": {"events": ["download"], "predicts": "item", "repeats": False}},
        "experiments": experiments or {EXPERIMENT_NAME: EXPERIMENT},
    }
    game_file = directory / "game.yaml"
    game_file.write_text(json.dumps(settings))
    return game_file


def find_arm_player_ids(arm_index, player_count):
    """Return `player_count` ids that EXPERIMENT assigns to the arm at `arm_index`."""
    candidate_ids = np.array([f"p{index}" for index in range(10 * player_count + 10)])
    arm_indices = assign_arms(candidate_ids, EXPERIMENT_NAME, weights=[1, 1])
    return candidate_ids[arm_indices == arm_index][:player_count]
