"""Pack list entries into the `SEQUENCES` table, which has one row per player."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from m3rec_core.data.arrays import Bools, Ints
from m3rec_jobs.datasets.actions import LIST_COLUMNS
from m3rec_jobs.datasets.shards import compute_shard_column, get_shard_name
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.tables.intermediate import SEQUENCES

MAX_SEQUENCE_LENGTH = 20_000
"""The number of newest actions that are kept per player and task, which bounds a bot's row.

Of older actions, only the first with each target is kept, so that the rules know what is owned.
"""


def write_sequences(context: RunContext, players: DataFrame, entries: DataFrame) -> None:
    """Group `players` and their list `entries` by shard, and write each shard on an executor."""

    def write_shard(key: tuple, shard_players: pa.Table, shard_entries: pa.Table) -> pa.Table:
        rows = pack_sequences(shard_players, shard_entries)
        context.write_table(SEQUENCES, rows, get_shard_name(key[0].as_py()))
        return pa.table({"player_count": [len(rows)]})

    players_by_shard = players.withColumn("shard", compute_shard_column(context)).groupBy("shard")
    entries_by_shard = entries.withColumn("shard", compute_shard_column(context)).groupBy("shard")
    shards = players_by_shard.cogroup(entries_by_shard)
    shards.applyInArrow(write_shard, "player_count long").collect()


def pack_sequences(players: pa.Table, entries: pa.Table) -> pa.Table:
    """Return one shard's `players`, sorted, with their `entries` as the `LIST_COLUMNS`."""
    players = players.sort_by([("sort_hash", "ascending"), ("player_id", "ascending")])
    rows = pc.index_in(entries["player_id"], players["player_id"].combine_chunks())
    # A player who appears only as a `friend_id` has no row, so their entries are dropped.
    entries = entries.drop("player_id").append_column("row", rows).drop_null()
    for list_index, name in enumerate(LIST_COLUMNS):
        list_entries = entries.filter(pc.field("list") == list_index)
        players = players.append_column(name, _build_lists(list_entries, len(players)))
    return players


def _build_lists(entries: pa.Table, player_count: int) -> pa.ListArray:
    row = entries["row"].to_numpy()
    task = entries["task"].to_numpy()
    sequence_key = row.astype(np.int64) * (task.max(initial=0) + 2) + task + 1
    order = np.lexsort((entries["sort_hash"].to_numpy(), entries["time"].to_numpy(), sequence_key))
    order = order[_mark_retained_entries(sequence_key[order], entries["target"].to_numpy()[order])]
    field_names = SEQUENCES.schema.field("actions").type.value_type.names
    values = entries.select(field_names).take(order).to_struct_array().combine_chunks()
    offsets = np.searchsorted(row[order], np.arange(player_count + 1))
    return pa.ListArray.from_arrays(offsets, values)


def _mark_retained_entries(sequence_key: Ints, target: Ints) -> Bools:
    """Apply `MAX_SEQUENCE_LENGTH` to entries that are sorted by `sequence_key` and time."""
    limit = MAX_SEQUENCE_LENGTH
    is_retained = np.ones(len(sequence_key), bool)
    is_retained[:-limit] = sequence_key[:-limit] != sequence_key[limit:]
    older_indices = np.flatnonzero(~is_retained)
    _, first_indices = np.unique(
        sequence_key[older_indices] << 32 | target[older_indices], return_index=True
    )
    is_retained[older_indices[first_indices]] = True
    return is_retained
