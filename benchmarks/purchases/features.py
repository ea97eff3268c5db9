"""Compare the feature vector kernel with Spark SQL's built-in aggregates over daily rows.

Both run on the same Spark session, read Parquet and discard their results. The SQL query's daily
rows are precomputed, with inactive days and daily changes filled in, and only for the series in
which a player has an entry.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from benchmarks.purchases.retail import read_all_players
from m3rec_core.data.arrays import Floats, Ints, find_positions
from m3rec_core.features.moments import DAILY_DECAY, RECENCY_FEATURES, STATISTIC_COUNT
from m3rec_core.features.vectors import FeatureSchema
from m3rec_core.players import Players
from m3rec_jobs.datasets.shards import ShardReader
from m3rec_jobs.models.purchases.minibatches import MinibatchSpec
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.executors import map_shards
from m3rec_schemas.tables.intermediate import DAILY

SAMPLES_PER_PLAYER = 5
MOMENT_EXPRESSIONS = ", ".join(
    f"coalesce({aggregate}({column}), 0)"
    for column in ("value", "change")
    for aggregate in ("avg", "var_pop", "skewness", "kurtosis", "max")
)
STATISTICS_QUERY = f"""
    SELECT sample, slot, {MOMENT_EXPRESSIONS},
           max_by(value, if(is_active, day, null)) - min_by(value, day),
           {1 - DAILY_DECAY}D * sum(value * pow({DAILY_DECAY}D, cutoff_day - day))
    FROM {{samples}} s JOIN {{daily}} d ON s.row = d.row AND day <= cutoff_day
    GROUP BY sample, slot
"""


def measure_feature_speed(context: RunContext) -> dict:
    """Check that both methods agree on the players of `context`, and return their throughput."""
    players = read_all_players(context)
    schema = MinibatchSpec(context.run_day, 0).sample_minibatch(context).schema.features
    query = _build_query(context, players, schema)
    sample_count = len(players) * SAMPLES_PER_PLAYER

    # Comparing the values also warms up both methods.
    sql_statistics = _collect_statistics(query, sample_count, schema)
    vectors = np.concatenate(map_shards(context, partial(_compute_shard_vectors, schema)))
    statistics = vectors[:, len(RECENCY_FEATURES) :]
    np.testing.assert_allclose(statistics, sql_statistics, rtol=1e-5, atol=1e-6)

    kernel_seconds = _time_call(lambda: map_shards(context, partial(_count_shard_vectors, schema)))
    sql_seconds = _time_call(lambda: query.write.format("noop").mode("overwrite").save())
    return {
        "features_vs_sql": round(sql_seconds / kernel_seconds, 1),
        "features": {
            "vectors_by_features": statistics.shape,
            "vectors_per_second": {
                "ours": round(sample_count / kernel_seconds),
                "sql": round(sample_count / sql_seconds),
            },
        },
    }


def _list_samples(players: Players) -> tuple[Ints, Ints]:
    """Return the [samples] rows and cutoff days, evenly spaced over each player's history."""
    fractions = np.arange(1, SAMPLES_PER_PLAYER + 1) / SAMPLES_PER_PLAYER
    first_days = players.first_day[:, None]
    cutoff_days = first_days + (players.cutoff_day - first_days) * fractions
    return np.arange(len(players)).repeat(SAMPLES_PER_PLAYER), cutoff_days.astype(int).ravel()


def _compute_shard_vectors(schema: FeatureSchema, context: RunContext, shard: int) -> Floats:
    players = ShardReader(context, DAILY)[shard]
    rows, cutoff_days = _list_samples(players)
    return schema.compute_sample_vectors(players.daily, rows, cutoff_days)


def _count_shard_vectors(schema: FeatureSchema, context: RunContext, shard: int) -> int:
    """Compute the vectors without sending them to the driver."""
    return len(_compute_shard_vectors(schema, context, shard))


def _build_query(context: RunContext, players: Players, schema: FeatureSchema) -> DataFrame:
    """Write the query's inputs to Parquet, and return the unevaluated query."""
    rows, cutoff_days = _list_samples(players)
    samples = pd.DataFrame({"sample": np.arange(len(rows)), "row": rows, "cutoff_day": cutoff_days})
    tables = {"samples": samples, "daily": _build_dense_rows(players, schema)}
    data_frames = {}
    for name, table in tables.items():
        path = str(context.directory / f"{name}.parquet")
        table.to_parquet(path, row_group_size=250_000)
        data_frames[name] = context.spark.read.parquet(path)
    return context.spark.sql(STATISTICS_QUERY, **data_frames)


def _build_dense_rows(players: Players, schema: FeatureSchema) -> pd.DataFrame:
    """Return a row for each player, series and day from the player's first day on."""
    daily = players.daily
    slots = find_positions(daily.series, schema.series_indices)
    entries = pd.DataFrame(
        {"row": daily.row, "slot": slots, "day": daily.day, "value": daily.value}
    )
    active_days = entries[["row", "day"]].drop_duplicates().assign(is_active=True)
    day_ranges = [np.arange(first_day, players.cutoff_day + 1) for first_day in players.first_day]
    days = pd.DataFrame({"day": day_ranges}).explode("day").astype(int).reset_index(names="row")
    days = days.assign(is_active=days.merge(active_days, how="left").is_active.notna())

    player_slots = entries.query("slot >= 0")[["row", "slot"]].drop_duplicates()
    dense_rows = player_slots.merge(days).merge(entries, how="left")
    last_values = dense_rows.groupby(["row", "slot"]).value.ffill()
    fill_values = last_values.where(schema.is_forward_filled[dense_rows.slot])
    dense_rows["value"] = dense_rows.value.fillna(fill_values).fillna(0)
    return dense_rows.assign(change=dense_rows.groupby(["row", "slot"]).value.diff())


def _collect_statistics(query: DataFrame, sample_count: int, schema: FeatureSchema) -> Floats:
    """Return the result of `query` as [samples, slots * STATISTIC_COUNT]."""
    result = query.toDF(*map(str, range(len(query.columns)))).toPandas().to_numpy()
    samples, slots = result[:, :2].astype(int).T
    statistics = np.zeros((sample_count, len(schema.series_indices), STATISTIC_COUNT))
    statistics[samples, slots] = result[:, 2:]
    return statistics.reshape(sample_count, -1)


def _time_call(function: Callable[[], object]) -> float:
    """Return the wall-clock seconds that `function()` takes."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time
