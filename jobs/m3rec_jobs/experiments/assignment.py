"""Find the experiment that applies to a run's recommendation lists, and split players by arm."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa

from m3rec_core.data.arrays import Ints
from m3rec_core.experiments.assignment import assign_arms
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.game import GameConfig


@dataclass(frozen=True)
class ArmRows:
    """The players of a batch who are assigned to one arm."""

    arm_name: str  # the arm's name in the game file
    model: str
    rows: Ints  # indices into the batch


def find_active_experiment(context: RunContext, task: str) -> str | None:
    """Return the name of the experiment on `task` that covers the day after `context.run_date`.

    The run's lists are served on that day. Returns None if there is no such experiment.
    """
    serving_date = context.run_date + timedelta(days=1)
    for name, experiment in context.game.experiments.items():
        is_active = experiment.start <= serving_date <= experiment.until
        if is_active and get_experiment_task(context.game, name) == task:
            return name
    return None


def get_arm_models(context: RunContext, task: str) -> set[str]:
    """Return the model names of the active experiment on `task`, or an empty set without one."""
    name = find_active_experiment(context, task)
    if name is None:
        return set()
    return {arm.model for arm in context.game.experiments[name].arms.values()}


def split_by_arm(context: RunContext, task: str, player_ids: pa.Array) -> list[ArmRows]:
    """Partition `player_ids` among all arms of the active experiment on `task`.

    An arm may have no rows. Returns an empty list if no experiment is active.
    """
    name = find_active_experiment(context, task)
    if name is None:
        return []
    arm_indices = compute_arm_indices(context.game, name, player_ids)
    return [
        ArmRows(arm_name=arm_name, model=arm.model, rows=np.flatnonzero(arm_indices == arm_index))
        for arm_index, (arm_name, arm) in enumerate(context.game.experiments[name].arms.items())
    ]


def compute_arm_indices(game: GameConfig, experiment_name: str, player_ids: pa.Array) -> Ints:
    """Return the [players] arm index of each of `player_ids` in `experiment_name`."""
    experiment = game.experiments[experiment_name]
    salt = experiment.salt or experiment_name
    return assign_arms(player_ids.to_pylist(), salt, experiment.weights)


def get_experiment_task(game: GameConfig, experiment_name: str) -> str:
    """Return the task of `experiment_name`, which defaults to the main task of `game`."""
    return game.experiments[experiment_name].task or game.main_task
