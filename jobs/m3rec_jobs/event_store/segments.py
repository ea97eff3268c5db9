"""Read and write the event store's Parquet files in batches."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from typing import TypedDict

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from upath import UPath

from m3rec_jobs.event_store.manifest import FileEntry
from m3rec_jobs.event_store.store import SEGMENT, EventStore, allocate_file_ids
from m3rec_jobs.storage.files import flush_to_disk
from m3rec_schemas.contract import Contract
from m3rec_schemas.tables.logs import QUARANTINE

type TableTransform = Callable[[pa.Table], pa.Table]

READ_BATCH_ROWS = 1 << 18

# These columns have few distinct values.
_DICTIONARY_COLUMNS = ["day", "event", "item_id", "category", "quantity", "amount", "segment"]


class TableWriter:
    """Writes batches of `contract` to the Parquet file `path`, and collects their statistics.

    The file is created by the first nonempty batch, and `exit_stack` closes it.
    """

    def __init__(self, path: UPath, contract: Contract, exit_stack: ExitStack) -> None:
        self._path = path
        self._schema = contract.schema
        self._exit_stack = exit_stack
        self._parquet_writer: pq.ParquetWriter | None = None
        self.row_count = 0
        self.day_bounds: set[date] = set()  # the first and last day of each batch
        self.populated_columns: set[str] = set()

    @property
    def has_file(self) -> bool:
        """Whether the file has been created."""
        return self._parquet_writer is not None

    def open_file(self) -> pq.ParquetWriter:
        """Create the file on the first call, and return its Parquet writer."""
        if self._parquet_writer is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            stream = self._exit_stack.enter_context(self._path.open("wb"))
            parquet_writer = pq.ParquetWriter(
                stream, self._schema, use_dictionary=_DICTIONARY_COLUMNS, write_statistics=["day"]
            )
            self._parquet_writer = self._exit_stack.enter_context(parquet_writer)
        return self._parquet_writer

    def write_rows(self, rows: pa.Table) -> None:
        """Append the contract's columns of `rows` to the file."""
        if not len(rows):
            return
        rows = rows.select(self._schema.names).cast(self._schema)
        self.open_file().write_table(rows)
        self.row_count += len(rows)
        if "day" in self._schema.names:
            self.day_bounds.update(filter(None, pc.min_max(rows["day"]).as_py().values()))
        self.populated_columns.update(
            name for name in rows.column_names if rows[name].null_count < len(rows)
        )


@contextmanager
def open_table_writer(path: UPath, contract: Contract) -> Iterator[TableWriter]:
    """Yield a writer of `contract` rows. On exit, `path` is either flushed to disk or absent."""
    try:
        with ExitStack() as exit_stack:
            writer = TableWriter(path, contract, exit_stack)
            yield writer
        if writer.has_file:
            flush_to_disk(path)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


@contextmanager
def open_segment_writers(
    store: EventStore, segment_id: int
) -> Iterator[tuple[TableWriter, TableWriter]]:
    """Yield the writers for the events and for the quarantined rows of `segment_id` in `store`."""
    with (
        open_table_writer(store.get_path(SEGMENT, segment_id), SEGMENT) as event_writer,
        open_table_writer(store.get_path(QUARANTINE, segment_id), QUARANTINE) as quarantine_writer,
    ):
        yield event_writer, quarantine_writer


class SegmentSummary(TypedDict):
    """The fields of a `FileEntry` that describe the content of its segment."""

    event_count: int
    quarantined_count: int
    first_day: date | None
    last_day: date | None
    populated_columns: frozenset[str]


def summarize_segment(event_writer: TableWriter, quarantine_writer: TableWriter) -> SegmentSummary:
    """Return the statistics of the rows written by `event_writer` and `quarantine_writer`."""
    return SegmentSummary(
        event_count=event_writer.row_count,
        quarantined_count=quarantine_writer.row_count,
        first_day=min(event_writer.day_bounds, default=None),
        last_day=max(event_writer.day_bounds, default=None),
        populated_columns=frozenset(event_writer.populated_columns),
    )


def iter_batches(path: UPath, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """Yield `columns` (default: all) of the Parquet file `path`. A missing file has no rows."""
    if not path.exists():
        return
    with path.open("rb") as stream:
        for batch in pq.ParquetFile(stream).iter_batches(READ_BATCH_ROWS, columns=columns):
            yield pa.table(batch)


def rewrite_segment(
    store: EventStore,
    entry: FileEntry,
    transform_events: TableTransform,
    transform_quarantine: TableTransform,
) -> FileEntry:
    """Copy the segment of `entry` to a new id in `store`, and return the entry of the copy.

    `transform_events` and `transform_quarantine` are applied to each batch. The original segment
    is kept for the runs that reference it.
    """
    (segment_id,) = allocate_file_ids(1)
    with open_segment_writers(store, segment_id) as (event_writer, quarantine_writer):
        for batch in iter_batches(store.get_path(SEGMENT, entry.segment_id)):
            event_writer.write_rows(fill_column(transform_events(batch), "segment", segment_id))
        for batch in iter_batches(store.get_path(QUARANTINE, entry.segment_id)):
            quarantine_writer.write_rows(transform_quarantine(batch))
    summary = summarize_segment(event_writer, quarantine_writer)
    return entry.model_copy(update={"segment_id": segment_id, **summary})


def set_column(rows: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return `rows` with `values` as its last column `name`, replacing any column of that name."""
    other_names = [column_name for column_name in rows.column_names if column_name != name]
    return rows.select(other_names).append_column(name, values)


def fill_column(rows: pa.Table, name: str, value: int | str) -> pa.Table:
    """Return `rows` with the column `name` set to `value` in every row."""
    return set_column(rows, name, pa.repeat(value, len(rows)))
