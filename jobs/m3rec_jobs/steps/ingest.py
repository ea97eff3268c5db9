"""Ingest new log files and the catalog, and check the logs."""

from m3rec_jobs.event_store.erasure import ErasureList
from m3rec_jobs.event_store.store import SEGMENT, EventStore
from m3rec_jobs.event_store.views import save_run_manifest
from m3rec_jobs.ingestion.catalog import read_catalog
from m3rec_jobs.ingestion.files import list_log_files
from m3rec_jobs.ingestion.update import ingest_files
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.validation.logs import check_logs, format_log_remedy
from m3rec_jobs.validation.results import record_check_results
from m3rec_jobs.validation.suites import CheckResult
from m3rec_jobs.validation.tables import validate_files
from m3rec_schemas.tables.logs import CATALOG, EVENTS, QUARANTINE_COUNTS, VOLUMES


def run(context: RunContext) -> None:
    """Update the event store, and write CATALOG, VOLUMES, QUARANTINE_COUNTS and CHECKS."""
    catalog = read_catalog(context.game)
    event_results = ingest_logs(context)
    erasure_list = ErasureList.from_store(EventStore(context.warehouse))
    context.write_table(CATALOG, erasure_list.nullify_column(catalog, "creator_id"))

    log_validation = check_logs(context)
    if log_validation.volumes is not None:
        context.write_table(VOLUMES, log_validation.volumes.to_table())
    context.write_table(QUARANTINE_COUNTS, log_validation.quarantine_counts)
    record_check_results(
        context,
        step="ingest",
        results_by_subject={"logs": log_validation.results, EVENTS.name: event_results},
        remedy=format_log_remedy(context),
    )


def ingest_logs(context: RunContext) -> list[CheckResult]:
    """Commit new log files to the event store, and save its snapshot for the run of `context`.

    Return the results of validating the new events against the EVENTS contract. If a check fails,
    commit nothing and raise `InputError`.
    """
    store = EventStore(context.warehouse)
    with store.acquire_lock():
        old_manifest = store.load_manifest()
        new_manifest = ingest_files(context, old_manifest, list_log_files(context.game))
        added_ids = set(new_manifest.select_segment_ids()) - set(old_manifest.select_segment_ids())
        results = validate_files(EVENTS, store.get_paths(SEGMENT, sorted(added_ids)))
        if any(result.status == "failed" for result in results):
            record_check_results(
                context,
                step="ingest",
                results_by_subject={EVENTS.name: results},
                remedy="The new log files were not added to the event store.",
            )
        store.commit_manifest(new_manifest)
        save_run_manifest(context, new_manifest)
        store.delete_unreferenced_files()
    return results
