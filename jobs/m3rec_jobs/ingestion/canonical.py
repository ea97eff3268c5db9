"""Convert a file's records to canonical events and quarantined rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.column_parser import ColumnParser
from m3rec_jobs.ingestion.formats.records import Records, find_true_indices
from m3rec_jobs.ingestion.timestamps import to_game_days
from m3rec_schemas.config.logs import NUMERIC_COLUMNS, REQUIRED_COLUMNS, STRING_COLUMNS, LogConfig
from m3rec_schemas.tables.logs import EVENTS


def canonicalize_records(records: Records, config: LogConfig) -> tuple[pa.Table, pa.Table]:
    """Parse `records`, whose columns have canonical names, as `config` specifies.

    Returns:
        The valid rows, with the columns of `EVENTS` and `line`; and the invalid rows, with the
        columns of `QUARANTINE` except `file`.
    """
    parser = ColumnParser(records, config)
    columns = _parse_event_columns(parser, config)
    rows = (
        pa.table(columns).select(EVENTS.schema.names).append_column("line", [records.line_numbers])
    )
    invalid_indices = find_true_indices(parser.errors.is_valid())
    # A row without a valid timestamp is assigned the day of a neighboring row.
    filled_days = pc.fill_null_backward(pc.fill_null_forward(columns["day"]))
    quarantined_rows = (
        rows.select(["line", "player_id", "friend_id"])
        .take(invalid_indices)
        .append_column("day", filled_days.take(invalid_indices))
        .append_column("cause", parser.errors.take(invalid_indices))
        .append_column("raw", records.get_raw_text(invalid_indices))
    )
    events = rows.filter(parser.errors.is_null()) if len(invalid_indices) else rows
    return events, quarantined_rows


def _parse_event_columns(parser: ColumnParser, config: LogConfig) -> dict[str, pa.Array]:
    """Return the columns of `EVENTS`. The parse order decides which error a row reports."""
    columns = {"ts": parser.parse_timestamp_column("ts")}
    for name in STRING_COLUMNS:
        columns[name] = parser.parse_string_column(name)
    columns["event"] = pc.utf8_trim_whitespace(columns["event"])
    for name in REQUIRED_COLUMNS:
        parser.require_values(name, columns[name])
    for name in NUMERIC_COLUMNS:
        columns[name] = parser.parse_number_column(name)
    series_columns = {name: parser.parse_number_column(name) for name in config.series}
    columns["series"] = _build_series_map(series_columns, row_count=len(columns["ts"]))
    columns["day"] = to_game_days(columns["ts"], config.timezone)
    return columns


def _build_series_map(columns: dict[str, pa.Array], row_count: int) -> pa.Array:
    """Pack `columns` into one map per row, from series name to value, omitting null values."""
    map_type = EVENTS.schema.field("series").type
    if not columns:
        return pa.nulls(row_count, map_type)
    values = np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns.values()])
    has_value = ~np.isnan(values)  # [rows, series]
    offsets = np.concatenate([[0], has_value.sum(axis=1).cumsum()]).astype(np.int32)
    keys = pa.array(list(columns)).take(np.nonzero(has_value)[1])
    return pa.MapArray.from_arrays(offsets, keys, values[has_value], type=map_type)
