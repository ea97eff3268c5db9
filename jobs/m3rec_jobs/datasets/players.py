"""Spark transforms that give one row per player. Days count from 1970-01-01."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

LAUNCH_QUANTILE = 0.05
"""The share of players who have joined by the launch day.

A few early testers, or devices with wrong clocks, therefore do not increase the game's age.
"""


def summarize_players(events: DataFrame) -> DataFrame:
    """Return `player_id`, `first_day`, `last_day` and `event_count` for each player in `events`."""
    return events.groupBy("player_id").agg(
        F.min("day").alias("first_day"),
        F.max("day").alias("last_day"),
        F.count("*").alias("event_count"),
    )


def summarize_game(players: DataFrame) -> DataFrame:
    """Reduce `players` to one row of `launch_day`, `event_count` and `player_count`."""
    return players.selectExpr(
        f"int(percentile_disc({LAUNCH_QUANTILE}) WITHIN GROUP (ORDER BY first_day)) AS launch_day",
        "sum(event_count) AS event_count",
        "count(*) AS player_count",
    )


def add_player_indices(players: DataFrame, targets: DataFrame) -> DataFrame:
    """Add `player`, the index in the vocabulary `targets`, and `sort_hash` to `players`.

    Sorting by `sort_hash` shuffles the players, so that any range of a shard is a random sample.
    """
    indices = targets.where(F.col("target_type") == "player").select(
        F.col("target_id").alias("player_id"), F.col("target").alias("player")
    )
    return players.join(indices, "player_id").withColumn("sort_hash", F.xxhash64("player_id"))
