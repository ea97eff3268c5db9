"""The report's Data section: check results, event volumes and quarantined rows."""

from collections import Counter
from datetime import date
from typing import Any

from m3rec_jobs.report.charts import Bar, Bars, Lines, Point, Table
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import Sources
from m3rec_schemas.tables.logs import CHECKS, QUARANTINE_COUNTS, VOLUMES

MAX_QUARANTINE_CAUSE_COUNT = 10


def build_data_section(sources: Sources) -> Section:
    """Return the results of the checks of the run in `sources`, and statistics of its input."""
    context = sources.context
    volumes = sources.read_records(VOLUMES)
    checks = sources.read_records(CHECKS)
    quarantine_counts = sources.read_records(QUARANTINE_COUNTS)
    run_directory = context.directory.relative_to(context.warehouse.root)
    return Section(
        title="Data",
        description=(
            f"The run's input. All check results are in {run_directory}/data_docs in the warehouse."
        ),
        panels=[
            _build_checks_panel(checks),
            _build_total_volume_panel(volumes),
            _build_task_volume_panel(volumes),
            _build_quarantine_panel(quarantine_counts),
        ],
        alerts=_build_alerts(checks, quarantine_counts, context.run_date),
        summary_counts=_build_summary_counts(volumes, checks, quarantine_counts, context.run_date),
    )


def _build_checks_panel(checks: list[Any]) -> Panel:
    table = Table(
        columns=("outcome", "table", "expected that", "rows", "detail"),
        rows=[
            (check.outcome, check.subject, check.name, check.unexpected, check.detail)
            for check in checks
            if check.outcome != "passed"
        ],
    )
    return Panel("Checks that did not pass", table, width=3)


def _build_total_volume_panel(volumes: list[Any]) -> Panel:
    totals = [volume for volume in volumes if volume.task is None]
    event_points = [Point("events", total.day, total.events) for total in totals]
    baseline_points = [
        Point("baseline for the weekday", total.day, total.expected)
        for total in totals
        if total.expected is not None
    ]
    return Panel("Events per day", Lines(event_points + baseline_points))


def _build_task_volume_panel(volumes: list[Any]) -> Panel:
    points = [
        Point(volume.task, volume.day, volume.events)
        for volume in volumes
        if volume.task is not None
    ]
    return Panel("Events per day and task", Lines(points))


def _build_quarantine_panel(quarantine_counts: list[Any]) -> Panel:
    row_counts_by_cause = Counter[str]()
    for row in quarantine_counts:
        row_counts_by_cause[row.cause] += row.quarantined
    bars = [
        Bar(cause, row_count)
        for cause, row_count in row_counts_by_cause.most_common(MAX_QUARANTINE_CAUSE_COUNT)
    ]
    caption = "The quarantine table contains each of these rows."
    return Panel("Quarantined rows", Bars(bars, number_format=",.0f"), caption)


def _build_alerts(checks: list[Any], quarantine_counts: list[Any], run_date: date) -> list[str]:
    # Failed checks are not repeated here, because the run's error message lists them.
    alerts = [
        f"{check.subject}: expected that {check.name}, but:\n{check.detail}"
        for check in checks
        if check.outcome == "warned"
    ]
    quarantined_row_count = sum(row.quarantined for row in quarantine_counts if row.day == run_date)
    if quarantined_row_count:
        alerts.append(f"Log rows of the run date in quarantine: {quarantined_row_count:,}.")
    return alerts


def _build_summary_counts(
    volumes: list[Any], checks: list[Any], quarantine_counts: list[Any], run_date: date
) -> dict[str, int]:
    counts = {}
    for volume in volumes:
        if volume.task is None and volume.day == run_date:
            counts["events on the run date"] = volume.events
    if checks:
        passed_count = sum(check.outcome == "passed" for check in checks)
        counts[f"of {len(checks):,} checks passed"] = passed_count
        counts["log rows in quarantine"] = sum(row.quarantined for row in quarantine_counts)
    return counts
