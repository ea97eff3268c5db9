"""Prepare a run's commit: move its files into the Delta tables' directories, and build its record.

Callers hold `PUBLISH_LOCK` until the commit, because retention deletes files that no run lists.
"""

from datetime import UTC, datetime

from upath import UPath

from m3rec_jobs.publishing.delta import PublishedTable
from m3rec_jobs.publishing.runs import RunRecord, StepRecord, TableRecord
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.journal import RunMetadata, load_attempts
from m3rec_jobs.storage.files import count_file_rows
from m3rec_schemas.contract import Contract
from m3rec_schemas.tables.recommendations import CHOICES, REMOVALS


def stage_files(context: RunContext, contract: Contract, files: list[UPath]) -> TableRecord:
    """Move `files` into the partition of `context.run_date` in the Delta table `contract`.

    Readers do not see them until a commit adds the files in the returned record.
    """
    table = PublishedTable(context.warehouse, contract)
    row_count = sum(map(count_file_rows, files))
    file_names = []
    for path in files:
        file_name = table.allocate_file_name(context.run_date)
        path.rename(table.directory / file_name)
        file_names.append(file_name)
    return TableRecord(name=contract.name, rows=row_count, files=tuple(file_names))


def build_run_record(context: RunContext, table_records: list[TableRecord]) -> RunRecord:
    """Return the row of `runs` that makes the run `context` live with `table_records`."""
    metadata = RunMetadata.load_from_run(context)
    parent = context.parent
    step_records = [
        StepRecord(step=attempt.step, seconds=attempt.seconds)
        for attempt in load_attempts(context)
        if attempt.seconds is not None
    ]
    player_tasks = [name for name, task in context.game.tasks.items() if task.predicts == "player"]
    return RunRecord(
        run_date=context.run_date,
        run_id=context.run_id,
        status="live",
        started_at=metadata.started_at,
        published_at=datetime.now(UTC),
        settings_hash=metadata.settings_hash,
        code_version=metadata.code_version,
        parent_date=parent.run_date if parent else None,
        parent_run_id=parent.run_id if parent else None,
        tables=tuple(table_records),
        steps=tuple(step_records),
        player_tasks=tuple(player_tasks),
        choices=context.read_table(CHOICES).to_pylist(),
        removals=context.read_table(REMOVALS).to_pylist(),
    )
