"""Read the `runs` table, which records the live runs and their Delta versions, without a JVM.

The field names of the records are the column and struct field names of that table.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict

from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.contract import Contract
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.published import RUNS

RunStatus = Literal["live", "replaced", "rolled_back", "expired"]


class _FrozenRecord(BaseModel):
    model_config = ConfigDict(frozen=True)


class TableRecord(_FrozenRecord):
    """One run's row count and files in one published table, and the Delta version to read."""

    name: str
    version: int = 0
    rows: int
    files: tuple[str, ...]


class StepRecord(_FrozenRecord):
    """The duration of a step that succeeded before the run was published."""

    step: str
    seconds: float


class ChoiceRecord(_FrozenRecord):
    """A row of `CHOICES`: the model selected for a task and level, and the reason."""

    task: str
    level: str
    model: str
    why: str


class RemovalRecord(_FrozenRecord):
    """A row of `REMOVALS`: the number of candidates that a rule removed in a task."""

    task: str
    rule: str
    candidates: int


class RunRecord(_FrozenRecord):
    """A row of the `runs` table. The contract `RUNS` describes each field."""

    run_date: date
    run_id: str
    status: RunStatus
    started_at: datetime
    published_at: datetime
    retired_at: datetime | None = None
    settings_hash: str
    code_version: str
    parent_date: date | None
    parent_run_id: str | None
    tables: tuple[TableRecord, ...]
    steps: tuple[StepRecord, ...]
    player_tasks: tuple[str, ...]
    choices: tuple[ChoiceRecord, ...]
    removals: tuple[RemovalRecord, ...]

    @property
    def is_live(self) -> bool:
        """Whether the published tables hold this run's rows for `run_date`."""
        return self.status == "live"

    def create_context(self, game: GameConfig) -> RunContext:
        """Return a context that locates this run's directory in the warehouse of `game`."""
        return RunContext(game, self.run_date, self.run_id)

    def get_table_record(self, contract: Contract) -> TableRecord:
        """Return the record of the table `contract`. It is empty if the run predates the table."""
        for table_record in self.tables:
            if table_record.name == contract.name:
                return table_record
        return TableRecord(name=contract.name, rows=0, files=())


def load_live_run(warehouse: Warehouse) -> RunRecord | None:
    """Return the live run with the latest date in `warehouse`, or None if no run is live."""
    return next((run for run in _iter_runs_descending(warehouse) if run.is_live), None)


def load_runs(warehouse: Warehouse) -> list[RunRecord]:
    """Return all runs published in `warehouse`, ordered by date and then by publishing order."""
    return list(_iter_runs_descending(warehouse))[::-1]


def filter_live_runs(runs: Iterable[RunRecord]) -> list[RunRecord]:
    """Return the live runs among `runs`, in the same order. A date has at most one."""
    return [run for run in runs if run.is_live]


def list_published_files(runs: Iterable[RunRecord], contract: Contract) -> list[str]:
    """Return the file names of all `runs` in the table `contract`."""
    return [file_name for run in runs for file_name in run.get_table_record(contract).files]


def _iter_runs_descending(warehouse: Warehouse) -> Iterator[RunRecord]:
    """Yield the runs in the reverse order of `load_runs`, reading each date's file on demand."""
    table = PublishedTable(warehouse, RUNS)
    for _, (file_name,) in sorted(table.list_files().items(), reverse=True):
        with (table.directory / file_name).open("rb") as file:
            # An Arrow thread that still holds Python's bytes when Python exits aborts the process.
            rows = pq.ParquetFile(file, pre_buffer=False).read(use_threads=False)
        columns = [_convert_column(column) for column in rows.columns]
        for row in reversed(list(zip(*columns, strict=True))):
            yield RunRecord.model_validate(dict(zip(rows.column_names, row, strict=True)))


def _convert_column(column: pa.ChunkedArray) -> list:
    """Return `column` as a Python list, with timestamps as UTC datetimes."""
    if not pa.types.is_timestamp(column.type):
        return column.to_pylist()
    # Arrow imports pandas to look up a time zone, which would double the time of a query.
    naive_times = column.combine_chunks().view(pa.timestamp("us")).to_pylist()
    return [None if time is None else time.replace(tzinfo=UTC) for time in naive_times]
