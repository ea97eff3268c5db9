"""Build the run's lists: default and group lists on the driver, player lists on the executors."""

from functools import partial

from m3rec_jobs.ranking.scorers import TaskScorers, build_choice_rows, build_scoring_plans
from m3rec_jobs.ranking.shard_scoring import build_removal_rows, score_shard
from m3rec_jobs.ranking.shared_lists import build_default_rows, build_group_rows
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.executors import map_shards
from m3rec_schemas.tables.recommendations import (
    CHOICES,
    DEFAULT_RECOMMENDATIONS,
    GROUP_RECOMMENDATIONS,
    REMOVALS,
)


def run(context: RunContext) -> None:
    """Write the lists, `purchase_probabilities`, `choices` and `removals` of `context`."""
    scorers_by_task = context.spark.sparkContext.broadcast(_score_on_driver(context))
    removal_counts = map_shards(context, partial(score_shard, scorers_by_task))
    scorers_by_task.destroy()
    context.write_table(REMOVALS, build_removal_rows(removal_counts))


def _score_on_driver(context: RunContext) -> dict[str, TaskScorers]:
    """Write the tables that do not grow with players, and return each task's player scorers.

    The plans hold a large sample of players, which is freed on return, before the executors start.
    """
    plans = build_scoring_plans(context)
    for task_index, plan in enumerate(plans.values()):
        context.write_table(DEFAULT_RECOMMENDATIONS, build_default_rows(plan), str(task_index))
        context.write_table(GROUP_RECOMMENDATIONS, build_group_rows(plan), str(task_index))
    context.write_table(CHOICES, build_choice_rows(plans))
    return {task: plan.player_scorers for task, plan in plans.items()}
