"""Log checks for mistakes in the game file: names and columns that never occur in the logs."""

from collections.abc import Sequence
from difflib import get_close_matches
from unicodedata import normalize

from m3rec_jobs.event_store.manifest import IngestManifest
from m3rec_jobs.validation.thresholds import CheckMeasurement, ThresholdCheck
from m3rec_jobs.validation.volumes import DailyVolumes
from m3rec_schemas.game import GameConfig

# The columns that can supply each type of target, preferred first.
_TARGET_COLUMNS = {
    "item": ["item_id"],
    "category": ["category", "item_id"],
    "player": ["friend_id"],
}


def build_target_column_check(
    game: GameConfig, manifest: IngestManifest, volumes: DailyVolumes
) -> ThresholdCheck:
    """Return the check that `manifest` has a target column for each `game` task in `volumes`."""
    populated_columns = _collect_populated_columns(manifest)
    measurements = []
    for task_name, task in game.tasks.items():
        target_columns = _TARGET_COLUMNS[task.predicts]
        has_missing_targets = bool(volumes.missing_target_counts[task_name].any())
        measurements.append(
            CheckMeasurement(
                value=has_missing_targets and populated_columns.isdisjoint(target_columns),
                message=f"task {task_name}: no event has {target_columns[0]}; map it in `columns`",
            )
        )
    return ThresholdCheck("each task's target column has values", measurements)


def build_name_check(
    game: GameConfig, manifest: IngestManifest, volumes: DailyVolumes
) -> ThresholdCheck:
    """Return the check that the events of `game` are in `volumes` and its columns in `manifest`."""
    measurements = []
    for task_name, task in game.tasks.items():
        measurements += _measure_event_names(task_name, task.events, volumes)
    populated_columns = _collect_populated_columns(manifest)
    measurements += [
        CheckMeasurement(
            value=canonical_column not in populated_columns,
            message=f"columns.{canonical_column}: no row has a value for {source_column}",
        )
        for canonical_column, source_column in game.columns.items()
        if canonical_column not in game.series and source_column
    ]
    return ThresholdCheck(
        "the game file's events and columns occur in the logs", measurements, severity="warn"
    )


def _measure_event_names(
    task_name: str, task_events: Sequence[str], volumes: DailyVolumes
) -> list[CheckMeasurement]:
    """Flag each of `task_events` that the logs lack, or also have in an unlisted spelling."""
    unlisted_by_normalized_name = {
        _normalize_event_name(event): event
        for event in volumes.event_names
        if event not in task_events
    }
    measurements = []
    for event in task_events:
        normalized_name = _normalize_event_name(event)
        if event in volumes.event_names:
            variant = unlisted_by_normalized_name.get(normalized_name)
            message = (
                f"task {task_name}: the logs also spell '{event}' as '{variant}'; "
                "list both in `events`"
            )
            measurements.append(CheckMeasurement(variant is not None, message))
        else:
            message = f"task {task_name}: the logs have no '{event}' since {volumes.first_day}"
            if matches := get_close_matches(normalized_name, unlisted_by_normalized_name, n=1):
                message += f"; did you mean '{unlisted_by_normalized_name[matches[0]]}'?"
            measurements.append(CheckMeasurement(True, message))
    return measurements


def _collect_populated_columns(manifest: IngestManifest) -> set[str]:
    return {column for entry in manifest.effective_entries for column in entry.populated_columns}


def _normalize_event_name(event: str) -> str:
    return normalize("NFKC", event).casefold()
