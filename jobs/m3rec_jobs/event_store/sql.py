"""DuckDB views of Parquet files. DuckDB streams the files and spills to disk above its limit."""

import glob
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
from upath import UPath

from m3rec_jobs.storage.files import is_local_path
from m3rec_schemas.contract import Contract

MEMORY_LIMIT = "1GB"


@contextmanager
def connect_duckdb(**tables: tuple[Contract, list[UPath]]) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection with a view for each of `tables`, given as `name=(contract, paths)`."""
    with tempfile.TemporaryDirectory(prefix="m3rec-") as spill_directory:
        config = {
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": spill_directory,
            "preserve_insertion_order": False,
        }
        with duckdb.connect(config=config) as connection:  # type: ignore[arg-type]
            connection.execute("SET enable_progress_bar = false")
            for view_name, (contract, paths) in tables.items():
                _scan_parquet_files(connection, contract, paths).create_view(view_name)
            yield connection


def _scan_parquet_files(
    connection: duckdb.DuckDBPyConnection, contract: Contract, paths: list[UPath]
) -> duckdb.DuckDBPyRelation:
    if not paths:
        return connection.from_arrow(contract.schema.empty_table())
    file_paths = [path.path for path in paths]
    if is_local_path(paths[0]):
        return connection.read_parquet(list(map(glob.escape, file_paths)), hive_partitioning=False)
    import pyarrow.dataset as ds

    # DuckDB's own reader is several times as fast, but needs an extension for each object store.
    return connection.from_arrow(ds.dataset(file_paths, contract.schema, "parquet", paths[0].fs))
