"""The report's Published section: the selected models and the tables' row counts."""

from m3rec_jobs.experiments.assignment import find_active_experiment
from m3rec_jobs.publishing.runs import RunRecord
from m3rec_jobs.report.charts import Table
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources
from m3rec_schemas.tables.groups import PLAYER_GROUPS
from m3rec_schemas.tables.recommendations import CHOICES, PLAYER_RECOMMENDATIONS


def build_published_section(sources: Sources) -> Section | None:
    """Return a summary of the output of the run in `sources`, or None if it is not published."""
    run = sources.published_run
    if run is None:
        return None
    origin = f"the models of {run.parent_date}" if run.parent_date else "scratch"
    return Section(
        title="Published",
        description=f"Trained from {origin}, by m3rec {run.code_version}.",
        panels=[_build_model_selection_panel(sources), _build_row_counts_panel(run)],
        alerts=[
            f"{task}: no player has a list. Check that the task's events occur in the logs."
            for task in _find_tasks_without_lists(sources)
        ],
        summary_counts={
            "players": run.get_table_record(PLAYER_GROUPS).rows,
            "recommendations": run.get_table_record(PLAYER_RECOMMENDATIONS).rows,
        },
    )


def _build_model_selection_panel(sources: Sources) -> Panel:
    table_rows = [
        (choice.task, choice.model, choice.why)
        for choice in sources.read_records(CHOICES)
        if choice.level == "player"
    ]
    caption = " ".join(
        f"In {task}, each player's list comes from their arm of the experiment {experiment_name}."
        for task in sources.context.game.tasks
        if (experiment_name := find_active_experiment(sources.context, task))
    )
    return Panel("Model selection", Table(("task", "model", "why"), table_rows), caption, width=2)


def _build_row_counts_panel(run: RunRecord) -> Panel:
    table_rows = [(table_record.name, table_record.rows) for table_record in run.tables]
    return Panel("Tables", Table(("table", "rows"), table_rows))


def _find_tasks_without_lists(sources: Sources) -> list[str]:
    task_rows = sources.query_records(
        "SELECT DISTINCT task FROM player_recommendations WHERE run_date = $run_date",
        run_date=sources.context.run_date,
    )
    tasks_with_lists = {row.task for row in task_rows}
    return [task for task in sources.context.game.tasks if task not in tasks_with_lists]
