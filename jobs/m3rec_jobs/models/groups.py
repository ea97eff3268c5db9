"""Fit and store the k-means models that define the groups, and assign players to groups."""

from functools import partial
from itertools import islice

import numpy as np
from upath import UPath

from m3rec_core.clustering.features import ClusterFeatures
from m3rec_core.clustering.kmeans import KMeansModel, fit_clusters
from m3rec_core.clustering.profiles import GroupProfile, compute_group_sums
from m3rec_core.data.arrays import Floats, compute_offsets
from m3rec_core.data.time_series import GroupAssignments
from m3rec_core.features.series import SeriesSchema
from m3rec_core.players import Players
from m3rec_jobs.datasets.series import load_series_schema
from m3rec_jobs.datasets.shards import (
    ShardReader,
    get_shard_name,
    read_player_ids,
    write_time_series,
)
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.executors import map_shards
from m3rec_jobs.runs.plan import BACKTEST_CUTOFF_COUNT
from m3rec_jobs.storage.serialization import load_record, save_record
from m3rec_schemas.game import GameConfig
from m3rec_schemas.tables.groups import PLAYER_GROUPS
from m3rec_schemas.tables.intermediate import DAILY, MEMBERSHIPS

SAMPLE_SHARD_COUNT = 2

GroupLineage = tuple[KMeansModel, ...]
"""Models by ascending cutoff day, each warm-started from the one before it."""


def save_lineage(context: RunContext, lineage: GroupLineage) -> None:
    """Write `lineage` to the run `context`. It is stored data: later runs keep its group ids."""
    save_record(_get_lineage_path(context), lineage)


def load_lineage(context: RunContext) -> GroupLineage:
    """Read the lineage that the run `context` saved."""
    return load_record(_get_lineage_path(context), GroupLineage)


def read_clustering_sample(context: RunContext) -> Players:
    """Return the players of the first shards of `context`. Shards are by hash, so it is random."""
    return Players.concat(list(islice(ShardReader(context, DAILY), SAMPLE_SHARD_COUNT)))


def extend_lineage(
    previous_lineage: GroupLineage,
    sample: Players,
    series_schema: SeriesSchema,
    cutoff_days: list[int],
    game: GameConfig,
) -> GroupLineage:
    """Return a lineage with a model on or before each of `cutoff_days`.

    Args:
        previous_lineage: The previous run's models, or none. They are kept as they are, unless they
            all follow the first cutoff day, in which case group ids start over.
        sample: The players to fit on, for each cutoff day that follows the newest model.
        series_schema: The schema of the daily series of `sample`.
        cutoff_days: The run's cutoff days, ascending.
        game: Supplies the group count and the seed.
    """
    # As a new game's cutoff stride grows, later runs' first cutoff days move back by up to this.
    start_day = cutoff_days[0] - BACKTEST_CUTOFF_COUNT
    lineage = list(previous_lineage)
    if lineage and lineage[0].cutoff_day > cutoff_days[0]:
        lineage = []
    for day in (start_day, *cutoff_days):
        previous_model = lineage[-1] if lineage else None
        if previous_model is None or previous_model.cutoff_day < day:
            features = ClusterFeatures.from_players(sample.select_known_at(day), series_schema)
            lineage.append(
                fit_clusters(features, day, game.groups.count, game.seed, previous_model)
            )
    # Of the models up to `start_day`, later runs need only the newest.
    superseded_count = sum(model.cutoff_day <= start_day for model in lineage[1:])
    return tuple(lineage[superseded_count:])


def write_group_assignments(
    context: RunContext, lineage: GroupLineage, cutoff_days: list[int]
) -> Floats:
    """Write the `memberships` and `player_groups` tables of `context`, on the executors.

    Each of `cutoff_days` uses the newest model of `lineage` on or before it. Return the total of
    `compute_group_sums` over all shards, at the last cutoff day.
    """
    model_by_cutoff_day = {
        cutoff_day: next(model for model in reversed(lineage) if model.cutoff_day <= cutoff_day)
        for cutoff_day in cutoff_days
    }
    shard_sums = map_shards(context, partial(_write_shard_assignments, model_by_cutoff_day))
    return np.sum(shard_sums, axis=0)


def build_profile_rows(profiles: list[GroupProfile]) -> list[dict]:
    """Return `profiles` as rows of `group_profiles`, under its published column and field names."""
    return [
        {
            "group_id": profile.group_id,
            "size": profile.player_count,
            "share": profile.player_share,
            "description": profile.description,
            "traits": [
                {
                    "statistic": deviation.feature_name,
                    "mean": deviation.group_mean,
                    "overall": deviation.overall_mean,
                    "deviation": deviation.z_score,
                }
                for deviation in profile.deviations
            ],
        }
        for profile in profiles
    ]


def _write_shard_assignments(
    model_by_cutoff_day: dict[int, KMeansModel], context: RunContext, shard: int
) -> Floats:
    """Write one shard of both tables, and return its group sums at the last cutoff day."""
    players = ShardReader(context, DAILY)[shard]
    player_ids = read_player_ids(context, shard)
    series_schema = load_series_schema(context)

    cutoff_days = np.array(list(model_by_cutoff_day))
    is_known = players.first_day[:, None] <= cutoff_days  # [players, cutoff days]
    group_ids = np.zeros(is_known.shape, np.int32)
    for column, (cutoff_day, model) in enumerate(model_by_cutoff_day.items()):
        features = ClusterFeatures.from_players(players.select_known_at(cutoff_day), series_schema)
        group_ids[is_known[:, column], column] = model.predict(features)
    _, entry_columns = is_known.nonzero()
    memberships = GroupAssignments(
        offsets=compute_offsets(is_known.sum(axis=1)),
        day=cutoff_days[entry_columns],
        group=group_ids[is_known],
    )
    latest_group_ids = group_ids[:, -1].copy()

    write_time_series(context, MEMBERSHIPS, shard, player_ids, memberships)
    rows = {"player_id": player_ids, "group_id": latest_group_ids}
    context.write_table(PLAYER_GROUPS, rows, get_shard_name(shard))
    # `features` is from the last cutoff day, which is the run date, so it covers every player.
    return compute_group_sums(features, latest_group_ids, context.game.groups.count)


def _get_lineage_path(context: RunContext) -> UPath:
    return context.create_model_directory("groups") / "lineage.safetensors"
