"""Delete expired data after each publish. Callers hold the warehouse's `PUBLISH_LOCK`."""

from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta

from m3rec_jobs.publishing.commits import commit_runs, find_rollback_target, replace_status
from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.publishing.runs import RunRecord, filter_live_runs, list_published_files, load_runs
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.journal import (
    RunMetadata,
    get_succeeded_steps,
    is_step_running,
    list_started_runs,
    load_attempts,
)
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.published import PUBLISHED, RUNS

GRACE_PERIOD = timedelta(days=3)
"""How long a retired run's files stay readable, and an idle unfinished run stays resumable."""
RETAINED_RUN_COUNT = 3
"""This many latest dates, and this many last published live runs, keep their run directories."""


def apply_retention(
    game: GameConfig, step_names: Collection[str], now: datetime | None = None
) -> None:
    """Delete the expired published dates, files, run directories, events and logs of `game`.

    A run is finished when all of `step_names` have succeeded. Ages are measured at `now`.
    """
    warehouse = Warehouse.from_game(game)
    grace_start = (now or datetime.now(UTC)) - GRACE_PERIOD
    if game.retention.published_days:
        _expire_runs(warehouse, game.retention.published_days)
    runs = load_runs(warehouse)
    _delete_retired_files(warehouse, runs, grace_start)
    _delete_run_directories(game, step_names, runs, grace_start)
    if game.retention.event_days:
        from m3rec_jobs.event_store.erasure import delete_events_before

        delete_events_before(game, _get_first_retained_date(runs, game.retention.event_days))
    _delete_spark_logs(warehouse, grace_start)


def _get_first_retained_date(runs: list[RunRecord], retention_days: int) -> date:
    """Return the first of the `retention_days` days that end on the latest live date."""
    latest_date = max(run.run_date for run in filter_live_runs(runs))
    return latest_date - timedelta(days=retention_days - 1)


def _expire_runs(warehouse: Warehouse, retention_days: int) -> None:
    """Expire the live runs before the last `retention_days` days, except the rollback target."""
    runs = load_runs(warehouse)
    rollback_target = find_rollback_target(warehouse, runs)
    first_retained_date = _get_first_retained_date(runs, retention_days)
    expired_runs = {
        run
        for run in filter_live_runs(runs)
        if run.run_date < first_retained_date and run != rollback_target
    }
    if expired_runs:
        commit_runs(
            warehouse,
            [replace_status(run, "expired") if run in expired_runs else run for run in runs],
        )


def _delete_retired_files(
    warehouse: Warehouse, runs: list[RunRecord], grace_start: datetime
) -> None:
    """Delete the files of runs retired before `grace_start`, except the rollback target's."""
    rollback_target = find_rollback_target(warehouse, runs)
    retained_runs = [
        run
        for run in runs
        if run.retired_at is None or run.retired_at > grace_start or run == rollback_target
    ]
    for contract in PUBLISHED:
        table = PublishedTable(warehouse, contract)
        table.delete_files_except(list_published_files(retained_runs, contract))
        table.open_latest_version().cleanup_metadata()
    runs_table = PublishedTable(warehouse, RUNS)
    runs_table.open_latest_version().vacuum(dry_run=False, full=True)
    runs_table.open_latest_version().cleanup_metadata()


def _delete_run_directories(
    game: GameConfig, step_names: Collection[str], runs: list[RunRecord], grace_start: datetime
) -> None:
    """Delete the run directories that no active run, later run or rollback will need."""
    warehouse = Warehouse.from_game(game)
    started_runs = list_started_runs(game)
    retained_run_ids = {run.run_id for run in _list_potential_parents(warehouse, runs)}
    for context, metadata in started_runs:
        if _is_run_active(context, metadata, step_names, grace_start):
            retained_run_ids.add(context.run_id)
            if context.previous:
                retained_run_ids.add(context.previous.run_id)
    for context, _ in started_runs:
        if context.run_id not in retained_run_ids:
            warehouse.remove_run(context.run_date, context.run_id)


def _list_potential_parents(warehouse: Warehouse, runs: list[RunRecord]) -> list[RunRecord]:
    """Return the runs from which a later run is likely to warm-start.

    The nightly run starts from the latest dates, a backfill from the last published runs, and a
    run after a rollback from the rollback target.
    """
    runs_by_date = filter_live_runs(runs)
    runs_by_publish_time = sorted(runs_by_date, key=lambda run: run.published_at)
    parents = runs_by_date[-RETAINED_RUN_COUNT:] + runs_by_publish_time[-RETAINED_RUN_COUNT:]
    if rollback_target := find_rollback_target(warehouse, runs):
        parents.append(rollback_target)
    return parents


def _is_run_active(
    context: RunContext, metadata: RunMetadata, step_names: Collection[str], grace_start: datetime
) -> bool:
    """Return whether a step is running, or the run is unfinished and active since `grace_start`."""
    attempt_times = [attempt.started_at for attempt in load_attempts(context)]
    last_active_at = max([metadata.started_at, *attempt_times])
    if any(is_step_running(context, step_name) for step_name in step_names):
        return True
    return last_active_at > grace_start and len(get_succeeded_steps(context)) < len(step_names)


def _delete_spark_logs(warehouse: Warehouse, grace_start: datetime) -> None:
    """Delete the Spark logs last modified before `grace_start`, except today's."""
    current_log_path = warehouse.spark_log_path
    for log_path in current_log_path.parent.glob("*.log"):
        if log_path.stat().st_mtime < grace_start.timestamp() and log_path != current_log_path:
            log_path.unlink()
