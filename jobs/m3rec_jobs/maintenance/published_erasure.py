"""Erase players from the published Delta tables. Callers hold the warehouse's `PUBLISH_LOCK`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from m3rec_jobs.event_store.segments import set_column
from m3rec_jobs.publishing.commits import commit_runs, has_all_files
from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.publishing.runs import (
    RunRecord,
    TableRecord,
    filter_live_runs,
    list_published_files,
    load_runs,
)
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.contract import Contract
from m3rec_schemas.tables.published import PUBLISHED


def erase_published_rows(warehouse: Warehouse, player_ids: pa.Array) -> int:
    """Delete the rows for or about `player_ids` from every published run of `warehouse`.

    The superseded files and the Delta history are deleted too. Return the number of rows deleted
    from live runs.
    """
    original_runs = load_runs(warehouse)
    rewritten_runs = [
        _rewrite_run(warehouse, run, player_ids) if has_all_files(warehouse, run) else run
        for run in original_runs
    ]
    if warehouse.published_directory.exists():
        commit_runs(warehouse, rewritten_runs)
    complete_runs = [run for run in rewritten_runs if has_all_files(warehouse, run)]
    for contract in PUBLISHED:
        table = PublishedTable(warehouse, contract)
        table.delete_files_except(list_published_files(complete_runs, contract))
        if table.exists():
            table.delete_history()
    return _count_live_rows(original_runs) - _count_live_rows(rewritten_runs)


def _count_live_rows(runs: list[RunRecord]) -> int:
    return sum(table_record.rows for run in filter_live_runs(runs) for table_record in run.tables)


def _rewrite_run(warehouse: Warehouse, run: RunRecord, player_ids: pa.Array) -> RunRecord:
    """Rewrite the files of `run` without `player_ids`, and return its updated record."""
    table_records = tuple(
        _rewrite_table(PublishedTable(warehouse, contract), run, player_ids)
        for contract in PUBLISHED
    )
    return run.model_copy(update={"tables": table_records})


def _rewrite_table(table: PublishedTable, run: RunRecord, player_ids: pa.Array) -> TableRecord:
    """Rewrite the files of `run` in `table` that contain `player_ids`, and return the record."""
    table_record = run.get_table_record(table.contract)
    is_erased = _build_erasure_filter(table.contract, run, player_ids)
    file_names = []
    row_count = 0
    for file_name in table_record.files:
        with (table.directory / file_name).open("rb") as file:
            rows = pq.ParquetFile(file).read()
        remaining_rows = rows.filter(~is_erased)
        row_count += len(remaining_rows)
        if len(remaining_rows) == len(rows):
            file_names.append(file_name)
        elif len(remaining_rows):
            renumbered_rows = _renumber_ranks(table.contract, remaining_rows)
            file_names.append(table.write_file(run.run_date, renumbered_rows))
    return table_record.model_copy(update={"files": tuple(file_names), "rows": row_count})


def _build_erasure_filter(
    contract: Contract, run: RunRecord, player_ids: pa.Array
) -> pc.Expression:
    """Return a filter for the rows whose player, or target in a player task, is in `player_ids`."""
    column_names = contract.schema.names
    if "player_id" in column_names:
        is_erased = pc.field("player_id").isin(player_ids)
    else:
        is_erased = pc.scalar(False)
    if "target_id" in column_names and run.player_tasks:
        is_player_task = pc.field("task").isin(run.player_tasks)
        is_erased |= is_player_task & pc.field("target_id").isin(player_ids)
    return is_erased


def _renumber_ranks(contract: Contract, rows: pa.Table) -> pa.Table:
    """Return `rows` with consecutive ranks from 1 in each recommendation list.

    `rows` must hold whole lists, each in rank order, as a published file does.
    """
    if "rank" not in contract.keys[0]:
        return rows
    is_list_start = np.zeros(len(rows), bool)
    for column in set(contract.keys[0]) - {"rank"}:
        is_list_start[1:] |= pc.not_equal(rows[column][1:], rows[column][:-1]).to_numpy()
    row_index = np.arange(len(rows), dtype=np.int32)
    list_start_index = np.maximum.accumulate(np.where(is_list_start, row_index, 0))
    return set_column(rows, "rank", pa.array(row_index - list_start_index + 1))
