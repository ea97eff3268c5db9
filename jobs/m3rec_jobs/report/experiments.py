"""The report's Experiments section: the results of the A/B tests up to the run date."""

from typing import Any

from m3rec_jobs.experiments.summary import (
    LIFT_FORMAT,
    SUMMARY_COLUMNS,
    format_summary_rows,
    iter_warnings,
)
from m3rec_jobs.report.charts import Bar, Bars, Table
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources
from m3rec_schemas.tables.experiments import EXPERIMENT_RESULTS

_DESCRIPTION = (
    "Per exposed player (UV): clicks (CTR), the share who downloaded (DR) or entered (ER) a target "
    "that they were shown, the share who bought (CR), and revenue (ARPU). Intervals are 95%."
)


def build_experiments_section(sources: Sources) -> Section:
    """Return the lifts, metrics and warnings of each experiment with results in `sources`."""
    game = sources.context.game
    all_results = sources.read_records(EXPERIMENT_RESULTS)
    panels = []
    alerts: list[str] = []
    for name, experiment in game.experiments.items():
        results = [result for result in all_results if result.experiment == name]
        if not results:
            continue
        lift_bars = [_build_lift_bar(result) for result in results if result.lift is not None]
        panels += [
            Panel(
                title=f"{name}: lift over the control",
                chart=Bars(lift_bars, number_format=LIFT_FORMAT),
                caption="A bar is bold if its interval excludes 0.",
            ),
            Panel(
                title=f"{name}, {experiment.start} to {experiment.until}",
                chart=Table(SUMMARY_COLUMNS, format_summary_rows(results)),
                width=2,
            ),
        ]
        alerts += iter_warnings(game, results[0])
    return Section("Experiments", _DESCRIPTION, panels, alerts)


def _build_lift_bar(result: Any) -> Bar:
    excludes_zero = result.lift_low is not None and result.lift_low * result.lift_high > 0
    return Bar(
        label=f"{result.metric}: {result.arm}",
        value=result.lift,
        lower_bound=result.lift_low,
        upper_bound=result.lift_high,
        style="highlighted" if excludes_zero and not result.mismatch else "dimmed",
    )
