"""The report's Trend section: the backtest accuracy of recent runs."""

from datetime import timedelta

from m3rec_jobs.report.charts import Lines, Point
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources

TREND_WINDOW = timedelta(days=90)
BASELINE_RUN_COUNT = 7
"""The number of earlier runs whose mean NDCG is the baseline for the alert."""
MIN_BASELINE_RATIO = 0.8
"""A selected model causes an alert if its whole interval is below this fraction of the baseline."""

_NDCG_HISTORY_SQL = """
SELECT run_date, task, model, value, "interval" FROM metrics
WHERE run_date BETWEEN $first_date AND $run_date
    AND level = 'player' AND segment = 'all' AND metric = 'ndcg' AND k = $k
ORDER BY run_date, model
"""


def build_trend_section(sources: Sources) -> Section | None:
    """Return each model's NDCG by run date, or None if `sources` has fewer than two dates."""
    context = sources.context
    ndcg_rows = sources.query_records(
        _NDCG_HISTORY_SQL,
        first_date=context.run_date - TREND_WINDOW,
        run_date=context.run_date,
        k=sources.ndcg_k,
    )
    if len({row.run_date for row in ndcg_rows}) < 2:
        return None

    models = sorted({row.model for row in ndcg_rows})
    panels = []
    alerts = []
    for task in context.game.tasks:
        points = [
            Point(line_name=row.model, x=row.run_date, y=row.value, half_width=row.interval)
            for row in ndcg_rows
            if row.task == task
        ]
        panels.append(Panel(task, Lines(points, color_order=models)))
        if alert := _detect_accuracy_drop(sources, task, points):
            alerts.append(alert)
    return Section("Trend", f"The backtest NDCG@{sources.ndcg_k} of each run.", panels, alerts)


def _detect_accuracy_drop(sources: Sources, task: str, points: list[Point]) -> str | None:
    """Return an alert if the NDCG of the selected model of `task` has dropped in this run.

    `points` are the NDCG values of all models of `task`, oldest first.
    """
    selected_model = sources.get_selected_model(task)
    model_points = [point for point in points if point.line_name == selected_model]
    if sources.published_run is None or len(model_points) < 2:
        return None
    *earlier_points, current = model_points
    if current.x != sources.context.run_date or current.half_width is None:
        return None
    baseline_values = [point.y for point in earlier_points[-BASELINE_RUN_COUNT:]]
    baseline = sum(baseline_values) / len(baseline_values)
    if current.y + current.half_width < MIN_BASELINE_RATIO * baseline:
        return (
            f"{task}: NDCG fell to {current.y:.3f}, from a mean of {baseline:.3f} in recent runs."
        )
    return None
