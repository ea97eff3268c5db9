"""Train each task's ranker, backtest every model, and select the models to publish.

The last cutoff day before the run date is the holdout. The backtest evaluates a ranker that is
trained only on the labels known by that day. The ranker for scoring is trained on all labels.
"""

import logging

from m3rec_core.ranking.backtest import TaskBacktest, TaskSelections
from m3rec_jobs.ranking.backtest import backtest_tasks, build_metric_rows
from m3rec_jobs.ranking.cutoff_state import build_cutoff_states
from m3rec_jobs.ranking.storage import delete_ranker_examples, save_selections
from m3rec_jobs.ranking.training import (
    train_rankers,
    write_ranker_examples,
    write_ranker_examples_in_parallel,
)
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_schemas.tables.recommendations import METRICS

log = logging.getLogger(__name__)


def run(context: RunContext) -> None:
    """Save the rankers and model selections of `context`, and write the lists' `metrics`."""
    earlier_days = RunPlan.load_from_run(context).cutoff_days[:-1]
    backtests: dict[str, TaskBacktest] = {}
    if earlier_days:
        *training_days, holdout_day = earlier_days
        if training_days:
            log.debug("Building ranker examples at %d cutoff days", len(training_days))
            write_ranker_examples_in_parallel(context, training_days)
            train_rankers(context, holdout_day)
        log.debug("Backtesting at the holdout cutoff day")
        backtests = _process_holdout(context, holdout_day)
        log.debug("Training the rankers on all cutoff days")
        train_rankers(context, context.run_day)
        delete_ranker_examples(context)
    for task, task_config in context.game.tasks.items():
        if task in backtests:
            save_selections(context, task, backtests[task].selections)
        else:
            save_selections(context, task, TaskSelections.from_baselines(task_config))
    context.write_table(METRICS, build_metric_rows(backtests), part="lists")


def _process_holdout(context: RunContext, holdout_day: int) -> dict[str, TaskBacktest]:
    """Write the examples of `holdout_day` and backtest it, fitting its recommenders only once."""
    states = build_cutoff_states(context, holdout_day)
    write_ranker_examples(context, holdout_day, states)
    return backtest_tasks(context, holdout_day, states)
