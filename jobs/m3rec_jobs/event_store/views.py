"""The event store's tables, as later steps and `m3rec query` read them."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from upath import UPath

from m3rec_jobs.event_store.manifest import FileEntry, IngestManifest, RejectedFile
from m3rec_jobs.event_store.store import (
    DUPLICATES,
    MANIFEST_FILE_NAME,
    SEGMENT,
    EventStore,
    read_manifest,
    write_manifest,
)
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.tables.logs import CATALOG, EVENTS, LOG_FILES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from pyspark.sql import DataFrame


def save_run_manifest(context: RunContext, manifest: IngestManifest) -> None:
    """Store `manifest` as the snapshot of the event store that the run of `context` reads."""
    write_manifest(context.directory / MANIFEST_FILE_NAME, manifest)


def load_run_manifest(context: RunContext) -> IngestManifest:
    """Return the snapshot of the event store that the run of `context` reads."""
    return read_manifest(context.directory / MANIFEST_FILE_NAME)


def read_events(context: RunContext) -> DataFrame:
    """Return the deduplicated EVENTS of the run's snapshot, through `context.run_date`."""
    from pyspark.sql import functions as F

    from m3rec_jobs.spark.parquet import read_parquet

    store = EventStore(context.warehouse)
    manifest = load_run_manifest(context)
    segment_ids = manifest.select_segment_ids(last_day=context.run_date)
    events = read_parquet(context.spark, SEGMENT, store.get_paths(SEGMENT, segment_ids))
    if duplicates_paths := store.get_duplicates_paths(manifest):
        duplicates = read_parquet(context.spark, DUPLICATES, duplicates_paths)
        events = events.join(duplicates, ["segment", "line"], "anti")
    return events.where(F.col("day") <= context.run_date).select(EVENTS.schema.names)


@contextmanager
def connect_events(context: RunContext, since: date = date.min) -> Iterator[DuckDBPyConnection]:
    """Yield a DuckDB connection with the view `events`, without starting a JVM.

    The view has the rows of `read_events(context)` whose day is on or after `since`.
    """
    from m3rec_jobs.event_store.sql import connect_duckdb

    store = EventStore(context.warehouse)
    manifest = load_run_manifest(context)
    segment_ids = manifest.select_segment_ids(since, context.run_date)
    duplicates_paths = store.get_duplicates_paths(manifest)
    anti_join = "ANTI JOIN duplicates USING (segment, line)" if duplicates_paths else ""
    with connect_duckdb(
        segments=(SEGMENT, store.get_paths(SEGMENT, segment_ids)),
        duplicates=(DUPLICATES, duplicates_paths),
    ) as connection:
        connection.execute(
            f"CREATE VIEW events AS SELECT * EXCLUDE (segment, line) FROM segments {anti_join} "
            f"WHERE day BETWEEN '{since}' AND '{context.run_date}'"
        )
        yield connection


def compute_input_fingerprint(context: RunContext) -> str:
    """Return a hash of the run's catalog and of its log files with events through `run_date`."""
    entries = load_run_manifest(context).select_entries(last_day=context.run_date)
    file_keys = sorted(
        (entry.content_hash, entry.parsing_hash, entry.event_count) for entry in entries
    )
    catalog = context.read_table(CATALOG).to_pydict()
    return hashlib.sha256(repr((file_keys, catalog)).encode()).hexdigest()


def list_quarantine_files(warehouse: Warehouse) -> list[UPath]:
    """Return the Parquet files of the QUARANTINE table of `warehouse`, as of the last ingest."""
    store = EventStore(warehouse)
    return store.get_quarantine_paths(store.load_manifest())


def read_log_files_table(warehouse: Warehouse) -> pa.Table:
    """Return the LOG_FILES table of `warehouse`, as of the last ingest."""
    manifest = EventStore(warehouse).load_manifest()
    effective_segment_ids = {entry.segment_id for entry in manifest.effective_entries}
    rows = [_build_rejected_file_row(rejected_file) for rejected_file in manifest.rejected_files]
    rows += [
        _build_ingested_file_row(entry, is_copy=entry.segment_id not in effective_segment_ids)
        for entry in manifest.entries
    ]
    rows.sort(key=lambda row: (row["file"], row["status"]))
    return pa.Table.from_pylist(rows, LOG_FILES.schema)


def _build_rejected_file_row(rejected_file: RejectedFile) -> dict[str, Any]:
    return {
        "file": rejected_file.file,
        "status": "refused",
        "cause": rejected_file.cause,
        "rows_read": 0,
        "kept": 0,
        "duplicates": 0,
        "quarantined": 0,
        "erased": 0,
        "first_day": rejected_file.first_day,
        "last_day": None,
    }


def _build_ingested_file_row(entry: FileEntry, is_copy: bool) -> dict[str, Any]:
    if is_copy:
        status = "copy"
        kept_count = 0
        duplicate_count = entry.rows_read
        quarantined_count = 0
    else:
        status = "gone" if entry.is_deleted else "taken"
        kept_count = entry.event_count - entry.duplicate_count
        duplicate_count = entry.duplicate_count + entry.superseded_count
        quarantined_count = entry.quarantined_count
    return {
        "file": entry.file,
        "status": status,
        "cause": None,
        "rows_read": entry.rows_read,
        "kept": kept_count,
        "duplicates": duplicate_count,
        "quarantined": quarantined_count,
        "erased": entry.rows_read - kept_count - duplicate_count - quarantined_count,
        "first_day": entry.first_day,
        "last_day": entry.last_day,
    }
