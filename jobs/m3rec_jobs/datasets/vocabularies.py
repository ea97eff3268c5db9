"""Spark transforms that assign an index to every target. Days count from 1970-01-01."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

_EXPLODE_TARGETS = """inline(array(
    struct('item' AS target_type, item_id AS id, category AS logged_category),
    struct('category' AS target_type, category AS id, null AS logged_category),
    struct('player' AS target_type, friend_id AS id, null AS logged_category)
)) AS (target_type, target_id, logged_category)"""


def fill_categories(events: DataFrame, catalog: DataFrame) -> DataFrame:
    """Return `events` with each null `category` replaced by the item's category in `catalog`."""
    categories = catalog.select("item_id", F.col("category").alias("catalog_category"))
    return (
        events.join(F.broadcast(categories), "item_id", "left")
        .withColumn("category", F.coalesce("category", "catalog_category"))
        .drop("catalog_category")
    )


def index_targets(
    events: DataFrame, players: DataFrame, catalog: DataFrame, run_day: int
) -> DataFrame:
    """Return the `TARGETS` rows of `events`, `players` and `catalog`, as known on `run_day`."""
    catalog_items = catalog.select(
        F.lit("item").alias("target_type"),
        F.col("item_id").alias("target_id"),
        F.unix_date("available_from").alias("available_from"),
        "category",
    )
    # Lists are for the day after `run_day`, so an item is known one day before its release.
    first_day = F.coalesce(F.least("first_logged_day", F.col("available_from") - 1), F.lit(run_day))
    index_order = Window.partitionBy("target_type").orderBy(
        "first_day", F.xxhash64("target_id"), "target_id"
    )
    return (
        _find_logged_targets(events, players)
        .join(catalog_items, ["target_type", "target_id"], "full")
        .withColumn("first_day", first_day)
        .where(F.col("first_day") <= run_day)
        .select(
            "target_type",
            (F.row_number().over(index_order) - 1).alias("target"),
            "target_id",
            "first_day",
            F.coalesce("available_from", "first_logged_day").alias("release_day"),
            F.coalesce("category", "logged_category").alias("category"),
        )
    )


def _find_logged_targets(events: DataFrame, players: DataFrame) -> DataFrame:
    """Return each target in the logs, with `first_logged_day` and `logged_category`."""
    return (
        events.groupBy("item_id", "category", "friend_id")
        .agg(F.min("day").alias("day"))
        .selectExpr(_EXPLODE_TARGETS, "day")
        .union(players.selectExpr("'player'", "player_id", "null", "first_day"))
        .where(F.col("target_id").isNotNull())
        .groupBy("target_type", "target_id")
        .agg(
            F.min("day").alias("first_logged_day"),
            F.min("logged_category").alias("logged_category"),
        )
    )
