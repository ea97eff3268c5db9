"""Add skewed data to simulated logs: one very active player, and two very popular targets."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq

BOT_EVENT_COUNT = 5_000_000


def add_skewed_events(log_directory: Path) -> None:
    """Add a bot, an item that all players download, and a player whom all befriend.

    The events go to three new files in `log_directory`.
    """
    events = pyarrow.dataset.dataset(log_directory).to_table()
    pq.write_table(_build_bot_events(events), log_directory / "bot.parquet")

    first_events = events.group_by("player_id").aggregate([("ts", "min")])
    first_events = first_events.rename_columns({"ts_min": "ts"})
    downloads = _append_constant_columns(first_events, event="download", item_id="i0")
    pq.write_table(downloads, log_directory / "download.parquet")
    friendships = _append_constant_columns(first_events, event="friend", friend_id="p0")
    pq.write_table(friendships, log_directory / "friend.parquet")


def _build_bot_events(events: pa.Table) -> pa.Table:
    """Return `BOT_EVENT_COUNT` plays, sampled from `events`, under the player id `bot`."""
    plays = events.filter(pc.field("event") == "play")
    row_indices = np.random.default_rng(0).integers(len(plays), size=BOT_EVENT_COUNT)
    return _append_constant_columns(plays.take(row_indices).drop("player_id"), player_id="bot")


def _append_constant_columns(table: pa.Table, **values: str) -> pa.Table:
    for column_name, value in values.items():
        table = table.append_column(column_name, pa.repeat(value, len(table)))
    return table
