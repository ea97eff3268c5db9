"""Check whether the logs through a run's date are complete enough to publish from.

The `*_checks` modules build the checks, and this module selects and evaluates them.
"""

from dataclasses import dataclass, replace

import pyarrow as pa

from m3rec_jobs.event_store.views import load_run_manifest
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.validation.config_checks import build_name_check, build_target_column_check
from m3rec_jobs.validation.file_checks import (
    build_event_presence_check,
    build_marker_check,
    build_overlap_check,
    build_rejected_file_check,
)
from m3rec_jobs.validation.row_checks import (
    build_event_id_check,
    build_quarantine_check,
    compute_row_statistics,
)
from m3rec_jobs.validation.suites import CheckResult
from m3rec_jobs.validation.thresholds import evaluate_check
from m3rec_jobs.validation.volume_checks import (
    build_missing_target_check,
    build_unknown_item_check,
    build_volume_checks,
)
from m3rec_jobs.validation.volumes import DailyVolumes, count_daily_volumes


@dataclass(frozen=True)
class LogValidation:
    """The results of the log checks, and the statistics from them that the report shows."""

    results: list[CheckResult]
    volumes: DailyVolumes | None
    """None if there are no events through the run's date."""
    quarantine_counts: pa.Table
    """The rows of QUARANTINE_COUNTS."""


def check_logs(context: RunContext) -> LogValidation:
    """Evaluate the log checks on the event store snapshot and the catalog of `context`."""
    manifest = load_run_manifest(context)
    checks = [build_rejected_file_check(context, manifest)]
    if context.game.checks.marker:
        checks.append(build_marker_check(context))

    volumes = None
    run_date_event_count = 0
    if manifest.select_entries(last_day=context.run_date):
        volumes = count_daily_volumes(context, manifest)
        run_date_event_count = volumes.event_counts[None][-1]
        checks += [
            *build_volume_checks(context, volumes),
            build_missing_target_check(context.game, volumes),
            build_unknown_item_check(context.game, volumes),
            build_target_column_check(context.game, manifest, volumes),
            build_name_check(context.game, manifest, volumes),
            build_overlap_check(context, manifest),
        ]

    row_statistics = compute_row_statistics(context, manifest)
    checks += [
        build_quarantine_check(context, row_statistics, run_date_event_count),
        build_event_id_check(context, row_statistics),
    ]

    if context.run_date in context.game.checks.accept:
        checks = [replace(check, severity="warn") for check in checks]
    # `accept` does not apply to this check, because a run cannot proceed without events.
    checks.insert(0, build_event_presence_check(context, manifest))
    return LogValidation(
        results=[evaluate_check(check) for check in checks if check.measurements],
        volumes=volumes,
        quarantine_counts=row_statistics.quarantine_counts,
    )


def format_log_remedy(context: RunContext) -> str:
    """Return what the user can do if a log check fails in the run of `context`."""
    lines = []
    last_day = load_run_manifest(context).last_day
    if last_day is not None and last_day < context.run_date:
        lines.append(f"The logs end on {last_day}; pass `--date` to run an earlier date.")
    setting = f"`checks: {{accept: [{context.run_date}]}}`"
    lines.append(f"To run despite these failures, add {setting} to the game file.")
    return "\n".join(lines)
