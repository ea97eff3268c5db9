"""The score step's recommendation lists while an experiment is active."""

import shutil
from dataclasses import replace

import numpy as np

from m3rec_core.experiments.assignment import assign_arms
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.steps import score
from m3rec_schemas.config.experiments import ExperimentConfig
from m3rec_schemas.config.rules import PublishConfig
from m3rec_schemas.tables.recommendations import PLAYER_RECOMMENDATIONS
from tests.support.experiment_data import ARMS, EXPERIMENT, EXPERIMENT_NAME

MAIN_TASK = "download"


def copy_game_with_experiment(game, directory, arms, **overrides):
    """Return `game` with its warehouse copied to `directory`, and an experiment with `arms`."""
    warehouse_copy = shutil.copytree(game.warehouse, directory / "warehouse")
    experiment = ExperimentConfig(**EXPERIMENT | {"until": "2024-04-01", "arms": arms})
    changes = {"warehouse": str(warehouse_copy), "experiments": {EXPERIMENT_NAME: experiment}}
    return game.model_copy(update=changes | overrides)


def test_score_uses_and_names_each_players_arm(finished_run, tmp_path):
    models = ["popular", "m3rec", "random", "als"]
    arms = {f"arm-{model}": {"model": model} for model in models}
    game = copy_game_with_experiment(finished_run.game, tmp_path, arms)
    context = RunContext(game, finished_run.run_date, finished_run.run_id)

    score.run(context)

    entries = context.read_table(PLAYER_RECOMMENDATIONS).to_pandas()
    assert entries[entries.task != MAIN_TASK].arm.isna().all()
    task_entries = entries[entries.task == MAIN_TASK]
    arm_indices = assign_arms(task_entries.player_id, EXPERIMENT_NAME, weights=[1] * len(models))
    expected_models = np.array(models)[arm_indices]
    assert task_entries.arm.tolist() == [f"arm-{model}" for model in expected_models]
    # The remaining entries belong to players without a history for ALS.
    assert (task_entries.model == expected_models).mean() > 0.95
    assert task_entries.groupby("player_id").size().eq(10).all()
    distinct_target_counts = task_entries.groupby("arm").target_id.nunique()
    assert distinct_target_counts["arm-random"] > 3 * distinct_target_counts["arm-popular"]


def test_score_uses_the_ranker_in_an_arm_when_publish_model_is_set(finished_run, tmp_path):
    game = copy_game_with_experiment(
        finished_run.game,
        tmp_path,
        arms=ARMS | {"old": {"model": "ranker"}},
        publish=PublishConfig(model="m3rec"),
    )
    context = replace(finished_run, game=game)

    score.run(context)

    entries = context.read_table(PLAYER_RECOMMENDATIONS).to_pandas()
    arm_or_task = entries.arm.fillna(entries.task)
    modal_models = entries.groupby(arm_or_task).model.agg(lambda models: models.mode()[0])
    other_tasks = [task for task in game.tasks if task != MAIN_TASK]
    expected = {"old": "ranker", "new": "m3rec"} | dict.fromkeys(other_tasks, "m3rec")
    assert modal_models.to_dict() == expected
