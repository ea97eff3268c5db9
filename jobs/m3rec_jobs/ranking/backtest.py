"""Backtest every task at the holdout cutoff day, and convert the results to rows of `metrics`."""

from collections.abc import Mapping

from m3rec_core.ranking.backtest import TaskBacktest, run_backtest
from m3rec_jobs.datasets.metrics import build_metric_row
from m3rec_jobs.ranking.cutoff_state import CutoffState
from m3rec_jobs.ranking.storage import load_ranker
from m3rec_jobs.runs.context import RunContext


def backtest_tasks(
    context: RunContext, cutoff_day: int, states: Mapping[str, CutoffState]
) -> dict[str, TaskBacktest]:
    """Backtest each task in `states` that has labels, with its saved ranker of `cutoff_day`."""
    backtests = {}
    for task, state in states.items():
        if len(state.holdout):
            ranker = load_ranker(context, task, cutoff_day)
            backtests[task] = run_backtest(state.group_recommender, state.holdout, ranker)
    return backtests


def build_metric_rows(backtests: Mapping[str, TaskBacktest]) -> list[dict]:
    """Return the rows of `metrics` for `backtests`, by task, without `run_date` and `run_id`."""
    return [
        build_metric_row(
            result.estimate,
            task=task,
            cutoff_day=backtest.cutoff_day,
            model=result.model,
            metric=result.metric,
            k=result.k,
            level=result.level,
            segment=result.segment,
        )
        for task, backtest in backtests.items()
        for result in backtest.metrics
    ]
