"""Commit changes to the set of live runs.

`runs` lists the files of every run, so publishing, rollback, expiry and erasure are one operation:
`commit_runs` takes the new content of `runs`, updates the other tables to match, and commits `runs`
last. A crash before that commit changes nothing for readers who follow `runs`, and the next call
reverts the partial update. Callers hold `PUBLISH_LOCK`.
"""

from datetime import UTC, date, datetime

import pyarrow as pa

from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.publishing.manifest import load_served_run_id, write_serving_manifest
from m3rec_jobs.publishing.runs import RunRecord, RunStatus, filter_live_runs, load_runs
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.contract import Contract
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.published import PUBLISHED, RUNS


def activate_run(warehouse: Warehouse, new_run: RunRecord) -> None:
    """Commit `new_run` to `warehouse`, replacing the live run of the same date if there is one.

    Raise `InputError` if the parent of `new_run` has been rolled back.
    """
    runs = load_runs(warehouse)
    if any(run.run_id == new_run.parent_run_id and run.status == "rolled_back" for run in runs):
        raise InputError(
            f"the parent run {new_run.parent_run_id} of {new_run.parent_date} was rolled back "
            f"after run {new_run.run_id} started: run {new_run.run_date} again"
        )
    updated_runs = [
        replace_status(run, "replaced") if run.is_live and run.run_date == new_run.run_date else run
        for run in runs
    ]
    commit_runs(warehouse, [*updated_runs, new_run])


def roll_back(warehouse: Warehouse) -> tuple[RunRecord, RunRecord]:
    """Roll back the latest live run of `warehouse`. Return that run and the restored run."""
    runs = load_runs(warehouse)
    live_runs = filter_live_runs(runs)
    if not live_runs:
        raise InputError("nothing is published, so there is no run to roll back")
    latest_run = live_runs[-1]

    served_run_id = load_served_run_id(warehouse)
    for run in runs:
        if run.run_id == served_run_id and run.status == "rolled_back":
            # An earlier rollback crashed between committing `runs` and writing the manifest.
            commit_runs(warehouse, runs)
            return run, latest_run

    target_run = find_rollback_target(warehouse, runs)
    if target_run is None:
        raise InputError(
            f"cannot roll back run {latest_run.run_id}: "
            f"no run before {latest_run.run_date} is available to restore"
        )
    changed_runs = {
        latest_run.run_id: replace_status(latest_run, "rolled_back"),
        target_run.run_id: replace_status(target_run, "live"),
    }
    commit_runs(warehouse, [changed_runs.get(run.run_id, run) for run in runs])
    return latest_run, target_run


def find_rollback_target(warehouse: Warehouse, runs: list[RunRecord]) -> RunRecord | None:
    """Return the run that a rollback would restore. `runs` is the result of `load_runs`.

    That is the last replaced run of the latest live date whose files are still in `warehouse`, or
    else the live run of the preceding date.
    """
    live_runs = filter_live_runs(runs)
    for run in reversed(runs):
        if (
            run.run_date == live_runs[-1].run_date
            and run.status == "replaced"
            and has_all_files(warehouse, run)
        ):
            return run
    return live_runs[-2] if len(live_runs) > 1 else None


def has_all_files(warehouse: Warehouse, run: RunRecord) -> bool:
    """Return whether every published file of `run` still exists in `warehouse`."""
    return all(
        (warehouse.published_directory / table_record.name / file_name).exists()
        for table_record in run.tables
        for file_name in table_record.files
    )


def replace_status(run: RunRecord, status: RunStatus) -> RunRecord:
    """Return a copy of `run` with `status`, and with `retired_at` set to now unless it is live."""
    retired_at = None if status == "live" else datetime.now(UTC)
    return run.model_copy(update={"status": status, "retired_at": retired_at})


def commit_runs(warehouse: Warehouse, runs: list[RunRecord]) -> None:
    """Make `runs` the content of the `runs` table, and update the tables and manifest to match."""
    stored_runs = set(load_runs(warehouse))
    live_runs = filter_live_runs(runs)
    latest_run = max(live_runs, key=lambda run: run.run_date, default=None)
    versions = {
        contract.name: _commit_live_files(warehouse, contract, live_runs) for contract in PUBLISHED
    }
    versioned_runs = []
    for run in runs:
        # Readers open the latest run's versions, so those must include changes to any date.
        if run == latest_run or (run.is_live and run not in stored_runs):
            versioned_runs.append(_replace_versions(run, versions))
        else:
            versioned_runs.append(run)
    _commit_runs_table(warehouse, versioned_runs, stored_runs)
    if latest_run:
        write_serving_manifest(warehouse, latest_run)


def _commit_live_files(warehouse: Warehouse, contract: Contract, live_runs: list[RunRecord]) -> int:
    """Make the table `contract` hold exactly the files of `live_runs`. Return its Delta version."""
    table = PublishedTable(warehouse, contract)
    current_files = table.list_files()
    required_files: dict[date, list[str]] = {run_date: [] for run_date in current_files}
    for run in live_runs:
        required_files[run.run_date] = sorted(run.get_table_record(contract).files)
    changed_partitions = {
        run_date: file_names
        for run_date, file_names in required_files.items()
        if file_names != current_files.get(run_date, [])
    }
    return table.replace_partitions(changed_partitions)


def _commit_runs_table(
    warehouse: Warehouse, runs: list[RunRecord], stored_runs: set[RunRecord]
) -> None:
    """Rewrite each partition of the `runs` table in which `runs` differs from `stored_runs`."""
    table = PublishedTable(warehouse, RUNS)
    changed_partitions = {}
    for run_date in {run.run_date for run in runs if run not in stored_runs}:
        rows = [run.model_dump() for run in runs if run.run_date == run_date]
        file_name = table.write_file(run_date, pa.Table.from_pylist(rows, RUNS.schema))
        changed_partitions[run_date] = [file_name]
    table.replace_partitions(changed_partitions)


def _replace_versions(run: RunRecord, versions: dict[str, int]) -> RunRecord:
    """Return a copy of `run` with the Delta `versions`, which are keyed by table name."""
    table_records = tuple(
        run.get_table_record(contract).model_copy(update={"version": versions[contract.name]})
        for contract in PUBLISHED
    )
    return run.model_copy(update={"tables": table_records})
