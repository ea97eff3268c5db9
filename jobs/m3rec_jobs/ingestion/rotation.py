"""Decide which stored events to retain when a log file is changed or deleted.

A changed file is usually a correction, which replaces the previous version. The exceptions are
kinds of log rotation: `today.csv` is overwritten with the next day, an export of the last week is
a sliding window, and hourly files are merged into daily ones. In these cases every event must be
retained exactly once.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.event_store.manifest import FileEntry
from m3rec_jobs.event_store.segments import rewrite_segment
from m3rec_jobs.event_store.sql import connect_duckdb
from m3rec_jobs.event_store.store import SEGMENT, EventStore
from m3rec_jobs.ingestion.files import parse_date_from_name

_REDELIVERED_LINES_SQL = """
    SELECT line FROM old_events
    WHERE hash(ts, player_id, event, item_id, friend_id)
        IN (SELECT hash(ts, player_id, event, item_id, friend_id) FROM new_events)
"""
# Late events also make two versions overlap, but they are few. So the new version restates the
# old one only if it has at least half as many events on the old version's median day.
_IS_RESTATEMENT_SQL = """
    WITH median_day AS (SELECT quantile_disc(day, 0.5) AS day FROM old_events)
    SELECT 2 * (SELECT count(*) FROM new_events SEMI JOIN median_day USING (day))
        >= (SELECT count(*) FROM old_events SEMI JOIN median_day USING (day))
"""
_LINES_IN_NEW_WINDOW_SQL = """
    SELECT line FROM old_events WHERE ts >= (SELECT min(ts) FROM new_events)
"""


def reconcile_changed_file(
    store: EventStore,
    old_entry: FileEntry,
    new_entry: FileEntry,
    current_entries: Sequence[FileEntry],
) -> FileEntry | None:
    """Return the entry for the retained events of a changed file, or None if none are retained.

    Args:
        store: The store that holds the segments, and receives a rewritten one if necessary.
        old_entry: An earlier version of the file.
        new_entry: The version that now has its name.
        current_entries: The entries of all files that are now in `logs`.
    """
    # A file with a date in its name is not rotated, so a change is a correction. The exception
    # is an emptied file, which is a rotated log or a failed export.
    if parse_date_from_name(old_entry.file) and new_entry.rows_read:
        return None
    if old_entry.first_day is None or old_entry.last_day is None:
        return None  # the old version has no events
    if (
        new_entry.first_day is None
        or new_entry.last_day is None
        or not old_entry.overlaps_days(new_entry.first_day, new_entry.last_day)
    ):
        # The file was emptied, or overwritten with other days.
        return reconcile_deleted_file(store, old_entry, current_entries)
    if new_entry.last_day <= old_entry.last_day:
        return None  # a correction, because there is no later day

    if not _query_column(store, _IS_RESTATEMENT_SQL, old_entry, [new_entry])[0].as_py():
        # The file was overwritten with later days, and overlaps by late or redelivered events.
        retained_entry = reconcile_deleted_file(store, old_entry, current_entries)
        if retained_entry is None:
            return None
        redelivered_lines = _query_column(store, _REDELIVERED_LINES_SQL, old_entry, [new_entry])
        return _remove_superseded_lines(store, retained_entry, redelivered_lines)
    if new_entry.first_day <= old_entry.first_day:
        return None  # days were appended, so the new version covers all days of the old one

    # The file is a sliding window, so only the events before its new start are retained.
    lines_in_window = _query_column(store, _LINES_IN_NEW_WINDOW_SQL, old_entry, [new_entry])
    return _remove_superseded_lines(store, old_entry, lines_in_window)


def reconcile_deleted_file(
    store: EventStore, old_entry: FileEntry, current_entries: Sequence[FileEntry]
) -> FileEntry | None:
    """Return `old_entry` marked as deleted, or None if `current_entries` have all its events.

    The segments in `store` are compared only when the deletion is first seen.
    """
    if old_entry.is_deleted:
        return old_entry
    overlapping_entries = [
        entry
        for entry in current_entries
        if entry.first_day and entry.last_day
        if old_entry.overlaps_days(entry.first_day, entry.last_day)
    ]
    if overlapping_entries:
        lines = _query_column(store, _REDELIVERED_LINES_SQL, old_entry, overlapping_entries)
        if len(lines) == old_entry.event_count:
            return None
    return old_entry.model_copy(update={"is_deleted": True})


def _query_column(
    store: EventStore, query: str, old_entry: FileEntry, new_entries: Sequence[FileEntry]
) -> pa.Array:
    """Run `query` on the views `old_events` and `new_events`, and return its only column."""
    with connect_duckdb(
        old_events=(SEGMENT, [store.get_path(SEGMENT, old_entry.segment_id)]),
        new_events=(SEGMENT, store.get_paths(SEGMENT, (entry.segment_id for entry in new_entries))),
    ) as connection:
        return connection.sql(query).to_arrow_table()[0].combine_chunks()


def _remove_superseded_lines(
    store: EventStore, entry: FileEntry, lines: pa.Array
) -> FileEntry | None:
    """Return `entry` marked as deleted and without the events at `lines`, or None if none remain.

    Quarantined rows cannot be compared, so those from the first of `lines` on are removed too.
    """
    if len(lines) == entry.event_count:
        return None
    retained_entry = entry
    if len(lines):
        is_retained_event = ~pc.field("line").isin(lines)
        is_before_first_line = pc.field("line") < pc.min(lines)
        retained_entry = rewrite_segment(
            store,
            entry,
            transform_events=lambda events: events.filter(is_retained_event),
            transform_quarantine=lambda rows: rows.filter(is_before_first_line),
        )
    removed_event_count = entry.event_count - retained_entry.event_count
    removed_quarantined_count = entry.quarantined_count - retained_entry.quarantined_count
    superseded_count = entry.superseded_count + removed_event_count + removed_quarantined_count
    return retained_entry.model_copy(
        update={"is_deleted": True, "superseded_count": superseded_count}
    )
