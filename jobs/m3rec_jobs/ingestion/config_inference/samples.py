"""Sample the values of every column from the first batch of a log file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa

from m3rec_jobs.ingestion.files import LogFile
from m3rec_jobs.ingestion.formats.reader import FileReader
from m3rec_jobs.ingestion.formats.records import find_true_indices

MAX_SAMPLED_ROWS = 2000
MAX_SAMPLED_PATHS = 500

type ColumnSamples = dict[str, pa.Array]
"""The non-empty sampled values, as strings, of each column name or nested path."""


def sample_file(file: LogFile, encoding: str) -> ColumnSamples:
    """Sample evenly spaced valid rows from the first batch of `file`, decoded with `encoding`.

    The keys of the file's `key=value` directories are included as columns.
    """
    reader = FileReader(file, encoding)
    with closing(reader.iter_records(None)) as batches:
        records = next(batches, None)
    if records is None:
        return {}
    valid_indices = find_true_indices(records.errors.is_null())
    stride = len(valid_indices) // MAX_SAMPLED_ROWS + 1
    sampled_indices = valid_indices[::stride]
    if reader.file_format == "csv":
        values_by_column = {
            name: values.take(sampled_indices).to_pylist()
            for name, values in records.columns.items()
        }
    else:
        # The raw text of a Parquet row is JSON too.
        values_by_column = _flatten_json_rows(records.get_raw_text(sampled_indices).to_pylist())
    for directory in file.name.split("/")[:-1]:
        key = directory.partition("=")[0]
        if value := file.get_path_value(key):
            values_by_column.setdefault(key, [value])
    return {
        name: pa.array(filter(None, values), pa.string())
        for name, values in values_by_column.items()
    }


def _flatten_json_rows(json_rows: list[str]) -> dict[str, list[str | None]]:
    """Return the scalar values in `json_rows` by dotted path, for `MAX_SAMPLED_PATHS` paths."""
    values_by_path: dict[str, list[str | None]] = defaultdict(list)
    for json_row in json_rows:
        for path, value in _iter_scalars(json.loads(json_row, parse_int=str, parse_float=str)):
            if path in values_by_path or len(values_by_path) < MAX_SAMPLED_PATHS:
                values_by_path[path].append(value)
    return values_by_path


def _iter_scalars(row: dict[str, Any], path_prefix: str = "") -> Iterator[tuple[str, str | None]]:
    """Yield the dotted path and the text of each scalar in `row`. Arrays are skipped."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _iter_scalars(value, f"{path_prefix}{key}.")
        elif not isinstance(value, list):
            yield path_prefix + key, None if value is None else str(value)
