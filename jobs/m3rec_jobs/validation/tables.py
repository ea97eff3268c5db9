"""Validate Parquet tables against their contracts, in batches of bounded size."""

import operator
from collections.abc import Iterator, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.executors import map_tasks
from m3rec_jobs.validation.expectations import build_expectations, select_constrained_columns
from m3rec_jobs.validation.suites import CheckResult, validate_batches
from m3rec_schemas.contract import Contract

MAX_BATCH_ROWS = 1_000_000
MIN_SPARK_FILE_COUNT = 10
"""The driver validates fewer files faster than the executors can import Great Expectations."""


def validate_run_table(context: RunContext, contract: Contract) -> list[CheckResult]:
    """Return the results of validating the table `contract` of the run of `context`.

    A table with a `player_id` column has one file per shard, so executors can validate its files
    independently.
    """
    paths = context.list_table_files(contract)
    if len(paths) < MIN_SPARK_FILE_COUNT or "player_id" not in contract.schema.names:
        return validate_files(contract, paths)
    results_by_file = map_tasks(
        context, lambda _, index: validate_files(contract, [paths[index]]), len(paths)
    )
    return [reduce(operator.add, results) for results in zip(*results_by_file, strict=True)]


def validate_files(contract: Contract, paths: Sequence[UPath]) -> list[CheckResult]:
    """Return a result for each expectation of `contract` on `paths`, or none without paths."""
    if not paths:
        return []
    return validate_batches(build_expectations(contract), _iter_merged_batches(contract, paths))


def _iter_merged_batches(contract: Contract, paths: Sequence[UPath]) -> Iterator[pa.Table]:
    """Yield the rows of `paths`, merging small files into batches of up to `MAX_BATCH_ROWS`."""
    pending_chunks: list[pa.Table] = []
    for path in paths:
        for chunk in _iter_file_chunks(contract, path):
            if pending_chunks and not _can_append_chunk(pending_chunks, chunk):
                yield pa.concat_tables(pending_chunks)
                pending_chunks = []
            if len(chunk):
                pending_chunks.append(chunk)
    if pending_chunks:
        yield pa.concat_tables(pending_chunks)


def _can_append_chunk(pending_chunks: list[pa.Table], chunk: pa.Table) -> bool:
    row_count = sum(map(len, pending_chunks)) + len(chunk)
    return row_count <= MAX_BATCH_ROWS and chunk.schema == pending_chunks[0].schema


def _iter_file_chunks(contract: Contract, path: UPath) -> Iterator[pa.Table]:
    """Yield the constrained columns of `path`. A file with a key to check is never split."""
    with path.open("rb") as stream:
        parquet_file = pq.ParquetFile(stream)
        stored_columns = parquet_file.schema_arrow.names
        columns = [name for name in select_constrained_columns(contract) if name in stored_columns]
        if contract.keys:
            yield parquet_file.read(columns)
        else:
            yield from map(pa.table, parquet_file.iter_batches(MAX_BATCH_ROWS, columns=columns))
