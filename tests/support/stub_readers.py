"""The stub pipeline's published runs, as each of the three kinds of reader sees them.

Each function asserts that all populated tables agree.
"""

import json

import pyarrow.parquet as pq
from deltalake import DeltaTable

from m3rec_jobs.publishing.runs import load_live_run
from m3rec_jobs.storage.warehouse import Warehouse
from tests.support.published_tables import open_delta_table
from tests.support.stub_pipeline import POPULATED_TABLES


def read_recorded_runs(game):
    """Return each (day of the month, run id) at the Delta versions that the live run records."""
    warehouse = Warehouse.from_game(game)
    live_run = load_live_run(warehouse)
    tables = [open_delta_table(live_run, warehouse, contract) for contract in POPULATED_TABLES]
    return _get_common_value([_read_run_keys(table) for table in tables])


def read_latest_version_runs(game):
    """Return each (day of the month, run id) in the latest version of the Delta tables."""
    directory = Warehouse.from_game(game).published_directory
    tables = [DeltaTable((directory / contract.name).as_uri()) for contract in POPULATED_TABLES]
    return _get_common_value([_read_run_keys(table) for table in tables])


def read_served_run_id(game):
    """Return the run id in the files that the serving manifest lists."""
    manifest_path = Warehouse.from_game(game).manifest_path
    files_by_table = json.loads(manifest_path.read_text())["tables"]
    run_ids = []
    for contract in POPULATED_TABLES:
        path = manifest_path.parent / files_by_table[contract.name][0]["path"]
        run_ids.append(pq.ParquetFile(path).read()["run_id"][0].as_py())
    return _get_common_value(run_ids)


def _read_run_keys(table):
    rows = table.to_pyarrow_dataset().to_table(["run_date", "run_id"]).to_pylist()
    return {(row["run_date"].day, row["run_id"]) for row in rows}


def _get_common_value(values):
    assert all(value == values[0] for value in values), values
    return values[0]
