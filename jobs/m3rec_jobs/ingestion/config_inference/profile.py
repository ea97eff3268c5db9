"""Compute event statistics by ingesting log files into a temporary warehouse."""

import tempfile
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from m3rec_jobs.event_store.manifest import IngestManifest
from m3rec_jobs.event_store.sql import connect_duckdb
from m3rec_jobs.event_store.store import EventStore
from m3rec_jobs.event_store.views import connect_events, list_quarantine_files, save_run_manifest
from m3rec_jobs.ingestion.files import LogFile
from m3rec_jobs.ingestion.update import ingest_files
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.logs import QUARANTINE

MAX_REPORTED_REJECTED_FILES = 5

# A game config requires a task, but ingestion does not use it.
_PLACEHOLDER_TASKS = {"any": {"events": ["any"], "predicts": "item", "repeats": True}}

# The columns are the fields of `EventStatistics`. Only an interaction on another day is a repeat,
# so that baskets and double clicks do not count.
_EVENT_STATISTICS_SQL = """
    WITH pairs AS (
        SELECT event, count(DISTINCT day) AS day_count FROM events
        WHERE coalesce(item_id, friend_id) IS NOT NULL
        GROUP BY event, player_id, coalesce(item_id, friend_id)
    ), repeat_rates AS (
        SELECT event, 1 - count(*) / sum(day_count) AS repeat_rate FROM pairs GROUP BY event
    ), counts AS (
        SELECT event, count(*) AS event_count, count(item_id), count(friend_id), count(category),
            count(*) FILTER (amount > 0)
        FROM events GROUP BY event
    )
    SELECT * FROM counts LEFT JOIN repeat_rates USING (event) ORDER BY event_count DESC, event
"""
_TOTALS_SQL = "SELECT count(DISTINCT player_id), min(day), max(day) FROM events"
_QUARANTINE_COUNTS_SQL = "SELECT count(*), cause FROM quarantine GROUP BY cause ORDER BY ALL DESC"


@dataclass(frozen=True)
class EventStatistics:
    """Counts of the events that have one event name."""

    name: str
    event_count: int
    with_item_count: int
    with_friend_count: int
    with_category_count: int
    paid_count: int
    """The number of events with a positive `amount`."""
    repeat_rate: float | None
    """The share of (player, target, day) triples whose player and target have an earlier day.

    None if no event has a target.
    """


@dataclass(frozen=True)
class LogProfile:
    """Statistics of a set of log files. The defaults describe logs without readable events."""

    events: list[EventStatistics] = field(default_factory=list)
    """One entry per event name, most frequent first."""
    player_count: int = 0
    first_day: date | None = None
    last_day: date | None = None
    warnings: list[str] = field(default_factory=list)
    """The rows that a run would quarantine, and the files that it would reject."""


def profile_logs(settings: dict[str, Any], files: list[LogFile]) -> LogProfile:
    """Ingest `files` with the game file `settings`, and return their statistics."""
    with tempfile.TemporaryDirectory(prefix="m3rec-") as warehouse_directory:
        game = GameConfig.model_validate(
            settings | {"warehouse": warehouse_directory, "tasks": _PLACEHOLDER_TASKS}
        )
        context = RunContext(game, date.max, "init")
        manifest = ingest_files(context, IngestManifest(), files)
        EventStore(context.warehouse).commit_manifest(manifest)
        save_run_manifest(context, manifest)
        with connect_events(context) as connection:
            event_rows = connection.sql(_EVENT_STATISTICS_SQL).fetchall()
            ((player_count, first_day, last_day),) = connection.sql(_TOTALS_SQL).fetchall()
        warnings = _build_ingest_warnings(context, manifest)
    return LogProfile(
        events=[EventStatistics(*row) for row in event_rows],
        player_count=player_count,
        first_day=first_day,
        last_day=last_day,
        warnings=warnings,
    )


def _build_ingest_warnings(context: RunContext, manifest: IngestManifest) -> list[str]:
    quarantine_files = list_quarantine_files(context.warehouse)
    with connect_duckdb(quarantine=(QUARANTINE, quarantine_files)) as connection:
        quarantine_counts = connection.sql(_QUARANTINE_COUNTS_SQL).fetchall()
    quarantine_warnings = [
        f"{row_count:,} rows would be quarantined: {cause}."
        for row_count, cause in quarantine_counts
    ]
    rejection_warnings = [
        f"{rejected_file.file} would be rejected: {rejected_file.cause}."
        for rejected_file in manifest.rejected_files[:MAX_REPORTED_REJECTED_FILES]
    ]
    return quarantine_warnings + rejection_warnings
