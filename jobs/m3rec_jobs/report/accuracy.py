"""The report's Accuracy section: the results of the run's backtest."""

from typing import Any

from m3rec_jobs.report.charts import Bar, Bars, BarStyle, Table
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources
from m3rec_schemas.tables.recommendations import METRICS, MODELS

BASELINE_MODELS = ("popular", "history", "own_rates")

_SEGMENT_LABELS = {
    "all": "all",
    "repeat": "repeat targets",
    "first_time": "first-time targets",
    "light": "light players",
    "heavy": "heavy players",
}


def build_accuracy_section(sources: Sources) -> Section:
    """Return the backtest NDCG of each model in `sources`, for player lists and group lists."""
    ndcg_rows = [
        row
        for row in sources.read_records(METRICS)
        if row.metric == "ndcg" and row.k == sources.ndcg_k
    ]
    panels = [
        *_build_task_panels(sources, ndcg_rows),
        _build_group_lists_panel(sources, ndcg_rows),
        _build_segments_panel(sources, ndcg_rows),
        _build_model_descriptions_panel(ndcg_rows),
    ]
    description = (
        f"NDCG@{sources.ndcg_k} on holdout days, with 95% intervals. "
        "The selected model is bold, and the baselines are gray."
    )
    return Section("Accuracy", description, panels)


def build_metric_bar(
    metric_row: Any, selected_model: str | None = None, label: str | None = None
) -> Bar:
    """Return the bar of the METRICS record `metric_row`, with `label` or else the model's name.

    The bar of `selected_model` is highlighted, and that of any other baseline is dimmed.
    """
    style: BarStyle = "normal"
    if metric_row.model == selected_model:
        style = "highlighted"
    elif metric_row.model in BASELINE_MODELS:
        style = "dimmed"
    return Bar.from_half_width(
        label=label or metric_row.model,
        value=metric_row.value,
        half_width=metric_row.interval,
        style=style,
    )


def _build_task_panels(sources: Sources, ndcg_rows: list[Any]) -> list[Panel]:
    panels = []
    for task in sources.context.game.tasks:
        task_rows = _rank_models(ndcg_rows, task, "player")
        if not task_rows:
            continue
        bars = [build_metric_bar(row, sources.get_selected_model(task)) for row in task_rows]
        caption = f"{task_rows[0].players:,} players, after the cutoff day {task_rows[0].cut}."
        panels.append(Panel(task, Bars(bars), caption))
    return panels


def _build_group_lists_panel(sources: Sources, ndcg_rows: list[Any]) -> Panel:
    bars = []
    for task in sources.context.game.tasks:
        selected_model = sources.get_selected_model(task, "group")
        for row in _rank_models(ndcg_rows, task, "group"):
            if row.model == selected_model or row.model in BASELINE_MODELS:
                bars.append(build_metric_bar(row, selected_model, f"{task}: {row.model}"))
    return Panel("Group lists", Bars(bars))


def _build_segments_panel(sources: Sources, ndcg_rows: list[Any]) -> Panel:
    ndcg_by_task_and_segment = {
        (row.task, row.segment): row.value
        for row in ndcg_rows
        if row.level == "player" and row.model == sources.get_selected_model(row.task)
    }
    table_rows = [
        (task, *(ndcg_by_task_and_segment.get((task, segment)) for segment in _SEGMENT_LABELS))
        for task in sources.context.game.tasks
        if (task, "all") in ndcg_by_task_and_segment
    ]
    table = Table(("task", *_SEGMENT_LABELS.values()), table_rows)
    return Panel("Selected model by segment", table)


def _build_model_descriptions_panel(ndcg_rows: list[Any]) -> Panel:
    evaluated_models = {row.model for row in ndcg_rows}
    table_rows = [
        (model, description) for model, description in MODELS.items() if model in evaluated_models
    ]
    return Panel("Models", Table(("model", "description"), table_rows))


def _rank_models(ndcg_rows: list[Any], task: str, level: str) -> list[Any]:
    """Return each model's row for `task` and `level` in the segment `all`, highest NDCG first."""
    matching_rows = [
        row for row in ndcg_rows if row.task == task and row.level == level and row.segment == "all"
    ]
    return sorted(matching_rows, key=lambda row: -row.value)
