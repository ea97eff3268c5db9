"""Update the event store from the current log files."""

import logging
from collections.abc import Callable
from itertools import chain

import pyarrow as pa

from m3rec_jobs.event_store.deduplication import update_duplicates
from m3rec_jobs.event_store.erasure import ErasureList
from m3rec_jobs.event_store.manifest import FileEntry, IngestManifest, RejectedFile
from m3rec_jobs.event_store.segments import rewrite_segment, set_column
from m3rec_jobs.event_store.store import EventStore, allocate_file_ids
from m3rec_jobs.ingestion.expressions import ExpressionEvaluator
from m3rec_jobs.ingestion.file_ingestor import FileIngestor, compute_parsing_hash
from m3rec_jobs.ingestion.files import LogFile
from m3rec_jobs.ingestion.mapping import ColumnMapping
from m3rec_jobs.ingestion.rotation import reconcile_changed_file, reconcile_deleted_file
from m3rec_jobs.ingestion.timestamps import to_game_days
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.files import remove_directory

MIN_SPARK_INPUT_BYTES = 300_000_000
"""The driver reads less uncompressed input than this faster than Spark's workers can start."""
BYTES_PER_SPARK_TASK = 50_000_000
ASSUMED_COMPRESSION_RATIO = 5
MAX_LOGGED_REJECTIONS = 5

log = logging.getLogger(__name__)


def ingest_files(
    context: RunContext, old_manifest: IngestManifest, files: list[LogFile]
) -> IngestManifest:
    """Write segments for the `files` that are new or changed since `old_manifest`.

    `files` are all current log files of the game of `context`. Return the updated ingest manifest.
    Readers see the new segments only after the caller commits it.
    """
    timezone = context.game.timezone
    store = EventStore(context.warehouse)
    unread_files = _select_unread_files(files, old_manifest, compute_parsing_hash(context.game))
    log.info("Reading %d new or changed log files, of %d", len(unread_files), len(files))
    results = _write_segments(context, store, old_manifest, unread_files)
    new_entries = [result for result in results if isinstance(result, FileEntry)]
    rejected_files = [result for result in results if isinstance(result, RejectedFile)]

    file_names = {file.name for file in files}
    retained_entries = _reconcile_old_entries(store, old_manifest, new_entries, file_names)
    if old_manifest.timezone != timezone:
        retained_entries = [_recompute_days(store, entry, timezone) for entry in retained_entries]
    new_manifest = IngestManifest(
        entries=(*retained_entries, *new_entries),
        rejected_files=tuple(rejected_files),
        timezone=timezone,
        first_retained_day=old_manifest.first_retained_day,
    )
    _log_invalid_input(rejected_files, new_entries)
    return update_duplicates(store, old_manifest, new_manifest)


def _select_unread_files(
    files: list[LogFile], manifest: IngestManifest, parsing_hash: str
) -> list[LogFile]:
    """Return the `files` that `manifest` does not have in this version with `parsing_hash`."""
    ingested_versions = {
        (entry.file, entry.version_tag, entry.parsing_hash)
        for entry in manifest.entries
        if not entry.is_deleted
    }
    return [
        file
        for file in files
        if (file.name, file.version_tag, parsing_hash) not in ingested_versions
    ]


def _write_segments(
    context: RunContext, store: EventStore, old_manifest: IngestManifest, files: list[LogFile]
) -> list[FileEntry | RejectedFile]:
    """Ingest each of `files` into a new segment, after evaluating any SQL column expressions."""
    jobs = list(zip(files, allocate_file_ids(len(files)), strict=True))
    remove_directory(store.scratch_directory)
    try:
        if jobs and ColumnMapping(context.game).expressions:
            expressions = ExpressionEvaluator(context.game, store.scratch_directory)
            staged_batches = chain.from_iterable(_map_files(context, expressions.stage_file, jobs))
            expressions.evaluate_batches(context.spark, staged_batches)
        ingestor = FileIngestor(
            config=context.game,
            store=store,
            erasure_list=ErasureList.from_store(store),
            first_retained_day=old_manifest.first_retained_day,
        )
        return _map_files(context, ingestor.ingest_file, jobs)
    finally:
        remove_directory(store.scratch_directory)


def _map_files[T](
    context: RunContext, function: Callable[[LogFile, int], T], jobs: list[tuple[LogFile, int]]
) -> list[T]:
    """Return `function(file, segment_id)` for each of `jobs`, using Spark if the input is large."""
    total_bytes = sum(_estimate_uncompressed_bytes(file) for file, _ in jobs)
    if len(jobs) < 2 or total_bytes < MIN_SPARK_INPUT_BYTES:
        return [function(*job) for job in jobs]
    task_count = min(len(jobs), total_bytes // BYTES_PER_SPARK_TASK)
    distributed_jobs = context.spark.sparkContext.parallelize(jobs, task_count)
    return distributed_jobs.map(lambda job: function(*job)).collect()


def _estimate_uncompressed_bytes(file: LogFile) -> int:
    if file.path.suffix in (".gz", ".parquet"):
        return file.size * ASSUMED_COMPRESSION_RATIO
    return file.size


def _reconcile_old_entries(
    store: EventStore,
    old_manifest: IngestManifest,
    new_entries: list[FileEntry],
    file_names: set[str],
) -> list[FileEntry]:
    """Return the entries of `old_manifest` to retain: changed or deleted files, then unchanged.

    `new_entries` are the files that were just read, and `file_names` are all files now in `logs`.
    """
    new_entry_by_file = {entry.file: entry for entry in new_entries}
    unchanged_entries = [
        entry
        for entry in old_manifest.entries
        if entry.file in file_names and entry.file not in new_entry_by_file and not entry.is_deleted
    ]
    current_entries = [*unchanged_entries, *new_entries]
    current_hashes = {entry.content_hash for entry in current_entries}
    retained_entries = []
    for old_entry in old_manifest.entries:
        if old_entry.content_hash in current_hashes:
            continue  # the file is unchanged, or a current file has the same content
        if old_entry.file in new_entry_by_file:
            new_entry = new_entry_by_file[old_entry.file]
            retained_entry = reconcile_changed_file(store, old_entry, new_entry, current_entries)
        else:
            retained_entry = reconcile_deleted_file(store, old_entry, current_entries)
        if retained_entry is not None:
            retained_entries.append(retained_entry)
    return [*retained_entries, *unchanged_entries]


def _recompute_days(store: EventStore, entry: FileEntry, timezone: str) -> FileEntry:
    """Derive `day` in `timezone` from the stored `ts`, for a file that cannot be read again."""

    def set_days(events: pa.Table) -> pa.Table:
        return set_column(events, "day", to_game_days(events["ts"], timezone))

    return rewrite_segment(
        store, entry, transform_events=set_days, transform_quarantine=lambda rows: rows
    )


def _log_invalid_input(rejected_files: list[RejectedFile], new_entries: list[FileEntry]) -> None:
    for rejected_file in rejected_files[:MAX_LOGGED_REJECTIONS]:
        log.warning("Rejected log file %s: %s", rejected_file.file, rejected_file.cause)
    quarantined_count = sum(entry.quarantined_count for entry in new_entries)
    if quarantined_count:
        rows_read = sum(entry.rows_read for entry in new_entries)
        log.warning("Quarantined %d of %d rows", quarantined_count, rows_read)
