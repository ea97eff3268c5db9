"""Convert one log file to a segment of the event store."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from m3rec_jobs.event_store.erasure import ErasureList, drop_rows_before
from m3rec_jobs.event_store.manifest import FileEntry, RejectedFile
from m3rec_jobs.event_store.segments import (
    fill_column,
    open_segment_writers,
    set_column,
    summarize_segment,
)
from m3rec_jobs.event_store.store import EventStore
from m3rec_jobs.ingestion.canonical import canonicalize_records
from m3rec_jobs.ingestion.expressions import ExpressionEvaluator
from m3rec_jobs.ingestion.files import LogFile, parse_date_from_name
from m3rec_jobs.ingestion.formats.reader import FileReader
from m3rec_jobs.ingestion.formats.records import FileRejectedError, Records
from m3rec_jobs.ingestion.mapping import ColumnMapping
from m3rec_schemas.config.logs import REQUIRED_COLUMNS, LogConfig, ParsingConfig
from m3rec_schemas.errors import InputError

MAX_LATE_EVENT_FRACTION = 0.05
"""The estimate of a rejected file's first day ignores this fraction of its earliest events."""

_PARSING_HASH_LENGTH = 16
_CONTENT_HASH_LENGTH = 32


def compute_parsing_hash(config: LogConfig) -> str:
    """Return a hash of the settings in `config` that can change the events read from a file.

    The ingest manifest stores the hash. If its value changes, every log file is read again.
    """
    parsing_values = [getattr(config, name) for name in ParsingConfig.model_fields]
    hashed_values = (parsing_values, sorted(config.log_columns.items()), sorted(config.series))
    return hashlib.sha256(repr(hashed_values).encode()).hexdigest()[:_PARSING_HASH_LENGTH]


@dataclass(frozen=True)
class FileIngestor:
    """Writes log files to `store` as segments. It can be pickled for Spark's executors."""

    config: LogConfig
    store: EventStore
    erasure_list: ErasureList
    first_retained_day: date | None

    def ingest_file(self, file: LogFile, segment_id: int) -> FileEntry | RejectedFile:
        """Write the rows of `file` to the segment `segment_id`, and return its manifest entry.

        If the file cannot be read completely, keep none of its rows and return a `RejectedFile`.
        """
        reader = FileReader(file, self.config.encoding)
        rows_read = 0
        first_event_repr = None
        first_day = parse_date_from_name(file.name)
        try:
            with open_segment_writers(self.store, segment_id) as (event_writer, quarantine_writer):
                for records in self._iter_mapped_records(reader, segment_id):
                    rows_read += len(records.line_numbers)
                    events, invalid_rows = canonicalize_records(records, self.config)
                    if len(events) and first_event_repr is None:
                        first_event_repr = repr(events.slice(0, 1).to_pylist())
                        first_day = _estimate_first_day(events["day"])
                    event_writer.write_rows(self._build_segment_rows(events, segment_id))
                    quarantine_writer.write_rows(self._build_quarantine_rows(invalid_rows, file))
        except (FileRejectedError, InputError) as error:
            return RejectedFile(file=file.name, cause=str(error), first_day=first_day)
        if reader.used_path_columns:
            # If a column comes from the path, identical files under `buy/` and `play/` differ.
            reader.digest.update(str(first_event_repr).encode())
        return FileEntry(
            file=file.name,
            version_tag=file.version_tag,
            parsing_hash=compute_parsing_hash(self.config),
            content_hash=reader.digest.hexdigest()[:_CONTENT_HASH_LENGTH],
            segment_id=segment_id,
            rows_read=rows_read,
            **summarize_segment(event_writer, quarantine_writer),
        )

    def _iter_mapped_records(self, reader: FileReader, segment_id: int) -> Iterator[Records]:
        """Yield the batches of `reader` with canonical column names and evaluated expressions."""
        mapping = ColumnMapping(self.config)
        expressions = ExpressionEvaluator(self.config, self.store.scratch_directory)
        for records in reader.iter_records(mapping.requested_columns):
            columns = {
                canonical_column: records.columns[source_column]
                for canonical_column, source_column in mapping.source_names.items()
                if source_column in records.columns
            }
            if mapping.expressions:
                columns |= expressions.read_results(segment_id, records)
            mapped_records = replace(records, columns=columns)
            _check_required_columns(mapped_records)
            yield mapped_records

    def _build_segment_rows(self, events: pa.Table, segment_id: int) -> pa.Table:
        """Return `events` with a `segment` column, and without expired days or erased players."""
        events = fill_column(events, "segment", segment_id)
        return self.erasure_list.filter_events(drop_rows_before(events, self.first_retained_day))

    def _build_quarantine_rows(self, invalid_rows: pa.Table, file: LogFile) -> pa.Table:
        """Return `invalid_rows` with a `file` column, and without expired days or erased players.

        A row without a day gets the date in the name of `file`, if there is one.
        """
        file_date = pa.scalar(parse_date_from_name(file.name), pa.date32())
        rows = set_column(invalid_rows, "day", pc.coalesce(invalid_rows["day"], file_date))
        rows = fill_column(rows, "file", file.name)
        return self.erasure_list.filter_quarantine(drop_rows_before(rows, self.first_retained_day))


def _check_required_columns(records: Records) -> None:
    """Reject the file if `records` has a header, but lacks a required canonical column."""
    if not records.header:
        return
    for name in REQUIRED_COLUMNS:
        if name not in records.columns:
            raise FileRejectedError(
                f"the file has no column for {name}, among {', '.join(records.header)}; "
                f"name it in the game file, as `columns: {{{name}: ...}}`"
            )


def _estimate_first_day(days: pa.ChunkedArray) -> date:
    (day,) = pc.quantile(days.cast(pa.int32()), MAX_LATE_EVENT_FRACTION, interpolation="lower")
    return day.cast(pa.date32()).as_py()
