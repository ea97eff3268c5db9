"""Log checks for missing, rejected and overlapping files."""

from datetime import timedelta

from m3rec_jobs.event_store.manifest import IngestManifest
from m3rec_jobs.event_store.sql import connect_duckdb
from m3rec_jobs.event_store.store import SEGMENT, EventStore
from m3rec_jobs.ingestion.arrival import get_marker_path, has_marker
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.validation.row_checks import MAX_TOLERATED_ROW_COUNT
from m3rec_jobs.validation.thresholds import PASSING_MEASUREMENT, CheckMeasurement, ThresholdCheck

OVERLAP_LOOKBACK_DAYS = 7
OVERLAP_SAMPLE_EVENT_COUNT = 200_000
MAX_OVERLAP_FRACTION = 0.45
"""The limit on a day's fraction of repeated events. A day that was delivered twice has 0.5."""

_OVERLAPPING_DAYS_SQL = """
    WITH counts_by_segment AS (
        SELECT day, segment, count(*) AS event_count,
            hash(ts, player_id, event, item_id, friend_id, quantity, amount) AS row_hash
        FROM segments
        WHERE day BETWEEN $first_day AND $last_day AND hash(player_id) % $sample_modulus = 0
        GROUP BY ALL
    ), counts_by_row AS (
        SELECT day, sum(event_count) AS total_count,
            sum(event_count) - max(event_count) AS repeated_count,
            [min(segment), max(segment)] AS segment_pair
        FROM counts_by_segment GROUP BY day, row_hash
    )
    SELECT day, sum(repeated_count) / sum(total_count),
        min(segment_pair) FILTER (repeated_count > 0)
    FROM counts_by_row GROUP BY day HAVING sum(repeated_count) > $tolerated_count ORDER BY day
"""


def build_event_presence_check(context: RunContext, manifest: IngestManifest) -> ThresholdCheck:
    """Return the check that `manifest` has an event on or before `context.run_date`."""
    first_day = manifest.first_day
    if first_day is None:
        measurement = CheckMeasurement(True, f"{context.game.logs} contains no valid event")
    else:
        message = f"{context.game.logs} starts on {first_day}, after run_date {context.run_date}"
        measurement = CheckMeasurement(first_day > context.run_date, message)
    return ThresholdCheck("the logs have events up to run_date", [measurement])


def build_rejected_file_check(context: RunContext, manifest: IngestManifest) -> ThresholdCheck:
    """Return the check that every rejected file in `manifest` starts after `context.run_date`."""
    measurements = [
        CheckMeasurement(
            value=rejected_file.first_day is None or rejected_file.first_day <= context.run_date,
            message=f"{rejected_file.file}: {rejected_file.cause}",
        )
        for rejected_file in manifest.rejected_files
    ]
    # The ingested files are included so that `checks.checked` is the number of all files.
    measurements += [PASSING_MEASUREMENT] * len(manifest.entries)
    return ThresholdCheck("no log file up to run_date is rejected", measurements)


def build_marker_check(context: RunContext) -> ThresholdCheck:
    """Return the check that the completion marker of `context.run_date` exists."""
    marker_path = get_marker_path(context.game, context.run_date)
    measurement = CheckMeasurement(
        value=not has_marker(context.game, context.run_date),
        message=f"marker file {marker_path} does not exist under {context.game.logs}",
    )
    return ThresholdCheck("the marker file of run_date exists", [measurement])


def build_overlap_check(context: RunContext, manifest: IngestManifest) -> ThresholdCheck:
    """Return the check that no two files in `manifest` both contain a recent day of `context`.

    It covers the files without an `event_id`, in which identical rows can be distinct events.
    Only a whole day of identical rows in two files indicates overlapping exports.
    """
    return ThresholdCheck(
        name="no two files contain the same day's rows",
        measurements=[PASSING_MEASUREMENT, *_measure_overlaps(context, manifest)],
        limit=MAX_OVERLAP_FRACTION,
        severity="warn",
    )


def _measure_overlaps(context: RunContext, manifest: IngestManifest) -> list[CheckMeasurement]:
    """Return each recent day's fraction of repeated events, in a sample of the players."""
    first_day = context.run_date - timedelta(days=OVERLAP_LOOKBACK_DAYS)
    entry_by_segment = {
        entry.segment_id: entry
        for entry in manifest.select_entries(first_day, context.run_date)
        if "event_id" not in entry.populated_columns
    }
    if len(entry_by_segment) < 2:
        return []

    event_count = sum(entry.event_count for entry in entry_by_segment.values())
    parameters = {
        "first_day": first_day,
        "last_day": context.run_date,
        "sample_modulus": 1 + event_count // OVERLAP_SAMPLE_EVENT_COUNT,
        "tolerated_count": MAX_TOLERATED_ROW_COUNT,
    }
    paths = EventStore(context.warehouse).get_paths(SEGMENT, entry_by_segment)
    with connect_duckdb(segments=(SEGMENT, paths)) as connection:
        overlaps = connection.execute(_OVERLAPPING_DAYS_SQL, parameters).fetchall()

    measurements = []
    for day, repeated_fraction, segment_pair in overlaps:
        first_file, second_file = (entry_by_segment[segment_id].file for segment_id in segment_pair)
        message = (
            f"{first_file} and {second_file} both contain the rows of {day}, so they are counted "
            "twice. Delete a file whose rows are all in other files, or map `event_id` in `columns`"
        )
        measurements.append(CheckMeasurement(repeated_fraction, message))
    return measurements
