"""The report's Coverage and turnover section: how much the lists vary among players and runs."""

from collections import defaultdict
from datetime import date

from m3rec_jobs.report.charts import Bar, Bars, Table
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources
from m3rec_schemas.tables.recommendations import METRICS, REMOVALS

MAX_TURNOVER_PLAYER_COUNT = 5_000

# An entry of the current run is new if it occurs in only one of the two runs.
_TURNOVER_SQL = """
WITH sampled_player_ids AS (
    SELECT DISTINCT player_id FROM player_recommendations
    WHERE run_date = $previous_date AND rank = 1 ORDER BY hash(player_id) LIMIT $player_count
), current_entries AS (
    SELECT task, count(*) AS run_count
    FROM player_recommendations SEMI JOIN sampled_player_ids USING (player_id)
    WHERE run_date IN ($previous_date, $run_date)
    GROUP BY task, player_id, target_id HAVING max(run_date) = $run_date
)
SELECT task, avg((run_count = 1)::INT) AS turnover FROM current_entries GROUP BY task
"""


def build_coverage_section(sources: Sources) -> Section:
    """Return each task's coverage, turnover and rule removals for the run in `sources`."""
    panels = [_build_coverage_panel(sources)]
    if sources.published_run is not None and len(sources.live_runs) > 1:
        panels.append(_build_turnover_panel(sources, sources.live_runs[-2].run_date))
    panels.append(_build_removals_panel(sources))
    description = "How many targets the lists cover, and how much they change between runs."
    return Section("Coverage and turnover", description, panels)


def _build_coverage_panel(sources: Sources) -> Panel:
    bars = [
        Bar(row.task, row.value)
        for row in sources.read_records(METRICS)
        if row.metric == "coverage"
        and row.level == "player"
        and row.segment == "all"
        and row.model == sources.get_selected_model(row.task)
    ]
    caption = "The share of targets that are in at least one player's list in the backtest."
    return Panel("Coverage", Bars(bars, number_format=".0%"), caption)


def _build_turnover_panel(sources: Sources, previous_date: date) -> Panel:
    turnover_rows = sources.query_records(
        _TURNOVER_SQL,
        previous_date=previous_date,
        run_date=sources.context.run_date,
        player_count=MAX_TURNOVER_PLAYER_COUNT,
    )
    turnover_by_task = {row.task: row.turnover for row in turnover_rows}
    bars = [
        Bar(task, turnover_by_task[task])
        for task in sources.context.game.tasks
        if task in turnover_by_task
    ]
    caption = f"The share of list entries that were not in the player's list of {previous_date}."
    return Panel("Turnover", Bars(bars, number_format=".0%"), caption)


def _build_removals_panel(sources: Sources) -> Panel:
    rule_counts_by_task = defaultdict(list)
    for removal in sorted(sources.read_records(REMOVALS), key=lambda row: -row.candidates):
        if removal.candidates:
            rule_counts_by_task[removal.task].append(f"{removal.rule} {removal.candidates:,}")
    table_rows = [
        (task, "; ".join(rule_counts_by_task[task]))
        for task in sources.context.game.tasks
        if task in rule_counts_by_task
    ]
    return Panel("Removed by rules", Table(("task", "candidates by rule"), table_rows))
