"""Sort a run's tables into the Parquet files that will be published."""

import math

import pyarrow.parquet as pq
from upath import UPath

from m3rec_jobs.publishing.delta import SORT_COLUMN
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.files import count_file_rows
from m3rec_jobs.storage.warehouse import ROW_GROUP_ROWS
from m3rec_schemas.contract import Contract


def sort_table(
    context: RunContext, contract: Contract, *, rows_per_file: int, max_driver_rows: int
) -> list[UPath]:
    """Sort the table `contract` of the run `context`, and return the non-empty output files.

    Rows are ordered by player, if the table has that column, and then by its first key. Spark
    sorts a player table with more than `max_driver_rows` rows into files of about `rows_per_file`
    rows, with disjoint player ranges. The driver sorts any other table into one file.
    """
    row_count = sum(map(count_file_rows, context.list_table_files(contract)))
    if not row_count:
        return []
    output_directory = context.directory / "sorted" / contract.name
    if SORT_COLUMN in contract.schema.names and row_count > max_driver_rows:
        file_count = math.ceil(row_count / rows_per_file)
        _sort_with_spark(context, contract, output_directory, file_count)
    else:
        _sort_on_driver(context, contract, output_directory)
    return [path for path in sorted(output_directory.glob("*.parquet")) if count_file_rows(path)]


def _get_sort_columns(contract: Contract) -> list[str]:
    key_columns = [column for column in contract.keys[0] if column != SORT_COLUMN]
    if SORT_COLUMN in contract.schema.names:
        return [SORT_COLUMN, *key_columns]
    return key_columns


def _sort_with_spark(
    context: RunContext, contract: Contract, output_directory: UPath, file_count: int
) -> None:
    from m3rec_jobs.spark.parquet import read_parquet, write_parquet

    rows = read_parquet(context.spark, contract, context.list_table_files(contract))
    partitioned_rows = rows.repartitionByRange(file_count, SORT_COLUMN)
    sorted_rows = partitioned_rows.sortWithinPartitions(*_get_sort_columns(contract))
    write_parquet(sorted_rows, output_directory)


def _sort_on_driver(context: RunContext, contract: Contract, output_directory: UPath) -> None:
    sort_keys = [(column, "ascending") for column in _get_sort_columns(contract)]
    sorted_rows = context.read_table(contract).sort_by(sort_keys)
    output_directory.mkdir(parents=True, exist_ok=True)
    with (output_directory / "all.parquet").open("wb") as file:
        pq.write_table(sorted_rows, file, row_group_size=ROW_GROUP_ROWS)
