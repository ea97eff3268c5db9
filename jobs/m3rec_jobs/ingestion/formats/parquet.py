"""Read Parquet log files."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from m3rec_jobs.ingestion.formats.records import Records, find_column_index

BATCH_ROWS = 65_536
BUFFER_BYTES = 1 << 20


def read_parquet_records(stream: BinaryIO, column_names: Sequence[str] | None) -> Iterator[Records]:
    """Yield the rows in `stream` with the columns `column_names`, or with all columns if None."""
    file = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us", buffer_size=BUFFER_BYTES)
    # Spark and Hive store UTC timestamps as INT96, which Arrow reads without a time zone.
    int96_paths = {column.path for column in file.schema if column.physical_type == "INT96"}
    first_row_number = 1
    for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
        rows = batch.to_struct_array()
        columns = {}
        for name in column_names or batch.schema.names:
            values = _extract_column(rows, name, int96_paths)
            if values is not None:
                columns[name] = values
        yield Records(
            line_numbers=np.arange(first_row_number, first_row_number + len(batch)),
            columns=columns,
            errors=pa.nulls(len(batch), pa.string()),
            get_raw_text=partial(_format_rows_as_json, batch),
            header=batch.schema.names,
        )
        first_row_number += len(batch)


def _extract_column(
    rows: pa.Array, name: str, int96_paths: set[str], path_prefix: str = ""
) -> pa.Array | None:
    """Return the field, map key or dotted path `name` of `rows`, or None if there is none.

    `path_prefix` is the dotted path of `rows` in the file, for the lookup in `int96_paths`.
    """
    if pa.types.is_map(rows.type):
        return pc.map_lookup(rows, pa.scalar(name, rows.type.key_type), "first")
    if not pa.types.is_struct(rows.type):
        return None
    field_names = rows.type.names
    if (index := find_column_index(name, field_names)) is not None:
        values = pc.struct_field(rows, [index])
        if path_prefix + field_names[index] in int96_paths:
            return values.cast(pa.timestamp("us", "UTC"))
        return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    parent_name, _, nested_name = name.partition(".")
    if nested_name and (index := find_column_index(parent_name, field_names)) is not None:
        nested_rows = pc.struct_field(rows, [index])
        nested_prefix = f"{path_prefix}{field_names[index]}."
        return _extract_column(nested_rows, nested_name, int96_paths, nested_prefix)
    return None


def _format_rows_as_json(batch: pa.RecordBatch, indices: np.ndarray) -> pa.Array:
    # Python's date and time types cannot represent every value that Parquet can.
    columns = [
        values.cast(pa.string()) if pa.types.is_temporal(values.type) else values
        for values in batch.take(indices).columns
    ]
    rows = pa.record_batch(columns, names=batch.schema.names).to_pylist()
    return pa.array([json.dumps(row, default=str, ensure_ascii=False) for row in rows], pa.string())
