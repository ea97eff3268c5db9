"""Commit the run's tables to the Delta tables, make the run live, and apply retention."""

from upath import UPath

from m3rec_jobs.maintenance.retention import apply_retention
from m3rec_jobs.publishing.commits import activate_run, commit_runs
from m3rec_jobs.publishing.runs import load_runs
from m3rec_jobs.publishing.sorting import sort_table
from m3rec_jobs.publishing.staging import build_run_record, stage_files
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.steps import STEP_NAMES
from m3rec_jobs.storage.warehouse import PUBLISH_LOCK
from m3rec_schemas.contract import Contract
from m3rec_schemas.tables.published import PUBLISHED

ROWS_PER_FILE = 2_000_000
"""The approximate number of rows per file of a table that Spark sorts."""
MAX_DRIVER_ROWS = 500_000
"""Sorting up to this many rows on the driver takes less time than starting a JVM."""


def run(context: RunContext) -> None:
    """Sort and publish every published table of the run `context`."""
    sorted_files = {
        contract: sort_table(
            context, contract, rows_per_file=ROWS_PER_FILE, max_driver_rows=MAX_DRIVER_ROWS
        )
        for contract in PUBLISHED
    }
    publish_files(context, sorted_files)


def publish_files(context: RunContext, sorted_files: dict[Contract, list[UPath]]) -> None:
    """Make the run `context` live with `sorted_files`, which has a key per published table."""
    warehouse = context.warehouse
    with warehouse.acquire_lock(PUBLISH_LOCK):
        runs = load_runs(warehouse)
        if any(run.run_id == context.run_id for run in runs):
            # An earlier attempt crashed after committing `runs`, so the manifest may be stale.
            commit_runs(warehouse, runs)
        else:
            table_records = [
                stage_files(context, contract, sorted_files[contract]) for contract in PUBLISHED
            ]
            activate_run(warehouse, build_run_record(context, table_records))
        apply_retention(context.game, STEP_NAMES)
