"""Find the rows that repeat an `event_id`.

Duplicates stay in their segments and are listed in a separate file, so that a duplicate becomes
an event again if a corrected log file no longer has the original. The original is the row with the
earliest timestamp, regardless of arrival order, so a later event never replaces one that an
earlier run has read.
"""

from collections import Counter

import pyarrow as pa

from m3rec_jobs.event_store.manifest import IngestManifest
from m3rec_jobs.event_store.segments import open_table_writer
from m3rec_jobs.event_store.sql import connect_duckdb
from m3rec_jobs.event_store.store import DUPLICATES, SEGMENT, EventStore, allocate_file_ids

# Grouping by hash finds the few candidates cheaply. Only their ids are then compared in full.
_CREATE_REPEATED_HASHES_SQL = """
    CREATE TABLE repeated_hashes AS
    SELECT hash(event_id) AS id_hash FROM events
    WHERE event_id IS NOT NULL GROUP BY id_hash HAVING count(*) > 1
"""
_MERGED_DUPLICATES_SQL = """
    SELECT segment, line, day, bool_or(differs) AS differs FROM (
        FROM known_duplicates UNION ALL (
            SELECT segment, line, day,
                hash(player_id, item_id, friend_id)
                != first(hash(player_id, item_id, friend_id)) OVER same_id AS differs
            FROM events WHERE hash(event_id) IN (FROM repeated_hashes)
            WINDOW same_id AS (
                PARTITION BY event, event_id
                ORDER BY ts, player_id, item_id, friend_id, category, quantity, amount, series,
                    segment, line
            )
            QUALIFY row_number() OVER same_id > 1
        )
    ) GROUP BY ALL
"""
_SEGMENTS_SHARING_IDS_SQL = """
    SELECT DISTINCT segment FROM old_events
    WHERE hash(event_id) IN (SELECT hash(event_id) FROM added_events WHERE event_id IS NOT NULL)
"""


def update_duplicates(
    store: EventStore, old_manifest: IngestManifest, new_manifest: IngestManifest
) -> IngestManifest:
    """Return `new_manifest` with an up-to-date duplicates file in `store`, and duplicate counts.

    If segments were only added since `old_manifest`, its duplicates file is extended. If any
    segment was removed, all segments are compared again.
    """
    old_segment_ids = _select_segments_with_event_ids(old_manifest)
    new_segment_ids = _select_segments_with_event_ids(new_manifest)
    if old_segment_ids == new_segment_ids:
        return new_manifest.model_copy(
            update={"duplicates_file_id": old_manifest.duplicates_file_id}
        )

    if old_segment_ids and old_segment_ids <= new_segment_ids:
        added_segment_ids = new_segment_ids - old_segment_ids
        affected_segment_ids = _find_segments_sharing_ids(store, old_segment_ids, added_segment_ids)
        compared_segment_ids = added_segment_ids | affected_segment_ids
        known_file_id = old_manifest.duplicates_file_id
    else:
        compared_segment_ids = new_segment_ids
        known_file_id = None

    (file_id,) = allocate_file_ids(1)
    count_by_segment = _write_duplicates_file(store, file_id, compared_segment_ids, known_file_id)
    entries = tuple(
        entry.model_copy(update={"duplicate_count": count_by_segment[entry.segment_id]})
        for entry in new_manifest.entries
    )
    return new_manifest.model_copy(
        update={"entries": entries, "duplicates_file_id": file_id if count_by_segment else None}
    )


def _select_segments_with_event_ids(manifest: IngestManifest) -> set[int]:
    return {
        entry.segment_id
        for entry in manifest.effective_entries
        if "event_id" in entry.populated_columns
    }


def _find_segments_sharing_ids(
    store: EventStore, old_segment_ids: set[int], added_segment_ids: set[int]
) -> set[int]:
    """Return the old segments that have an `event_id` of an added segment.

    Only these need a full comparison. Of the other old segments, only the ids are read.
    """
    with connect_duckdb(
        old_events=(SEGMENT, store.get_paths(SEGMENT, old_segment_ids)),
        added_events=(SEGMENT, store.get_paths(SEGMENT, added_segment_ids)),
    ) as connection:
        rows = connection.sql(_SEGMENTS_SHARING_IDS_SQL).fetchall()
    return {segment_id for (segment_id,) in rows}


def _write_duplicates_file(
    store: EventStore, file_id: int, segment_ids: set[int], known_file_id: int | None
) -> Counter[int]:
    """Write the duplicates in `segment_ids` and those listed in `known_file_id` to `file_id`.

    Return the number of duplicates by segment id. If there are none, no file is created.
    """
    count_by_segment: Counter[int] = Counter()
    with (
        connect_duckdb(
            events=(SEGMENT, store.get_paths(SEGMENT, segment_ids)),
            known_duplicates=(DUPLICATES, store.get_paths(DUPLICATES, [known_file_id])),
        ) as connection,
        open_table_writer(store.get_path(DUPLICATES, file_id), DUPLICATES) as writer,
    ):
        ((repeated_hash_count,),) = connection.execute(_CREATE_REPEATED_HASHES_SQL).fetchall()
        query = _MERGED_DUPLICATES_SQL if repeated_hash_count else "FROM known_duplicates"
        for batch in connection.sql(query).to_arrow_reader():
            writer.write_rows(pa.table(batch))
            for value_count in batch["segment"].value_counts().to_pylist():
                count_by_segment[value_count["values"]] += value_count["counts"]
    return count_by_segment
