"""Parse the columns of a batch of records, and record which rows are invalid."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.ingestion.formats.records import FileRejectedError, Records
from m3rec_jobs.ingestion.timestamps import parse_timestamps
from m3rec_jobs.ingestion.values import parse_numbers, parse_strings
from m3rec_schemas.config.logs import ParsingConfig

MAX_ID_BYTES = 1024

# The text decoder substitutes this character for bytes that are invalid in the file's encoding.
_REPLACEMENT_CHARACTER = "\ufffd"


class ColumnParser:
    """Parses the columns of `records` as `config` specifies. A missing column is all null.

    `errors` has shape [rows], and holds the first error of each row or null. The errors are stored
    as `quarantine.cause`, by which rows of all releases are grouped, so their text must not change.
    """

    def __init__(self, records: Records, config: ParsingConfig) -> None:
        self._records = records
        self._config = config
        self.errors = records.errors

    def parse_string_column(self, name: str, max_bytes: int | None = MAX_ID_BYTES) -> pa.Array:
        """Parse column `name` as strings. A value over `max_bytes`, if given, is an error."""
        values = self._parse_column(name, parse_strings)
        if max_bytes:
            is_too_long = pc.greater(pc.binary_length(values), max_bytes)
            self.record_error(is_too_long, f"{name} is over {max_bytes} bytes")
        # One search of the data buffer avoids the search per row in nearly every batch.
        data_buffer = values.buffers()[2]
        if data_buffer and _REPLACEMENT_CHARACTER.encode() in data_buffer.to_pybytes():
            is_undecodable = pc.match_substring(values, _REPLACEMENT_CHARACTER)
            self.record_error(is_undecodable, f"{name} is not in the set `encoding`")
        return values

    def parse_number_column(self, name: str) -> pa.Array:
        """Parse column `name` as float64. A non-empty value that is not a number is an error."""
        decimal = self._config.decimal if self._records.has_localized_numbers else "point"
        values = self._parse_column(
            name, parse_numbers, decimal, self._records.is_decimal_comma_likely
        )
        self.record_error(pc.is_inf(values), f"{name} is not a number")
        return values

    def parse_timestamp_column(self, name: str) -> pa.Array:
        """Parse column `name` as UTC timestamps. An invalid non-empty value is an error."""
        values = self._parse_column(name, parse_timestamps, self._config)
        if values.null_count:
            has_value = self._parse_column(name, parse_strings).is_valid()
            is_invalid = pc.and_(has_value, values.is_null())
            self.record_error(is_invalid, f"{name} is not a time from 1990 to 2099")
        return values

    def require_values(self, name: str, values: pa.Array) -> None:
        """Record an error for each null in `values`, the parsed column `name`."""
        self.record_error(values.is_null(), f"no {name}")

    def record_error(self, mask: pa.Array, error: str) -> None:
        """Record `error` for the rows in the boolean `mask` that have no error yet."""
        if mask.true_count:
            self.errors = pc.coalesce(self.errors, pc.if_else(mask, error, None))

    def _parse_column(
        self, name: str, parse_values: Callable[..., pa.Array], *options: Any
    ) -> pa.Array:
        values = self._records.columns.get(name)
        if values is None or values.null_count == len(values):
            result_type = parse_values(pa.array([], pa.string()), *options).type
            return pa.nulls(len(self.errors), result_type)
        try:
            return parse_values(values, *options)
        except pa.ArrowNotImplementedError, pa.ArrowInvalid:
            raise FileRejectedError(
                f"{name} cannot be parsed from a column of type {values.type}"
            ) from None
