"""Read, compare and search the contents of warehouses."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.publishing.runs import load_live_run
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.tables.published import PUBLISHED


def open_delta_table(run, warehouse, contract):
    """Return the table `contract` at the version that `run` recorded, as a reader would open it."""
    table = PublishedTable(warehouse, contract).open_latest_version()
    table.load_as_version(run.get_table_record(contract).version)
    return table


def read_published_table(game, contract):
    """Return the live rows of the table `contract`, in key order and without `run_id`."""
    warehouse = Warehouse.from_game(game)
    delta_table = open_delta_table(load_live_run(warehouse), warehouse, contract)
    rows = delta_table.to_pyarrow_dataset().to_table()
    sort_keys = [(column, "ascending") for column in ("run_date", *contract.keys[0])]
    return rows.drop_columns("run_id").sort_by(sort_keys).to_pandas()


def assert_same_tables(game, expected_game):
    """Assert that `game` and `expected_game` have published the same rows in every table."""
    for contract in PUBLISHED:
        pd.testing.assert_frame_equal(
            read_published_table(game, contract),
            read_published_table(expected_game, contract),
            obj=contract.name,
        )


def find_files_containing(game, player_id):
    """Return the files in the warehouse of `game` that contain the id `player_id`."""
    pattern = re.compile(rf"{player_id}(?!\d)".encode())
    paths = (path for path in Warehouse.from_game(game).root.rglob("*") if path.is_file())
    return [path for path in paths if pattern.search(_read_searchable_bytes(path))]


def _read_searchable_bytes(path):
    """Return the content of `path`. A Parquet file is decoded, because it is compressed."""
    if path.suffix == ".parquet":
        rows = pq.ParquetFile(pa.py_buffer(path.read_bytes())).read()
        return str(rows.to_pydict()).encode()
    return path.read_bytes()
