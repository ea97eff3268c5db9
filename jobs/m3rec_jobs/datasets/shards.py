"""Read and write the tables that have a row per player, sharded by a hash of the player id.

Shard i of every such table has the same players in the same order, so tables are joined by row
position. Steps process one shard at a time: on the driver to train, on the executors to score.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from m3rec_core.data.arrays import Ints
from m3rec_core.data.time_series import DailySeries, GroupAssignments, RaggedTimeSeries, Sequences
from m3rec_core.players import Players
from m3rec_jobs.runs.context import RunContext, read_table_files
from m3rec_jobs.runs.plan import RunPlan
from m3rec_schemas.contract import Contract
from m3rec_schemas.tables.intermediate import DAILY, MEMBERSHIPS, SEQUENCES

if TYPE_CHECKING:
    from pyspark.sql import Column


class ShardReader:
    """The shards of the run `context`, each read on demand as `Players`.

    A shard always has its sequences. `extra_tables` can add `DAILY` and `MEMBERSHIPS`, whose fields
    are otherwise empty.
    """

    def __init__(self, context: RunContext, *extra_tables: Contract) -> None:
        self.context = context
        self.extra_tables = extra_tables

    @cached_property
    def _shard_count(self) -> int:
        return RunPlan.load_from_run(self.context).shard_count

    def __len__(self) -> int:
        return self._shard_count

    def __iter__(self) -> Iterator[Players]:
        return (self[shard] for shard in range(len(self)))

    def __getitem__(self, shard: int) -> Players:
        rows = _read_shard(self.context, SEQUENCES, shard)
        tasks = self.context.game.tasks
        task_indices = {name: index for index, name in enumerate(tasks)}
        player_task_indices = {
            name: index for name, index in task_indices.items() if tasks[name].predicts == "player"
        }
        return Players(
            cutoff_day=self.context.run_day,
            player=rows["player"].to_numpy(),
            first_day=rows["first_day"].to_numpy(),
            tasks=_split_by_task(rows["actions"], task_indices),
            received=_split_by_task(rows["received"], player_task_indices),
            blocks=_to_time_series(Sequences, rows["blocks"]),
            daily=self._read_extra_table(DAILY, DailySeries, shard, len(rows)),
            memberships=self._read_extra_table(MEMBERSHIPS, GroupAssignments, shard, len(rows)),
        )

    def _read_extra_table[T: RaggedTimeSeries](
        self, contract: Contract, series_type: type[T], shard: int, player_count: int
    ) -> T:
        if contract not in self.extra_tables:
            return series_type.create_empty(player_count)
        rows = _read_shard(self.context, contract, shard)
        return _to_time_series(series_type, rows[contract.name])


def get_shard_name(shard: int) -> str:
    """Return the file name of `shard`, without the extension."""
    return f"shard={shard}"


def compute_shard_column(context: RunContext) -> Column:
    """Return the Spark expression for the shard of `player_id` in the run `context`."""
    from pyspark.sql import functions as F

    return F.pmod(F.xxhash64("player_id"), RunPlan.load_from_run(context).shard_count)


def read_player_ids(context: RunContext, shard: int) -> pa.Array:
    """Return the ids of the players of `shard`, in row order."""
    return read_player_column(context, shard, "player_id")


def read_player_column(context: RunContext, shard: int, name: str) -> pa.Array:
    """Return the column `name` of `SEQUENCES` for `shard`, without reading other columns."""
    columns = tuple(column for column in SEQUENCES.columns if column.name == name)
    return _read_shard(context, replace(SEQUENCES, columns=columns), shard)[name].combine_chunks()


def write_time_series(
    context: RunContext,
    contract: Contract,
    shard: int,
    player_ids: pa.Array,
    series: RaggedTimeSeries,
) -> None:
    """Write `shard` of the table `contract`, with a row of `series` for each of `player_ids`."""
    names = series.get_column_names()
    entries = pa.StructArray.from_arrays([getattr(series, name) for name in names], names)
    columns = {
        "player_id": player_ids,
        contract.name: pa.ListArray.from_arrays(series.offsets, entries),
    }
    context.write_table(contract, columns, get_shard_name(shard))


def _read_shard(context: RunContext, contract: Contract, shard: int) -> pa.Table:
    path = context.get_table_directory(contract) / f"{get_shard_name(shard)}.parquet"
    # A shard without players may have no file.
    return read_table_files(contract, [path] if path.exists() else [])


def _flatten_lists(column: pa.ChunkedArray) -> tuple[Ints, pa.StructArray]:
    """Return the offsets and the entries of a column of lists."""
    lists = column.combine_chunks()
    return lists.offsets.to_numpy().astype(np.int64), lists.flatten()


def _to_time_series[T: RaggedTimeSeries](series_type: type[T], column: pa.ChunkedArray) -> T:
    offsets, entries = _flatten_lists(column)
    arrays = (entries.field(name).to_numpy() for name in series_type.get_column_names())
    return series_type(offsets, *arrays)


def _split_by_task(column: pa.ChunkedArray, task_indices: dict[str, int]) -> dict[str, Sequences]:
    actions = _to_time_series(Sequences, column)
    _, entries = _flatten_lists(column)
    task = entries.field("task").to_numpy()
    return {name: actions.filter_entries(task == index) for name, index in task_indices.items()}
