"""The Spark transforms from events to the `daily` table of each player's daily series."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from m3rec_core.features.aggregation import EventBatch, build_daily_series
from m3rec_core.features.series import MAX_EVENT_SERIES, SeriesSchema
from m3rec_jobs.datasets.actions import REFUND_CONDITION
from m3rec_jobs.datasets.shards import compute_shard_column, read_player_ids, write_time_series
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.intermediate import DAILY


def build_series_schema(events: DataFrame, game: GameConfig, first_cutoff_day: int) -> SeriesSchema:
    """Return the schema for the `series` of `game` and the most frequent names in `events`.

    Names are ranked by their count up to `first_cutoff_day`. Names that first occur later only fill
    the remaining indices, oldest first, so that no cutoff day's series depend on later events.
    """
    name_rows = (
        events.groupBy("event")
        .agg(
            F.count_if(F.unix_date("day") <= first_cutoff_day).alias("early_count"),
            F.min("day").alias("first_day"),
        )
        .orderBy(F.desc("early_count"), "first_day", "event")
        .limit(MAX_EVENT_SERIES)
        .select("event")
        .collect()
    )
    return SeriesSchema(
        columns=tuple(game.series),
        forward_filled_columns=tuple(
            name for name, aggregation in game.series.items() if aggregation == "last"
        ),
        event_names=tuple(row.event for row in name_rows),
    )


def encode_events(
    events: DataFrame, targets: DataFrame, series_schema: SeriesSchema, game: GameConfig
) -> DataFrame:
    """Return `events` as `player_id` and the numeric columns of an `EventBatch`.

    Items are indexed by the vocabulary `targets`, and event names by `series_schema`. Only events
    of the purchase task of `game` are purchases or refunds.
    """
    purchase_events = game.tasks[game.purchases.task].events if game.purchases else ()
    is_transaction = F.col("event").isin(*purchase_events)
    is_negative = F.expr(REFUND_CONDITION)
    purchased_item_id = F.when(is_transaction & ~is_negative, F.col("item_id"))
    items = targets.where(F.col("target_type") == "item").select("target_id", "target")
    event_names = F.array(*map(F.lit, series_schema.event_names))
    series_columns = [
        F.col("series")[name].alias(_get_column_alias(index))
        for index, name in enumerate(series_schema.columns)
    ]
    return events.join(F.broadcast(items), purchased_item_id == F.col("target_id"), "left").select(
        "player_id",
        F.unix_date("day").alias("day"),
        F.unix_micros("ts").alias("time"),
        (F.array_position(event_names, F.col("event")) - 1).alias("event"),
        F.coalesce("target", F.lit(-1)).alias("item"),
        (is_transaction & is_negative).alias("is_refund"),
        F.coalesce("quantity", F.lit(1.0)).alias("quantity"),
        "amount",
        *series_columns,
    )


def write_daily_table(
    context: RunContext, encoded_events: DataFrame, series_schema: SeriesSchema
) -> None:
    """Aggregate `encoded_events` into `series_schema`, and write each shard of `context`."""
    # Spark's aggregates would shuffle a row per event and series, and sum in an arbitrary order.
    events_by_shard = encoded_events.groupBy(compute_shard_column(context).alias("shard"))
    events_by_shard.applyInArrow(
        lambda key, rows: _write_shard(context, key[0].as_py(), rows, series_schema),
        "player_count long",
    ).collect()


def _write_shard(
    context: RunContext, shard: int, rows: pa.Table, series_schema: SeriesSchema
) -> pa.Table:
    """Write one shard, and return its player count, because `applyInArrow` requires a result."""
    player_ids = read_player_ids(context, shard)
    column_indices = range(len(series_schema.columns))
    events = EventBatch(
        row=pc.index_in(rows["player_id"], player_ids).to_numpy(),
        day=rows["day"].to_numpy(),
        time=rows["time"].to_numpy(),
        event=rows["event"].to_numpy(),
        item=rows["item"].to_numpy(),
        is_refund=rows["is_refund"].to_numpy(),
        quantity=rows["quantity"].to_numpy(),
        amount=rows["amount"].to_numpy(),
        columns=tuple(rows[_get_column_alias(index)].to_numpy() for index in column_indices),
    )
    daily = build_daily_series(events, series_schema, len(player_ids))
    write_time_series(context, DAILY, shard, player_ids, daily)
    return pa.table({"player_count": [len(player_ids)]})


def _get_column_alias(index: int) -> str:
    """Name a log column by its index, because its own name could collide with another column's."""
    return f"column{index}"
